package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestACheckThatCannotRunHoldsOnlyIfSomebodyAskedForIt(t *testing.T) {
	for _, check := range []string{"rehearsal", "canary"} {
		for _, implied := range []bool{false, true} {
			c := drawCourt(t, "a:o/o b:o/o").rehearses().canaries()
			c.Config.Defaults.Trino.Rehearse.Implied, c.Config.Defaults.Trino.Canary.Implied = implied, implied
			c.found["a "+check] = model.Finding{Outcome: model.Unable, Note: "it lacks something"}
			c.finish("a0, aC")
			c.pass(10 * time.Minute)
			if !implied {
				c.waits(model.CodeCheckUnable, "the "+check+" of cluster a cannot judge its release: it lacks something")
				c.pass(time.Hour)
				c.restarts("")
				clear(c.found)
				c.next()
				c.pass(10 * time.Minute)
				c.next()
				c.finds("a", model.VerdictGood)
				continue
			}
			c.finish("b0, bC")
			other := map[string]string{"rehearsal": "canary", "canary": "rehearsal"}[check]
			if got, want := c.verdict("a").Summary(), "unchecked by "+check+" (it lacks something); passed start, probe, "+other; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestACanaryEndsAtOnceWithoutUsersAndGoesOnInDoubt(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").canaries()
	c.found["a canary"] = model.Finding{Outcome: model.Unable, Moot: true, Note: "no user"}
	c.found["b canary"] = model.Finding{Outcome: model.Pending, Note: "9 of 10 queries are slow"}
	c.finish("a0, aC, b0, bC")
	c.pass(10 * time.Minute)
	c.waits(model.CodeCanary, "a little longer, since 9 of 10 queries are slow")
	clear(c.found)
	c.waits("", "")
}

func TestAMetricThatDoesNotExistHoldsTheCanary(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").canaries()
	c.Config.Defaults.Trino.Canary.PromQL = &config.PromQL{}
	c.found["a promql"] = model.Finding{Outcome: model.Unable, Note: "no metric upp"}
	c.finish("a0, aC")
	c.pass(10 * time.Minute)
	c.waits(model.CodeCheckUnable, "no metric upp")
}

// crash has a pod's container end and start again.
func (r *run) crash(name string) {
	r.t.Helper()
	r.pass(12 * time.Second)
	pod := r.Pod(name)
	pod.Restarts, pod.Crashed, pod.Ready = pod.Restarts+1, r.Now, false
	r.next()
	pod.Ready = true
	r.next()
}

func TestAReleaseWhosePodsKeepCrashingIsRefused(t *testing.T) {
	c := drawCourt(t, "a:o/ooo b:o/ooo").canaries()
	c.finish("a2, a1, a0, aC")
	c.crash("a-worker-0")
	c.crash("a-worker-1")
	c.crash("a-coordinator-0")
	c.finds("a", model.VerdictCanary)

	t.Log("a user's query may bring down any coordinator")
	c.crash("b-coordinator-0")
	c.crash("a-coordinator-0")
	c.finds("a", model.VerdictCanary)
	c.crash("a-coordinator-0")
	c.crash("a-coordinator-0")
	c.waits(model.CodeBadRelease, "the pods of a-coordinator have crashed 4 times")
	c.told("a false, a true, a false")
}

func TestCrashesBeforeAPodIsUpAreNotCounted(t *testing.T) {
	c := drawCourt(t, "a:o/N b:N/N").canaries()
	c.restarts("a-coordinator-0")
	c.Put("a-coordinator-0", 'N')
	c.Pod("a-coordinator-0").Restarts = 5
	c.waits(model.CodeCanary, "until")
	c.pass(10 * time.Minute)
	c.waits("", "")
}

func TestAClusterAtRestThatFailsItsProbeIsShownAndLeftAlone(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.waits("", "")
	if q, _ := c.asks(model.TopicProbe, "a-coordinator-0"); q.Every != 2*time.Minute {
		t.Errorf("the probe runs every %s", q.Every)
	}
	c.faults["a probe"] = "password authentication failed"
	c.waits("", "")
	for range 3 {
		c.pass(time.Hour)
		c.waits(model.CodeProbeFailed, "password authentication failed")
	}
	clear(c.faults)
	c.waits("", "")
	c.told("")
}

func TestTextsGoOnlyToPeersThatServeTheSameUsers(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*court)
		peers  int
	}{
		"one routing group": {func(*court) {}, 2},
		"another one":       {func(c *court) { c.backend("c").RoutingGroup = "finance" }, 1},
		"a peer in two": {func(c *court) {
			c.backends = append(c.backends, model.Backend{Name: "c2", RoutingGroup: "finance", Active: true, Routed: true})
			c.annotate("c-coordinator", model.AnnotationBackend, "c,c2")
		}, 1},
		"trino-lb, which does not tell": {func(c *court) {
			for i := range c.backends {
				c.backends[i].RoutingGroup = ""
			}
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := drawCourt(t, "a:o/o b:N/N c:N/N").rehearses()
			tc.change(c)
			c.switched = func(change model.Switch) { c.backend(change.Backend).Active = change.Active }
			c.faults["a rehearsal"] = "not yet"
			c.finish("a0, aC")
			if q, asked := c.asks(model.TopicRehearsal, "a-coordinator-0"); !asked || len(q.Exam.Peers) != tc.peers {
				t.Errorf("the rehearsal has %+v, want %d peers", q.Exam, tc.peers)
			}
		})
	}
}
