//go:build linux

package scale

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
)

var idleTime = flag.Duration("idle", time.Minute, "how long the idle daemon is watched")

const clockTicks = 100 // A second, in /proc.

// figures has values by their unit.
type figures map[string]float64

// measure runs one part, with its own report of failures.
func measure(b *testing.B, env *harness.Env, name string, part func(env *harness.Env) figures) {
	b.Run(name, func(b *testing.B) {
		own := *env
		own.T = b
		for b.Loop() {
			for unit, value := range part(&own) {
				b.ReportMetric(value, unit)
			}
		}
		b.ReportMetric(0, "ns/op")
	})
}

// idle watches a daemon that has nothing to do. A peak depends on when the collector happens to run, so the highest of
// several starts counts. A nil api is the control plane itself.
func idle(env *harness.Env, api *rest.Config, starts int) figures {
	var peaks []float64
	for range starts - 1 {
		d := settled(env, api)
		peaks = append(peaks, peakMiB(env, d))
		d.Stop()
	}
	d := settled(env, api)
	defer d.Stop()
	requests, cpu := len(env.Requests()), cpuTime(env, d)
	time.Sleep(*idleTime)
	peaks = append(peaks, peakMiB(env, d))
	env.T.Logf("peaks in MiB: %.1f", peaks)
	return figures{
		"%core":    100 * float64(cpuTime(env, d)-cpu) / float64(*idleTime),
		"peak-MiB": slices.Max(peaks),
		"writes":   count(env.Requests()[requests:], func(r controlplane.Request) bool { return r.Writes() && r.Resource != "leases" }),
	}
}

// settled starts a daemon, and gives it time to take the lease, see its sets settle and publish their status.
func settled(env *harness.Env, api *rest.Config) *harness.Daemon {
	d := env.NewDaemon(daemon.Options{API: api})
	d.Run()
	time.Sleep(15 * time.Second)
	if warnings := d.Lines("level=error"); len(warnings) > 0 {
		env.T.Fatalf("the daemon is not idle: %s", warnings[0])
	}
	return d
}

func count(requests []controlplane.Request, counts func(controlplane.Request) bool) (n float64) {
	for _, request := range requests {
		if counts(request) {
			n++
		}
	}
	return n
}

func proc(env *harness.Env, d *harness.Daemon, file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", d.PID(), file))
	env.Must(err)
	return string(text)
}

// peakMiB is the most resident memory since the start of the process, its mapped binary included.
func peakMiB(env *harness.Env, d *harness.Daemon) float64 {
	kib, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(proc(env, d, "status"))[1], 64)
	env.Must(err)
	return kib / 1024
}

func cpuTime(env *harness.Env, d *harness.Daemon) time.Duration {
	ticks := 0
	for _, field := range strings.Fields(proc(env, d, "stat"))[13:15] { // utime and stime
		n, err := strconv.Atoi(field)
		env.Must(err)
		ticks += n
	}
	return time.Duration(ticks) * time.Second / clockTicks
}
