//go:build realtrino

package realtrino

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/real/realgateway"
	"github.com/trino-rollout/trino-rollout/development/standin/gatewaycontract"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

func TestTheRealGatewayKeepsTheContract(t *testing.T) {
	t.Parallel()
	gatewaycontract.Run(t, func(t *testing.T, backends []gatewaycontract.Backend) config.Gateway {
		g, login := startGateway(t, realgateway.Options{})
		t.Log(g)
		for _, backend := range backends {
			must(t, g.Add(t.Context(), realgateway.Backend(backend)))
		}
		return login
	})
}

// startGateway returns one with no backends, and how the daemon reaches it.
func startGateway(t *testing.T, opts realgateway.Options) (*realgateway.Gateway, config.Gateway) {
	t.Helper()
	g, err := realgateway.Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(g.Log())
		}
		g.Close()
	})
	login := config.Credentials{User: realgateway.User, PasswordFile: g.PasswordFile()}
	return g, config.Gateway{Kind: config.TrinoGateway, URL: g.URL(), Credentials: login}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
