package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// drawCopied is a court whose standbys are up as soon as the ledger has them. Its faults and findings call them "standby".
func drawCopied(t *testing.T, fleet string) *court {
	c := drawCourt(t, fleet).undoes().rehearses()
	c.Config.Defaults.Trino.Standby.Implied = false
	c.adds = func(snap *model.Snapshot) {
		snap.Standbys.Possible = true
		for _, sb := range snap.Ledger.Standbys {
			if sb.Step == model.StandbyLeaves {
				continue
			}
			if backend := (model.Backend{Name: sb.BackendFor("a"), RoutingGroup: "adhoc", Active: true, Routed: true}); sb.Step == model.StandbyServes && !slices.Contains(c.backends, backend) {
				c.backends = append(c.backends, backend)
			}
			for _, set := range snap.Cluster(sb.Cluster).Sets {
				name := sb.PodName(set.Name, 0)
				pod := &model.Pod{Name: name, UID: name, IP: "127.2.0.1", Ready: c.faults["standby "+string(set.Role)] == "", Since: sb.Since.Add(-time.Hour), Shared: &model.Shared{}}
				snap.Standbys.Pods = append(snap.Standbys.Pods, &model.StandbyPod{Pod: pod, ID: sb.ID, Cluster: sb.Cluster, Use: sb.Use, Role: set.Role})
				report := model.Report{
					Started: answer(c.site, "", true), Queries: answer(c.site, "", model.Queries{}), Probe: answer(c.site, "standby probe", struct{}{}),
					Workers: answer(c.site, "", []model.Node{{Host: pod.IP, Active: true}}),
				}
				for _, topic := range []model.Topic{model.TopicRehearsal, model.TopicCatalogs} {
					report.Findings = model.With(report.Findings, topic, answer(c.site, "", c.found[fmt.Sprint("standby ", topic)]))
				}
				snap.Readings.Coordinators[pod.UID] = report
			}
		}
	}
	return c
}

func TestAReleaseThatFailsOnItsStandbyRestartsNoPod(t *testing.T) {
	for says, spoil := range map[string]func(*court){
		"the probe fails": func(c *court) { c.faults["standby probe"] = "no catalog" },
		"a query is no longer valid": func(c *court) {
			c.found["standby rehearsal"] = model.Finding{Outcome: model.Failed, Note: "a query is no longer valid"}
		},
		"lacks these catalogs: sales": func(c *court) { c.found["a catalogs"] = model.Finding{Catalogs: []string{"sales"}} },
	} {
		t.Run(says, func(t *testing.T) {
			c := drawCopied(t, "a:o/o b:o/o")
			spoil(c)
			for range 3 {
				c.restarts("")
				c.pass(time.Minute)
			}
			if c.told(""); !strings.Contains(c.plan.Reason.String(), says) {
				t.Errorf("the reason is %s", c.plan.Reason)
			}
		})
	}
}

func TestAProbeThatFailsOnTheClusterTooRefusesNothing(t *testing.T) {
	c := drawCopied(t, "a:o/o b:o/o")
	c.faults["standby probe"], c.faults["a probe"] = "the metastore is down", "the metastore is down"
	c.restarts("")
	c.pass(time.Minute)
	c.next()
	if c.warns(model.CodeNoStandby, "and on the cluster too"); len(c.plan.Ledger.Refusals) > 0 {
		t.Errorf("the release is refused: %+v", c.plan.Ledger.Refusals)
	}
}

func TestAClusterGoesBackWhenItsStandInLosesItsWorkers(t *testing.T) {
	c := drawCopied(t, "a:o/o")
	c.queries["a"] = model.Queries{Unfinished: 1}
	c.waits(model.CodeBusy, "cluster a")
	c.told("a false")

	c.faults["standby worker"] = "unready"
	c.restarts("")
	c.told("a false, a true")
}

// drawSplit is a lone cluster whose users have come back in mid-turn, after these workers got a version that its coordinator turns away.
func drawSplit(t *testing.T, fleet, worker string) *court {
	c := drawCourt(t, fleet).undoes()
	c.Config.Defaults.Trino.Gateway = nil
	c.restarts(worker)
	c.Put(worker, 'N')
	c.uncounted[worker], c.queries["a"] = true, model.Queries{Unfinished: 2, Waiting: 1}
	c.adds = func(snap *model.Snapshot) {
		for i, node := range snap.Readings.Coordinators[c.Pod("a-coordinator-0").UID].Workers.Value {
			snap.Readings.Coordinators[c.Pod("a-coordinator-0").UID].Workers.Value[i].Version = fmt.Sprint(node.Active)
		}
	}
	c.restarts("")
	return c
}

func TestOnlyQueriesThatAllWaitForWorkersKeepNoCoordinator(t *testing.T) {
	c := drawSplit(t, "a:o/o", "a-worker-0")
	for range 3 {
		c.pass(time.Minute)
		c.restarts("")
	}
	c.queries["a"] = model.Queries{Unfinished: 2, Waiting: 2}
	c.next()
	c.pass(2 * time.Minute)
	c.restarts("a-coordinator-0")
}

func TestAClusterThatStaysBusyOnTwoVersionsGoesBackToOne(t *testing.T) {
	c := drawSplit(t, "a:o/oo", "a-worker-1")
	c.pass(c.Config.Defaults.ProgressDeadline)
	c.restarts("a-worker-1")
}
