package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/gateway/lock"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Sharing is how the groups of a daemon share a gateway with each other, and with other daemons.
type Sharing struct {
	// Identity names the daemon to those who wait for it.
	Identity string
	// Sites returns what the sites of a config last said, and waits for none.
	Sites func(*config.Config) []model.Site
	// ReadLease and WriteLease reach the place where a config keeps its locks. The write is a compare-and-swap.
	ReadLease  func(ctx context.Context, cfg *config.Config, name string) (model.Lease, error)
	WriteLease func(ctx context.Context, cfg *config.Config, name string, lease model.Lease) error
	Now        func() time.Time
	// Go runs a function beside the pass, and Wake brings a group's next pass forward.
	Go   func(func())
	Wake func(group string)
}

// share is one group's part in Sharing. A nil one does nothing.
type share struct {
	*Sharing
	// lock is nil in a dry run. It queues under config.
	lock   *lock.Lock
	config *config.Config
}

func newShare(group string, world World) *share {
	sharing := world.Sharing
	if sharing == nil {
		return nil
	}
	s := &share{Sharing: sharing}
	if !world.DryRun {
		who := fmt.Sprintf("group %s of %s", group, sharing.Identity)
		s.lock = lock.New(lock.Options{Who: who, Now: sharing.Now, Go: sharing.Go, Stepped: func() { sharing.Wake(group) }})
	}
	return s
}

// fill adds the sites and the lock to a snapshot's readings.
func (s *share) fill(ctx context.Context, snap *model.Snapshot) {
	if s == nil {
		return
	}
	snap.Readings.Sites = s.Sites(snap.Config)
	if s.lock == nil {
		return
	}
	// A new config may name another gateway, or keep its lock elsewhere.
	if s.config != snap.Config {
		s.lock.Leave(ctx, s.Go)
		s.config = snap.Config
	}
	snap.Readings.Lock = s.lock.State()
}

// keep follows a plan's wish for the lock, and returns when the next pass is due for that; zero for never.
func (s *share) keep(ctx context.Context, snap *model.Snapshot, wish model.LockWish) time.Time {
	if s == nil || s.lock == nil {
		return time.Time{}
	}
	at := lease{Sharing: s.Sharing, config: snap.Config}
	if wish.Queue {
		at.name = lock.Name(snap.Rules.Trino.Gateway.URL)
	}
	return s.lock.Keep(ctx, at.name, at, wish)
}

// close leaves the queue before it returns.
func (s *share) close(ctx context.Context) {
	if s != nil && s.lock != nil {
		s.lock.Leave(ctx, func(leave func()) { leave() })
	}
}

var errLockLost = errors.New("the gateway's lock ran out before the backend was deactivated")

// limit ends a deactivation with the hold that its plan rests on. The deadline also stops a process that freezes from here on.
func (s *share) limit(ctx context.Context, snap *model.Snapshot, change model.Switch) (context.Context, context.CancelFunc, error) {
	//guard:gateway-lock=true
	if change.Active || !snap.Readings.Lock.Used {
		return ctx, func() {}, nil
	}
	left := snap.Readings.Lock.Until.Sub(s.Now())
	if left <= 0 {
		return nil, nil, errLockLost
	}
	ctx, cancel := context.WithTimeout(ctx, left)
	return ctx, cancel, nil
}

// lease is a lock.Store.
type lease struct {
	*Sharing
	config *config.Config
	name   string
}

func (l lease) Read(ctx context.Context) (model.Lease, error) {
	return l.ReadLease(ctx, l.config, l.name)
}

func (l lease) Write(ctx context.Context, next model.Lease) error {
	return l.WriteLease(ctx, l.config, l.name, next)
}
