package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
)

// adoptionPause keeps a busy fleet's changes from making the adopter scan all the time.
const adoptionPause = 200 * time.Millisecond

// AdopterOptions is what an Adopter needs.
type AdopterOptions struct {
	World World
	Sets  func() []*model.SetObject
	// Adopt fails with model.ErrConflict unless the set is still as given.
	Adopt    func(ctx context.Context, set *model.SetObject, group string) error
	Interval time.Duration
	Logger   log.Logger
	Events   Events
}

// Adopter brings the sets that adopt: matches into their groups.
type Adopter struct {
	opts AdopterOptions
	wake signal
	// known is by UID, so that a set that is made again starts afresh.
	known map[string]*adoptee
}

type adoptee struct {
	adopt.History
	// said is the last thing told, which is not told again.
	said string
}

func (a *adoptee) isNews(text string) bool {
	was := a.said
	a.said = text
	return text != was
}

// NewAdopter returns an Adopter that does nothing until it runs.
func NewAdopter(opts AdopterOptions) *Adopter { return &Adopter{opts: opts, wake: make(signal, 1)} }

// Wake brings the next look at the sets forward, whichever group changed.
func (a *Adopter) Wake(string) { a.wake.send() }

// Run runs until ctx ends. It may be called again afterwards.
func (a *Adopter) Run(ctx context.Context) {
	for ctx.Err() == nil {
		a.pass(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(a.opts.Interval):
		case <-a.wake:
			time.Sleep(adoptionPause)
		}
	}
}

func (a *Adopter) pass(ctx context.Context) {
	cfg, matched := a.opts.World.Config(), map[string]*adoptee{}
	for _, set := range a.opts.Sets() {
		group := adopt.GroupOf(cfg, set.Kind(), set.Labels, set.Annotations)
		if group == "" {
			continue
		}
		if matched[set.UID] = a.known[set.UID]; matched[set.UID] == nil {
			matched[set.UID] = &adoptee{}
		}
		a.tend(ctx, set, group, matched[set.UID])
	}
	a.known = matched
}

func (a *Adopter) tend(ctx context.Context, set *model.SetObject, group string, state *adoptee) {
	logger := log.With(a.opts.Logger, "group", group, "set", set.Name)
	write, warning := state.Next(set, time.Now())
	switch {
	case !write:
	case a.opts.World.DryRun:
		if action := fmt.Sprintf("would adopt %s into group %s", set.Key, group); state.isNews(action) {
			_ = level.Info(logger).Log("msg", "dry run", "action", action)
		}
	default:
		switch err := a.opts.Adopt(ctx, set, group); {
		case err == nil:
			state.Wrote(set, time.Now())
			_ = level.Info(logger).Log("msg", "adopted set")
			how := "it is OnDelete"
			if set.Kind() == model.KindDeployment {
				how = "it has the group's label"
			}
			a.opts.Events.Normal(set.Object(), "Adopted", fmt.Sprintf("adopted %s into group %s: %s, and no pod was restarted", set.Name, group, how))
		case errors.Is(err, model.ErrConflict):
			a.wake.send()
		case ctx.Err() == nil:
			// A webhook that cannot be reached shows as an internal error.
			if lasts := state.Failed(time.Now()); lasts || !apierrors.IsInternalError(err) {
				warning = model.Because(model.CodeAdoptionFailed, "%s cannot be adopted: %v", set.Name, err)
			}
		}
	}
	if !warning.None() && state.isNews(warning.Text) {
		_ = level.Warn(logger).Log("msg", "warning", "code", warning.Code, "reason", warning)
		a.opts.Events.Warning(set.Object(), EventReason(warning.Code), warning.Text)
	}
}
