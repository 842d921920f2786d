package harness

import "testing"

// For is Sibling for a subtest, so that several can share a control plane from NewIsolated.
func (e *Env) For(t testing.TB) *Env {
	t.Helper()
	return newEnv(t, &platform{plane: e.Plane, kubelet: e.Kubelet})
}
