//go:build realtrino

package realtrino

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/gatewaycontract"
	"github.com/trino-rollout/trino-rollout/development/realgateway"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

func TestTheRealGatewayKeepsTheContract(t *testing.T) {
	gatewaycontract.Run(t, func(t *testing.T, backends []gatewaycontract.Backend) config.Gateway {
		g, err := realgateway.Start(t.Context(), realgateway.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(g.Log())
			}
			g.Close()
		})
		t.Log(g)
		for _, backend := range backends {
			if err := g.Add(t.Context(), realgateway.Backend(backend)); err != nil {
				t.Fatal(err)
			}
		}
		login := config.Credentials{User: realgateway.User, PasswordFile: g.PasswordFile()}
		return config.Gateway{Kind: config.TrinoGateway, URL: g.URL(), Credentials: login}
	})
}
