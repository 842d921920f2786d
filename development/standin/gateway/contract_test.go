package gateway

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/standin/gatewaycontract"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

func TestTheStandInsKeepTheContract(t *testing.T) {
	for name, start := range map[string]func(Options) (*Gateway, error){"Trino Gateway": NewTrinoGateway, "trino-lb": NewTrinoLB} {
		t.Run(name, func(t *testing.T) {
			gatewaycontract.Run(t, func(t *testing.T, backends []gatewaycontract.Backend) config.Gateway {
				g, err := start(Options{HealthEvery: 50 * time.Millisecond})
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(g.Close)
				for _, backend := range backends {
					g.Add(Backend{Name: backend.Name, ProxyTo: backend.ProxyTo, RoutingGroup: backend.RoutingGroup})
				}
				login := config.Credentials{User: "trino-rollout", PasswordFile: filepath.Join(t.TempDir(), "password")}
				g.SetLogin(login.User, "secret")
				if err := os.WriteFile(login.PasswordFile, []byte("secret"), 0o600); err != nil {
					t.Fatal(err)
				}
				return config.Gateway{Kind: g.Kind(), URL: g.URL(), Credentials: login}
			})
		})
	}
}
