package lock

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// FuzzQueue wants no text in the Lease to give two groups the lock.
func FuzzQueue(f *testing.F) {
	f.Add(`{"issued":2,"holder":1,"entries":[{"who":"x","term":"1","claim":1,"ticket":1,"beat":3},{"who":"y","term":"2","claim":1,"ticket":2,"passes":3}]}`)
	f.Add(`{"issued":-1}`)
	f.Add(`{"issued":0,"holder":1}`)
	f.Add(`{"issued":9223372036854775807}`)
	f.Fuzz(func(t *testing.T, text string) {
		r := newRoom()
		if err := r.Write("lock", model.Lease{Queue: text}); err != nil {
			t.Fatal(err)
		}
		a, b := r.enter("a"), r.enter("b")
		for range 30 {
			for _, g := range r.groups {
				if g.wish(model.LockWish{Queue: true, Take: true}); a.holds() && b.holds() {
					t.Fatalf("both hold the lock: %s", r.Read("lock").Queue)
				}
			}
		}
	})
}
