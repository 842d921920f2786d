package coordinatorcontract

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

func TestTheScriptedCoordinatorKeepsTheContract(t *testing.T) {
	server, err := coordinator.Start(coordinator.Options{Script: coordinator.Script{
		Workers: []coordinator.Worker{{ID: "w", Host: "10.0.0.1", Active: true}}, Catalogs: []string{"tpch"}, Hidden: []string{"hidden"},
		Password: "secret", NoImpersonation: true, QueryTime: 5 * time.Millisecond,
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	settings := config.DefaultTrino()
	settings.Port, settings.PasswordFile = server.Addr().Port, filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(settings.PasswordFile, []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	Run(t, Subject{Coordinator: trino.Coordinator{Config: settings, IP: server.Addr().IP.String()}, User: "analyst"})
}
