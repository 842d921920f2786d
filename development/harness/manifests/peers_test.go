package manifests

import (
	"slices"
	"testing"
)

// added lists the rights that parameters grant beyond the default ones.
func added(t *testing.T, params Params) []string {
	t.Helper()
	all := rights(t, params)
	for _, right := range rights(t, Params{}) {
		i := slices.Index(all, right)
		all = slices.Delete(all, i, i+1)
	}
	return all
}

func TestEachGatewayBringsTheRightToItsLock(t *testing.T) {
	wantEqual(t, added(t, Params{Config: `
defaults: {trino: {gateway: {url: "https://Gateway.example.com:8443/base"}}}
groups:
  same: {trino: {gateway: {url: "http://gateway.example.com"}}}
  six: {trino: {gateway: {url: "http://[fd00::]:8080"}}}
  none: {trino: null}
  empty:
`}), expand("ops leases/trino-rollout-gateway-gateway-example-com get,update", "ops leases/trino-rollout-gateway-fd00 get,update"))
}

func TestPeersGetOneLeaseAndTheStatus(t *testing.T) {
	wantEqual(t, added(t, Params{Config: `defaults: {trino: {gateway: {url: "http://gw"}}}`, Peers: Peers{Enabled: true, Groups: []string{"prod", "My_ETL"}}}), expand(
		"ops leases/trino-rollout-gateway-gw get,update",
		"ops leases/trino-rollout-gateway-gw get,create,update",
		"ops leases/trino-rollout get",
		"ops configmaps/trino-rollout-status/trino-rollout-status-prod/trino-rollout-status-my-etl-3712d65d get",
	))
}
