package harness

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
)

// OnNode returns a fresh namespace on the real node. It has no stand-in Kubelet, so it takes no faults and no Nodes.
func OnNode(t testing.TB, n *node.Node) *Env {
	t.Helper()
	return newEnv(t, &platform{plane: n.Plane})
}
