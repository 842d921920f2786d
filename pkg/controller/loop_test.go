package controller_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
)

type passCounter struct{ atomic.Int64 }

func (c *passCounter) Passed(controller.Result) { c.Add(1) }
func (c *passCounter) Gone(string)              {}

func TestAStormOfChangesMakesTwentyPassesASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, passes := picture.Draw("a:N/NN"), &passCounter{}
		loop := controller.New(controller.Options{
			World:    controller.World{Config: func() *config.Config { return fleet.Config }, Observer: fleet.Observer(fleet), DryRun: true},
			Interval: time.Hour, Listeners: []controller.Listener{passes},
		})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go loop.Run(ctx)
		storm := func(changes int) int64 {
			synctest.Wait()
			before := passes.Load()
			for range changes {
				loop.Wake(picture.Group)
				time.Sleep(time.Millisecond)
			}
			return passes.Load() - before
		}
		if got := storm(30); got != 30 {
			t.Errorf("30 changes in a row made %d passes at once, want each its own", got)
		}
		storm(1000)
		if got := storm(10_000); got < 199 || got > 201 {
			t.Errorf("ten seconds of changes made %d passes, want 200", got)
		}
	})
}
