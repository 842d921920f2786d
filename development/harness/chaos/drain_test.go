//go:build chaos

package chaos

import (
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness"
)

// drainer runs one real kubectl drain at a time, beside everything else.
type drainer struct {
	env   *harness.Env
	asked *demands
	nodes []string

	running  sync.WaitGroup
	busy     atomic.Bool
	finished int // Read it only while not busy.
}

var evicting = regexp.MustCompile(`evicting pod \S+/(\S+)`)

// start does nothing while the last drain still runs.
func (d *drainer) start(node string) {
	if d.busy.Swap(true) {
		return
	}
	d.running.Go(func() {
		defer d.busy.Store(false)
		d.insist(func() error {
			d.asked.drainBegins()
			out, err := d.env.Kubectl("drain", node, "--timeout=1m")
			var pods []string
			for _, match := range evicting.FindAllStringSubmatch(out, -1) {
				pods = append(pods, match[1])
			}
			slices.Sort(pods)
			d.asked.drainEnds(slices.Compact(pods))
			return err
		})
		d.insist(func() error {
			_, err := d.env.Kubectl("uncordon", node)
			return err
		})
		d.finished++
	})
}

// insist repeats a command, as its user would: kubectl gives up when the webhook or the API server goes away.
func (d *drainer) insist(command func() error) {
	for command() != nil && d.env.Ctx.Err() == nil {
		time.Sleep(time.Second)
	}
}
