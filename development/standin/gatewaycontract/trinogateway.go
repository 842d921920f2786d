package gatewaycontract

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/gateway"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The parts of the contract that only Trino Gateway has, with its default monitor.

func (s *subject) status(t *testing.T, name string) string {
	t.Helper()
	var state struct {
		TrinoStatus string `json:"trinoStatus"`
	}
	send(t, request(t, http.MethodGet, s.config.URL+"/api/public/backends/"+name+"/state"), &state)
	return state.TrinoStatus
}

func (s *subject) health(t *testing.T) {
	for want, info := range map[string]http.HandlerFunc{
		"PENDING":   func(w http.ResponseWriter, _ *http.Request) { serveInfo(w, true) },
		"UNHEALTHY": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
	} {
		undo := s.coordinators[first].answerChecks(info)
		waitFor(t, want, func() bool { return s.status(t, first) == want })
		if got := s.backend(t, first); !got.Active || got.Routed {
			t.Errorf("a backend that is %s is %+v", want, got)
		}
		s.wantQueriesAt(t, "", second)
		undo()
		s.waitRouted(t, first, true)
	}
	s.setActive(t, first, false)
	waitFor(t, "an inactive backend to be checked too", func() bool { return s.status(t, first) == "HEALTHY" })
}

func (s *subject) activationWaits(t *testing.T) {
	asked, answer := make(chan struct{}), make(chan struct{})
	noteAsked := sync.OnceFunc(func() { close(asked) })
	defer s.coordinators[first].answerChecks(func(w http.ResponseWriter, _ *http.Request) {
		noteAsked()
		<-answer
		serveInfo(w, false)
	})()
	defer close(answer)
	<-asked
	s.setActive(t, first, false)
	s.setActive(t, first, true)
	if got := s.backend(t, first); !got.Active || got.Routed {
		t.Errorf("before its health check, an activated backend is %+v", got)
	}
	s.wantQueriesAt(t, "", second)
}

func (s *subject) comesAndGoes(t *testing.T) {
	added := model.Backend{Name: etl + "-standby", ProxyTo: startCoordinator(t, "standby").url, RoutingGroup: "etl"}
	change := func(change model.Switch) {
		// A write may be sent twice.
		change.Backend = added.Name
		for range 2 {
			if err := gateway.Switch(t.Context(), &s.config, change); err != nil {
				t.Fatal(err)
			}
		}
	}
	change(model.Switch{Add: &added})
	s.waitRouted(t, added.Name, true)
	s.setActive(t, etl, false)
	s.wantQueriesAt(t, "etl", "standby")
	change(model.Switch{Remove: true})
	s.setActive(t, etl, true)
	s.waitRouted(t, etl, true)
	s.list(t)
}

func (s *subject) submit(t *testing.T, group string) (answer page, status int) {
	t.Helper()
	const sql = "SELECT 1"
	req := request(t, http.MethodPost, s.config.URL+"/v1/statement")
	req.Body, req.ContentLength = io.NopCloser(strings.NewReader(sql)), int64(len(sql))
	req.Header.Set("X-Trino-User", "analyst")
	if group != "" {
		req.Header.Set("X-Trino-Routing-Group", group)
	}
	status = send(t, req, &answer)
	return answer, status
}

// wantQueriesAt sends several, since the gateway draws lots.
func (s *subject) wantQueriesAt(t *testing.T, group, want string) {
	t.Helper()
	for range 10 {
		if got, status := s.submit(t, group); got.From != want {
			t.Fatalf("a new query for group %q got %d from %q, want an answer from %q", group, status, got.From, want)
		}
	}
}

func (s *subject) routing(t *testing.T) {
	running, _ := s.submit(t, "etl")
	if running.From != etl || !strings.HasPrefix(running.NextURI, s.config.URL+"/") {
		t.Fatalf("a new query got %+v, want its routing group and a nextUri at the gateway", running)
	}
	wantItToGoOn := func(when string) {
		t.Helper()
		var next page
		if status := send(t, request(t, http.MethodGet, running.NextURI), &next); next.From != etl {
			t.Errorf("%s, a running query got %d from %q", when, status, next.From)
		}
	}

	s.setActive(t, etl, false)
	s.setActive(t, first, false)
	wantItToGoOn("with its backend deactivated")
	s.wantQueriesAt(t, "", second)
	s.wantQueriesAt(t, "etl", second) // An empty routing group falls back to the default one.

	s.setActive(t, second, false)
	wantItToGoOn("with no backend left")
	if _, status := s.submit(t, ""); status != http.StatusInternalServerError {
		t.Errorf("with no backend left, a new query got %d, want 500", status)
	}
}
