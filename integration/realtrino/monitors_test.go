//go:build realtrino

package realtrino

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trino-rollout/trino-rollout/development/real/realgateway"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/gateway"
)

func TestEachMonitorOfTheGateway(t *testing.T) {
	s := newScene(t, realtrino.Options{
		Clusters: []realtrino.Cluster{{Name: "oldest"}, {Name: "current", Values: []realtrino.Values{realtrino.Current.Image()}}},
		From:     realtrino.Oldest, To: realtrino.Current, Values: []realtrino.Values{realtrino.AllowAll, realtrino.OwnWorker},
	})
	const healthy, unhealthy = "HEALTHY", "UNHEALTHY"
	for _, c := range []struct {
		name            string
		opts            realgateway.Options
		oldest, current string
	}{
		{"", realgateway.Options{Monitor: realgateway.InfoAPI}, healthy, healthy},
		{"", realgateway.Options{Monitor: realgateway.JDBC}, healthy, healthy},
		{"", realgateway.Options{Monitor: realgateway.UIAPI}, healthy, "UNKNOWN"},
		{"", realgateway.Options{Monitor: realgateway.Noop}, healthy, healthy},
		{"", realgateway.Options{Monitor: realgateway.JMX}, healthy, unhealthy},
		{"", realgateway.Options{Monitor: realgateway.Metrics}, healthy, unhealthy},
		{"METRICS with the new name", realgateway.Options{
			Monitor: realgateway.Metrics, NodeCountMetric: "trino_node_name_CoordinatorNodeManager_ActiveNodeCount",
		}, unhealthy, healthy},
	} {
		t.Run(cmp.Or(c.name, string(c.opts.Monitor)), func(t *testing.T) {
			g, login := startGateway(t, c.opts)
			want := map[string]string{"oldest": c.oldest, "current": c.current}
			for name := range want {
				must(t, g.Add(t.Context(), realgateway.Backend{Name: name, ProxyTo: s.site.ClusterURL(name)}))
				must(t, gateway.SetActive(t.Context(), &login, name, false))
				must(t, gateway.SetActive(t.Context(), &login, name, true))
			}
			var wrong error
			if wait.PollUntilContextTimeout(t.Context(), time.Second, 90*time.Second, false, func(ctx context.Context) (bool, error) {
				wrong = seenAs(ctx, g, &login, want)
				return wrong == nil, nil
			}) != nil {
				t.Error(wrong)
			}
		})
	}
}

// seenAs returns nil if each backend has that health, and the daemon's client takes just the healthy ones for routed.
func seenAs(ctx context.Context, g *realgateway.Gateway, login *config.Gateway, want map[string]string) error {
	backends, err := gateway.Backends(ctx, login)
	if len(backends) != len(want) {
		return fmt.Errorf("got %+v, %w", backends, err)
	}
	for _, b := range backends {
		if got := g.Health(b.Name); got != want[b.Name] || !b.Active || b.Routed != (got == "HEALTHY") {
			err = errors.Join(err, fmt.Errorf("%+v is %s, want %s", b, got, want[b.Name]))
		}
	}
	return err
}
