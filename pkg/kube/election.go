package kube

import (
	"context"
	"errors"
	"reflect"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	leaseDuration = 15 * time.Second
	// renewDeadline ends a term well before another replica may take the lease.
	renewDeadline = 10 * time.Second
	// Another replica tries every 1 to 2 retry periods, and is to take over within 2 s.
	retryPeriod = 750 * time.Millisecond
)

// Election says who stands, and what the leader does.
type Election struct {
	// Identity stays the same across a restart, which then takes its own lease back at once.
	Identity string
	Troubles *Troubles
	// Lead runs until its context ends with the leadership.
	Lead func(context.Context)
}

// Campaign stands for election, again after each loss, until ctx ends. It only saves duplicate work: safety rests on the ledger.
// It keeps the Lease as client-go's election does, which would link every API group.
func (c *Client) Campaign(ctx context.Context, e Election) {
	(&candidate{Election: e, client: c, leases: c.API.CoordinationV1().Leases(c.Namespace)}).campaign(ctx)
}

type leases interface {
	Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error)
	Create(context.Context, *coordinationv1.Lease, metav1.CreateOptions) (*coordinationv1.Lease, error)
	Update(context.Context, *coordinationv1.Lease, metav1.UpdateOptions) (*coordinationv1.Lease, error)
}

type candidate struct {
	Election
	client *Client
	leases leases
	// lease is the last that was read or written. changed is when its spec last did, by our clock: the holder's may be wrong.
	lease   coordinationv1.Lease
	changed time.Time
}

func (c *candidate) campaign(ctx context.Context) {
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if deadline := time.Now().Add(renewDeadline); c.claim(ctx, deadline) {
			c.serve(ctx, deadline)
		}
	}, retryPeriod, 1, true)
	c.resign(context.WithoutCancel(ctx))
}

// serve leads until another replica has the lease, or it has not been renewed by the deadline.
func (c *candidate) serve(ctx context.Context, deadline time.Time) {
	term, end := context.WithCancel(ctx)
	over := make(chan struct{})
	go func() {
		defer close(over)
		c.Lead(term)
	}()
	wait.UntilWithContext(term, func(term context.Context) {
		if now := time.Now(); now.Before(deadline) && c.claim(term, deadline) {
			deadline = now.Add(renewDeadline)
		}
		//guard:term-ends
		if !c.holds() || !time.Now().Before(deadline) {
			end()
		}
	}, retryPeriod)
	end()
	<-over
}

func (c *candidate) holder() string { return ptr.Deref(c.lease.Spec.HolderIdentity, "") }
func (c *candidate) holds() bool    { return c.holder() == c.Identity }

// claim takes or renews the lease.
func (c *candidate) claim(ctx context.Context, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// The holder need not read first, since the write is a compare-and-swap.
	if c.holds() && c.write(ctx, c.Identity) {
		return true
	}
	if !c.read(ctx) {
		return false
	}
	lasts := time.Duration(ptr.Deref(c.lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	//guard:lease-is-taken
	if c.holder() != "" && !c.holds() && time.Since(c.changed) < lasts {
		return false
	}
	return c.write(ctx, c.Identity)
}

// resign lets another replica take over at once.
func (c *candidate) resign(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	if c.holds() && c.read(ctx) && c.holds() {
		c.write(ctx, "")
	}
}

func (c *candidate) read(ctx context.Context) bool {
	stored, err := c.leases.Get(ctx, model.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		stored, err = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: model.Name}}, nil
	}
	return c.heard("get", stored, err)
}

// write leaves the Lease's annotations as they are.
func (c *candidate) write(ctx context.Context, holder string) bool {
	next, now := c.lease.DeepCopy(), metav1.NowMicro()
	if holder != "" && holder != c.holder() {
		next.Spec.AcquireTime, next.Spec.LeaseTransitions = &now, new(ptr.Deref(next.Spec.LeaseTransitions, -1)+1)
	}
	next.Spec.HolderIdentity, next.Spec.RenewTime, next.Spec.LeaseDurationSeconds = &holder, &now, new(int32(leaseDuration/time.Second))
	var err error
	if next.ResourceVersion == "" {
		next, err = c.leases.Create(ctx, next, metav1.CreateOptions{})
	} else {
		next, err = c.leases.Update(ctx, next, metav1.UpdateOptions{})
	}
	return c.heard("write", next, err)
}

// heard keeps an answer, or says why the lease cannot be had. To lose a race is no trouble, and neither is shutting down.
func (c *candidate) heard(verb string, stored *coordinationv1.Lease, err error) bool {
	failure := c.client.Explain(verb+" lease "+c.client.Namespace+"/"+model.Name, err)
	if gone(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, context.Canceled) {
		failure = nil
	}
	if c.Troubles.Note(verb+" the lease", failure); err != nil {
		return false
	}
	if !reflect.DeepEqual(stored.Spec, c.lease.Spec) {
		c.changed = time.Now()
	}
	if c.lease = *stored; stored.Spec.RenewTime != nil {
		c.client.pulse.Saw(c.holder(), stored.Spec.RenewTime.Time, time.Now())
	}
	return true
}

// Listen takes the place of Campaign in a dry run, which leaves the lease alone: it only checks that the API server answers.
func (c *Client) Listen(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, renewDeadline)
		defer cancel()
		if c.API.Ping(ctx) == nil {
			c.pulse.Answered(time.Now())
		}
	}, 2*retryPeriod)
}

// Stale says why a status that this leader published may be out of date, and since when; "" is a dry run's own.
// It sends no request, and knows only what Campaign or Listen has heard.
func (c *Client) Stale(leader string) (since time.Time, why string) {
	return c.pulse.Stale(leader, time.Now())
}
