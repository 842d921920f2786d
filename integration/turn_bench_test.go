package integration

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
)

// BenchmarkTurnDrainedWaves times a cluster of 100 workers from its first deletion until the last new worker is Ready.
// A pod takes 2 s to start, far less than Trino does, which understates the gain.
func BenchmarkTurnDrainedWaves(b *testing.B) {
	const workers, target = 100, 20
	restart := func(settings site.Settings) time.Duration {
		s := site.New(harness.New(b), site.Options{})
		s.Timeout = 20 * time.Minute
		s.CreateServing(append(fleet.Cluster("a", workers), fleet.Cluster("b", 1)...)...)
		s.Change("a-worker", fleet.Image(fleet.NewImage), fleet.Delays(2*time.Second, 200*time.Millisecond))
		s.Change("a-coordinator", fleet.Image(fleet.NewImage))
		d := s.StartDaemon(s.Config(settings))
		defer d.Stop()
		s.WaitDone()
		s.WantEachRestartedOnce(workers + 1)

		var took time.Duration
		deletions := s.History().Deletions
		for _, deletion := range deletions {
			if deletion.Role == fleet.Worker {
				took = max(took, deletion.Back.Sub(deletions[0].At))
			}
		}
		return took
	}
	for b.Loop() {
		inOneWave, oneByOne := restart(site.Settings{Trino: "drainedMaxUnavailable: 100%"}), restart(site.Settings{})
		gain := oneByOne.Seconds() / inOneWave.Seconds()
		b.ReportMetric(oneByOne.Seconds(), "s-one-by-one")
		b.ReportMetric(inOneWave.Seconds(), "s-one-wave")
		b.ReportMetric(gain, "times-sooner")
		if gain < target {
			b.Errorf("one wave took %s and one by one %s: %.1f times sooner, want %d", inOneWave, oneByOne, gain, target)
		}
	}
}

// BenchmarkTurnTimeOut measures what the daemon adds to the time that a cluster is out of the gateway, which is all
// but idleFor, its pods' restarts and its coordinator's counting of the workers. The target is 1 s.
func BenchmarkTurnTimeOut(b *testing.B) {
	// A coordinator counts from its start, so only what that takes beyond getting Ready is extra.
	const idleFor, starting, counting = 2 * time.Second, time.Second, 500 * time.Millisecond
	clusters := []string{"a", "b", "c"}
	s := site.New(harness.New(b), site.Options{CountDelay: starting + counting})
	s.CreateServing(fleet.Clusters(clusters, 2, fleet.Delays(starting, starting))...)
	var switched sync.Map
	s.Gateway.SetFault(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		switched.Store(strings.TrimPrefix(r.URL.Path, "/gateway/backend/"), time.Now())
		api.ServeHTTP(w, r)
	})
	at := func(call string) time.Time { found, _ := switched.Load(call); return found.(time.Time) }
	s.StartDaemon(s.Config(site.Settings{IdleFor: idleFor}))
	var worst time.Duration
	for b.Loop() {
		s.ResetHistory()
		s.ChangeAll(fleet.Image("trino:" + strconv.FormatInt(time.Now().Unix(), 10)))
		s.WaitDone()
		for _, cluster := range clusters {
			left, back := at("deactivate/"+cluster), at("activate/"+cluster)
			added := back.Sub(left) - idleFor - counting
			for _, deletion := range s.History().Deletions {
				if deletion.Cluster == cluster {
					added -= deletion.Back.Sub(deletion.At)
				}
			}
			b.Logf("%s: back after %s, of which the daemon added %s", cluster, back.Sub(left).Round(time.Millisecond), added.Round(time.Millisecond))
			worst = max(worst, added)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(worst.Seconds(), "s-added")
}
