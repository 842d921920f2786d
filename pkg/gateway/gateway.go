// Package gateway reads and switches the backends of Trino Gateway and trino-lb.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxBackends bounds the calls that one read of Trino Gateway makes.
const maxBackends = 1000

var (
	errNonsense = errors.New("the answer is not the JSON expected: check the gateway's url and kind")
	errUnknown  = errors.New("the gateway has no such backend")
)

type product interface {
	// backends returns a list beside its error if only single backends were not understood.
	backends(ctx context.Context) ([]model.Backend, error)
	setActive(ctx context.Context, name string, active bool) error
}

func reach(cfg *config.Gateway) api {
	return api{client: httpclient.New(httpclient.Options{Credentials: cfg.Credentials}), base: strings.TrimRight(cfg.URL, "/")}
}

func open(cfg *config.Gateway) (product, error) {
	switch server := reach(cfg); cfg.Kind {
	case config.TrinoGateway:
		return trinoGateway{server}, nil
	case config.TrinoLB:
		return trinoLB{server}, nil
	}
	return nil, fmt.Errorf("unknown gateway kind %q", cfg.Kind)
}

// Backends returns all of the gateway's backends, sorted by name. trino-lb reveals neither routing groups nor addresses.
// If only the health of some cannot be read, those have a Problem, and the list comes beside the error.
func Backends(ctx context.Context, cfg *config.Gateway) ([]model.Backend, error) {
	gateway, err := open(cfg)
	if err != nil {
		return nil, err
	}
	backends, err := gateway.backends(ctx)
	if err != nil {
		err = fmt.Errorf("list backends: %w", err)
	}
	slices.SortFunc(backends, func(a, b model.Backend) int { return strings.Compare(a.Name, b.Name) })
	return backends, err
}

// SetActive activates or deactivates a backend, and returns nil only if the gateway confirms it.
// The change can still be undone a moment later, by a person or by trino-lb's own loop.
func SetActive(ctx context.Context, cfg *config.Gateway, name string, active bool) error {
	gateway, err := open(cfg)
	if err != nil {
		return err
	}
	return failedTo(verb(active), name, gateway.setActive(ctx, name, active))
}

// Switch carries out a change of any kind. Only Trino Gateway adds and removes backends.
func Switch(ctx context.Context, cfg *config.Gateway, change model.Switch) error {
	switch {
	case change.Remove:
		return failedTo("remove", change.Backend, trinoGateway{reach(cfg)}.remove(ctx, change.Backend))
	case change.Add != nil:
		return failedTo("add", change.Backend, trinoGateway{reach(cfg)}.add(ctx, *change.Add))
	}
	return SetActive(ctx, cfg, change.Backend, change.Active)
}

func failedTo(what, backend string, err error) error {
	if err != nil {
		return fmt.Errorf("%s backend %q: %w", what, backend, err)
	}
	return nil
}

// verb is the word in both products' routes.
func verb(active bool) string {
	if active {
		return "activate"
	}
	return "deactivate"
}

type api struct {
	client *http.Client
	base   string
}

// call decodes a 200 answer into result, unless that is nil. Each segment is escaped.
func (a api) call(ctx context.Context, method string, result any, segments ...string) error {
	return a.send(ctx, method, nil, result, segments...)
}

func (a api) send(ctx context.Context, method string, content io.Reader, result any, segments ...string) error {
	address := []string{a.base}
	for _, segment := range segments {
		// Servers resolve these even when they are escaped, and the call would reach another route.
		if segment == "" || segment == "." || segment == ".." {
			return errors.New("this name cannot be part of a URL")
		}
		address = append(address, url.PathEscape(segment))
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.Join(address, "/"), content)
	if err != nil {
		return errors.New("the gateway's url is not valid")
	}
	if req.Header.Set("Accept", "application/json"); content != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := a.client.Do(req)
	if err != nil {
		if dial := new(net.OpError); errors.As(err, &dial) && dial.Op == "dial" {
			return httpclient.Explain(err)
		}
		return unanswered{httpclient.Explain(err)}
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusBadGateway || resp.StatusCode == http.StatusGatewayTimeout {
		return unanswered{statusError(resp.StatusCode)}
	} else if resp.StatusCode != http.StatusOK {
		return statusError(resp.StatusCode)
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if result != nil && json.Unmarshal(body, result) != nil {
		return errNonsense
	}
	return nil
}

// unanswered is the failure of a call that may have reached the gateway.
type unanswered struct{ error }

func (u unanswered) Unwrap() []error { return []error{u.error, model.ErrUnanswered} }

// statusError leaves out the body, which may quote the request and differs from call to call.
type statusError int

func (code statusError) Error() string {
	switch code {
	case http.StatusUnauthorized:
		return "the gateway refused the credentials (HTTP 401)"
	case http.StatusForbidden:
		return "the gateway denied access (HTTP 403): check the credentials, and that the user has the API role"
	}
	return fmt.Sprintf("the gateway answered HTTP %d", int(code))
}
