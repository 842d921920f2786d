package kube

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// oneLease is an API server with room for one Lease.
type oneLease struct {
	mu     sync.Mutex
	stored *coordinationv1.Lease
	writes int
}

// edit stores what change makes of a copy of the Lease, which is nil if there is none.
func (s *oneLease) edit(change func(*coordinationv1.Lease) (*coordinationv1.Lease, error)) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, err := change(s.stored.DeepCopy())
	if err != nil {
		return nil, err
	}
	s.writes++
	if s.stored = next.DeepCopy(); next != nil {
		s.stored.ResourceVersion = strconv.Itoa(s.writes)
	}
	return s.stored.DeepCopy(), nil
}

// replica is a candidate and its way to the API server.
type replica struct {
	server             *oneLease
	stop               func()
	leads, down, hangs atomic.Bool
}

func (s *oneLease) stand(t *testing.T, identity string) *replica {
	ctx, stop := context.WithCancel(t.Context())
	r := &replica{server: s, stop: stop}
	c := &candidate{client: &Client{}, leases: r, Election: Election{Identity: identity, Troubles: NewTroubles(log.NewNopLogger()), Lead: func(term context.Context) {
		r.leads.Store(true)
		<-term.Done()
		r.leads.Store(false)
	}}}
	over := make(chan struct{})
	go func() { c.campaign(ctx); close(over) }()
	t.Cleanup(func() { <-over })
	synctest.Wait()
	return r
}

func (r *replica) reach(ctx context.Context) error {
	if r.hangs.Load() {
		<-ctx.Done()
	}
	if r.down.Load() {
		return errors.New("connection refused")
	}
	return ctx.Err()
}

func (r *replica) Get(ctx context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	if err := r.reach(ctx); err != nil {
		return nil, err
	}
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	if r.server.stored == nil {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), name)
	}
	return r.server.stored.DeepCopy(), nil
}

func (r *replica) Create(ctx context.Context, next *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return r.Update(ctx, next, metav1.UpdateOptions{})
}

func (r *replica) Update(ctx context.Context, next *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	if err := r.reach(ctx); err != nil {
		return nil, err
	}
	return r.server.edit(func(stored *coordinationv1.Lease) (*coordinationv1.Lease, error) {
		if stored == nil && next.ResourceVersion != "" || stored != nil && stored.ResourceVersion != next.ResourceVersion {
			return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), next.Name, errors.New("changed"))
		}
		return next, nil
	})
}

func TestOneReplicaLeadsAtATime(t *testing.T) {
	rewrite := func(change func(*coordinationv1.Lease) *coordinationv1.Lease) func(*replica) {
		return func(a *replica) {
			_, _ = a.server.edit(func(lease *coordinationv1.Lease) (*coordinationv1.Lease, error) { return change(lease), nil })
		}
	}
	for name, tc := range map[string]struct {
		event func(leader *replica)
		after time.Duration
		// first and second say who leads then.
		first, second bool
	}{
		"nothing happens":            {func(*replica) {}, time.Hour, true, false},
		"the leader stops":           {func(a *replica) { a.stop() }, 2 * time.Second, false, true},
		"it is cut off for a moment": {func(a *replica) { a.down.Store(true); time.Sleep(8 * time.Second); a.down.Store(false) }, time.Minute, true, false},
		"it is cut off for good":     {func(a *replica) { a.down.Store(true) }, leaseDuration + 3*time.Second, false, true},
		"its requests hang":          {func(a *replica) { a.hangs.Store(true) }, leaseDuration + 3*time.Second, false, true},
		"a third has taken the lease": {rewrite(func(lease *coordinationv1.Lease) *coordinationv1.Lease {
			// Its clock is far behind.
			lease.Spec.HolderIdentity, lease.Spec.RenewTime = new("c"), &metav1.MicroTime{Time: time.Now().Add(-time.Hour)}
			return lease
		}), leaseDuration - time.Second, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &oneLease{}
				a, b := server.stand(t, "a"), server.stand(t, "b")
				time.Sleep(time.Minute)
				tc.event(a)
				for end := time.Now().Add(tc.after); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
					if synctest.Wait(); a.leads.Load() && b.leads.Load() {
						t.Fatal("both lead")
					}
				}
				if a.leads.Load() != tc.first || b.leads.Load() != tc.second {
					t.Errorf("the first leads: %t, the second: %t", a.leads.Load(), b.leads.Load())
				}
			})
		})
	}
}

func TestTheLeaseKeepsItsAnnotationsAndIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &oneLease{}
		first := server.stand(t, "a")
		_, _ = server.edit(func(lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
			lease.Annotations = map[string]string{"off": "b"}
			return lease, nil
		})
		time.Sleep(time.Minute)
		first.down.Store(true)
		first.stop()
		again := server.stand(t, "a")
		if lease, _ := again.Get(t.Context(), "", metav1.GetOptions{}); !again.leads.Load() || lease.Annotations["off"] != "b" {
			t.Fatalf("after a crash it leads: %t, with %v", again.leads.Load(), lease)
		}
		_, _ = server.edit(func(*coordinationv1.Lease) (*coordinationv1.Lease, error) { return nil, nil })
		time.Sleep(time.Second)
		if _, err := again.Get(t.Context(), "", metav1.GetOptions{}); err != nil || !again.leads.Load() {
			t.Errorf("after a delete it leads: %t; %v", again.leads.Load(), err)
		}
	})
}
