package kube

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	// A standby tries every 1 to 2.2 retry periods, and is to take over within 2 s.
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
func (c *Client) Campaign(ctx context.Context, e Election) error {
	lock := reportingLock{client: c, troubles: e.Troubles, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: c.Namespace, Name: model.Name},
		Client:     c.API.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.Identity},
	}}
	for ctx.Err() == nil {
		won := make(chan context.Context, 1)
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { won <- term }, OnStoppedLeading: func() {}},
		})
		if err != nil {
			return fmt.Errorf("set up the election: %w", err)
		}
		over := make(chan struct{})
		go func() {
			defer close(over)
			elector.Run(ctx)
		}()
		select {
		case term := <-won:
			e.Lead(term)
		case <-over:
		}
		<-over
	}
	return nil
}

// reportingLock says why the lease cannot be had, where client-go would only retry.
type reportingLock struct {
	resourcelock.Interface
	client   *Client
	troubles *Troubles
}

func (l reportingLock) report(verb string, err error) error {
	failure := l.client.Explain(verb+" lease "+l.Describe(), err)
	if gone(err) || apierrors.IsAlreadyExists(err) {
		failure = nil
	}
	l.troubles.Note(verb+" the lease", failure)
	return err
}

func (l reportingLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	record, raw, err := l.Interface.Get(ctx)
	if err == nil {
		l.saw(*record)
	}
	return record, raw, l.report("get", err)
}

func (l reportingLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(record, l.Interface.Create(ctx, record))
}

func (l reportingLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(record, l.Interface.Update(ctx, record))
}

func (l reportingLock) wrote(record resourcelock.LeaderElectionRecord, err error) error {
	if err == nil {
		l.saw(record)
	}
	return l.report("write", err)
}

func (l reportingLock) saw(record resourcelock.LeaderElectionRecord) {
	// The API keeps microseconds, so a record that is read back must not pass for a renewal.
	l.client.pulse.Saw(record.HolderIdentity, record.RenewTime.Truncate(time.Microsecond), time.Now())
}

// Listen takes the place of Campaign in a dry run, which leaves the lease alone: it only checks that the API server answers.
func (c *Client) Listen(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if c.API.Discovery().RESTClient().Get().AbsPath("/version").Timeout(renewDeadline).Do(ctx).Error() == nil {
			c.pulse.Answered(time.Now())
		}
	}, 2*retryPeriod)
}

// Stale says why a status that this leader published may be out of date, and since when; "" is a dry run's own.
// It sends no request, and knows only what Campaign or Listen has heard.
func (c *Client) Stale(leader string) (since time.Time, why string) {
	return c.pulse.Stale(leader, time.Now())
}
