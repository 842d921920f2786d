package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const parallelStateReads = 8

var errNoEffect = errors.New("the gateway accepted the call, but its list does not show the change")

type trinoGateway struct{ api }

// entry is a backend as the gateway stores it.
type entry struct {
	Name         string `json:"name"`
	ProxyTo      string `json:"proxyTo"`
	RoutingGroup string `json:"routingGroup"`
	Active       *bool  `json:"active"`
}

func (g trinoGateway) backends(ctx context.Context) ([]model.Backend, error) {
	backends, err := g.list(ctx)
	if err != nil {
		return nil, err
	}
	// Every read finishes, so that the error reported does not depend on which came first.
	errs := make([]error, len(backends))
	var reads errgroup.Group
	reads.SetLimit(parallelStateReads)
	for i, backend := range backends {
		if backend.Active {
			reads.Go(func() error {
				if backends[i].Routed, errs[i] = g.routed(ctx, backend); errs[i] != nil {
					backends[i].Problem = errs[i].Error()
				}
				return nil
			})
		}
	}
	_ = reads.Wait()
	return backends, cmp.Or(errs...)
}

func (g trinoGateway) routed(ctx context.Context, backend model.Backend) (bool, error) {
	// Old releases stored whatever they were sent. Such an entry matters only once it gets queries.
	if backend.ProxyTo == "" || backend.RoutingGroup == "" {
		return false, fmt.Errorf("the active backend %q has no proxyTo or no routingGroup", backend.Name)
	}
	healthy, err := g.healthy(ctx, backend.Name)
	if err != nil {
		return false, fmt.Errorf("read the health of %q: %w", backend.Name, err)
	}
	return healthy, nil
}

// list uses the route that needs the API role, not its public twin, so that a wrong login shows before the first turn.
func (g trinoGateway) list(ctx context.Context) ([]model.Backend, error) {
	var entries []entry
	if err := g.call(ctx, http.MethodGet, &entries, "gateway", "backend", "all"); err != nil {
		return nil, err
	}
	if entries == nil {
		return nil, errNonsense
	}
	if len(entries) > maxBackends {
		return nil, fmt.Errorf("the gateway has more than %d backends", maxBackends)
	}
	backends := make([]model.Backend, 0, len(entries))
	seen := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if entry.Name == "" || entry.Active == nil || seen[entry.Name] {
			return nil, errNonsense
		}
		seen[entry.Name] = true
		backends = append(backends, model.Backend{Name: entry.Name, RoutingGroup: entry.RoutingGroup, ProxyTo: entry.ProxyTo, Active: *entry.Active})
	}
	return backends, nil
}

func (g trinoGateway) healthy(ctx context.Context, name string) (bool, error) {
	var state struct {
		ClusterID   string `json:"clusterId"`
		TrinoStatus string `json:"trinoStatus"`
		// Healthy is what releases before trinoStatus answer.
		Healthy *bool `json:"healthy"`
	}
	if err := g.call(ctx, http.MethodGet, &state, "api", "public", "backends", name, "state"); err != nil {
		return false, err
	}
	switch {
	case state.ClusterID == "":
		return false, errors.New("the answer holds no health: this release of Trino Gateway may be too old")
	case state.ClusterID != name:
		return false, errNonsense
	case state.Healthy != nil:
		return *state.Healthy, nil
	}
	switch state.TrinoStatus {
	case "HEALTHY":
		return true, nil
	case "UNHEALTHY", "PENDING", "UNKNOWN", "": // Empty until the gateway's first check, and it routes nothing there meanwhile.
		return false, nil
	}
	return false, errNonsense
}

func (g trinoGateway) setActive(ctx context.Context, name string, active bool) error {
	refusal := g.call(ctx, http.MethodPost, nil, "gateway", "backend", verb(active), name)
	if refusal != nil && !errors.Is(refusal, statusError(http.StatusNotFound)) {
		return refusal
	}
	// An empty 200 proves nothing, and a 404 stands for any error, so the list decides.
	backends, err := g.list(ctx)
	if err != nil {
		return cmp.Or(refusal, err)
	}
	i := slices.IndexFunc(backends, func(backend model.Backend) bool { return backend.Name == name })
	switch {
	case i < 0:
		return errUnknown
	case backends[i].Active != active:
		return cmp.Or(refusal, errNoEffect)
	}
	return nil
}

func (g trinoGateway) add(ctx context.Context, backend model.Backend) error {
	body, _ := json.Marshal(entry{backend.Name, backend.ProxyTo, backend.RoutingGroup, new(true)}) // Strings always marshal.
	return g.modify(ctx, "add", string(body), backend.Name)
}

func (g trinoGateway) remove(ctx context.Context, name string) error {
	return g.modify(ctx, "delete", name, name)
}

// modify lets the list decide, as setActive does.
func (g trinoGateway) modify(ctx context.Context, route, body, name string) error {
	refusal := g.send(ctx, http.MethodPost, strings.NewReader(body), nil, "gateway", "backend", "modify", route)
	backends, err := g.list(ctx)
	if listed := slices.ContainsFunc(backends, func(backend model.Backend) bool { return backend.Name == name }); err == nil && listed == (route == "add") {
		return nil
	}
	return cmp.Or(refusal, err, errNoEffect)
}
