package trino

import (
	"io"
	"net/http"
	"testing"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestCountersAreFoundUnderTheirOldAndNewNames(t *testing.T) {
	for _, version := range []string{"434", "484"} {
		t.Run(version, func(t *testing.T) {
			server, c := scripted(t, standin.Script{Version: version, Workers: oneWorker})
			server.Begin(other)
			wantQueries(t, c, model.Queries{Unfinished: 1})
			if workers, err := c.Workers(t.Context()); err != nil || len(workers) != 1 {
				t.Errorf("got %+v, %v; want one worker", workers, err)
			}
		})
	}
}

func TestAMissingSampleIsNotZero(t *testing.T) {
	server, c := scripted(t, standin.Script{Version: "484", Workers: oneWorker, MissingSample: "SubmittedQueries"})
	_, err := c.queries(t.Context())
	wantError(t, err, "/metrics has no sample of trino_execution_name_QueryManager_SubmittedQueries")
	server.Set(func(s *standin.Script) { s.MissingSample = "ActiveNodeCount" })
	_, err = c.Workers(t.Context())
	wantError(t, err, "/metrics has no sample of trino_node_name_CoordinatorNodeManager_ActiveNodeCount or trino_metadata_name_DiscoveryNodeManager_ActiveNodeCount")
	server.Set(func(s *standin.Script) { s.NoMetrics = true })
	_, err = c.Workers(t.Context())
	wantError(t, err, "the coordinator has no /metrics (HTTP 404), which the daemon reads its totals from")
}

func TestSamples(t *testing.T) {
	const unknown = -1
	for text, want := range map[string]int64{
		"b_N 3.0\n# EOF\n":                 3,
		"b_N 1.2E7":                        12_000_000,
		`b_N{node="a b",env="}"} 4 170`:    4,
		"b_N_total 5\r\n":                  5,
		"b_Nodes 9\nb_N 6\n":               6,
		"b_Nodes 9\n":                      unknown,
		"b_N NaN\n":                        unknown,
		"b_N +Inf\n":                       unknown,
		"b_N -1\n":                         unknown,
		"b_N\n":                            unknown,
		"b_N{a=\"1\"} 0\nb_N{a=\"2\"} 7\n": unknown,
	} {
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/metrics" {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, text)
		})
		got := int64(unknown)
		if values, err := c.counters(t.Context(), counter{"b_N"}); err == nil {
			got = values[0]
		}
		if got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestARefusalNamesTheRight(t *testing.T) {
	server, c := scripted(t, standin.Script{Version: "484", DenySystemInformation: true})
	_, err := c.Workers(t.Context())
	wantError(t, err, "user trino-rollout lacks the right to read system information")
	server.Set(func(s *standin.Script) { s.Password = "p" })
	_, err = c.queries(t.Context())
	wantError(t, err, "Trino asks for a login: for user trino-rollout, add `passwordFile`, `tokenFile` or `certFile` under `trino:`; or set `trino: null` to restart without asking")
}
