package gateway

import (
	"strings"
	"testing"
)

func FuzzTrinoLBState(f *testing.F) {
	for _, seed := range []string{`"Ready"`, `"Deactivated"`, `{"Draining":{"last_time_seen_with_queries":1}}`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, state string) {
		backend, err := lbStatus{State: []byte(state)}.backend("a")
		escaped := strings.Contains(state, `\u`)
		if err == nil && !escaped && (backend.Routed && !strings.Contains(state, `"Ready"`) || !backend.Active && !strings.Contains(state, `"Deactivated"`)) {
			t.Fatalf("%s gives %+v", state, backend)
		}
	})
}
