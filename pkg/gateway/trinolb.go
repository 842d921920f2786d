package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

type trinoLB struct{ api }

type lbStatus struct {
	State json.RawMessage `json:"state"`
}

// backend reads a state, which is a string, or for Draining an object with that one key.
func (s lbStatus) backend(name string) (model.Backend, error) {
	var draining struct {
		Draining *struct{} `json:"Draining"`
	}
	if json.Unmarshal(s.State, &draining) == nil && draining.Draining != nil {
		return model.Backend{Name: name, Active: true, Retiring: true}, nil
	}
	var state string
	if json.Unmarshal(s.State, &state) != nil {
		return model.Backend{}, errNonsense
	}
	switch state {
	case "Ready":
		return model.Backend{Name: name, Active: true, Routed: true}, nil
	case "Stopped", "Terminating":
		return model.Backend{Name: name, Active: true, Retiring: true}, nil
	case "Unknown", "Starting", "Unhealthy":
		return model.Backend{Name: name, Active: true}, nil
	case "Deactivated":
		return model.Backend{Name: name}, nil
	}
	return model.Backend{}, errNonsense
}

func (lb trinoLB) backends(ctx context.Context) ([]model.Backend, error) {
	var clusters map[string]lbStatus
	if err := lb.call(ctx, http.MethodGet, &clusters, "admin", "clusters", "status"); err != nil {
		return nil, err
	}
	// trino-lb's clusters come from its config file, so one without any is some other server.
	if len(clusters) == 0 {
		return nil, errNonsense
	}
	backends := make([]model.Backend, 0, len(clusters))
	for name, status := range clusters {
		backend, err := status.backend(name)
		if err != nil {
			return nil, err
		}
		backends = append(backends, backend)
	}
	return backends, nil
}

func (lb trinoLB) setActive(ctx context.Context, name string, active bool) error {
	err := lb.call(ctx, http.MethodPost, nil, "admin", "clusters", name, verb(active))
	switch {
	case errors.Is(err, statusError(http.StatusNotFound)):
		return errUnknown
	case errors.Is(err, statusError(http.StatusBadRequest)):
		return errors.New("trino-lb wants a user and a passwordFile (HTTP 400)")
	case err != nil:
		return err
	}
	// The answer to the call only repeats the wish, and trino-lb's loop may have written over it since.
	var status lbStatus
	if err := lb.call(ctx, http.MethodGet, &status, "admin", "clusters", name, "status"); err != nil {
		return err
	}
	backend, err := status.backend(name)
	if err == nil && backend.Active != active {
		return errors.New("trino-lb accepted the call, then wrote the old state back")
	}
	return err
}
