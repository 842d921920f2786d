//go:build realtrino

package realtrino

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/clients"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinatorcontract"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
	"github.com/trino-rollout/trino-rollout/pkg/trino/exam"
)

// coordinator is that of a, as the daemon reaches it.
func (s *scene) coordinator() trino.Coordinator {
	parsed, err := config.Parse([]byte(s.site.LocalConfig()))
	s.Must(err)
	return trino.Coordinator{
		Config: parsed.Defaults.Trino, IP: s.Pod(aCoordinator + "-0").Status.PodIP,
		DNSName: aCoordinator + "-0." + aCoordinator + "." + s.Namespace + ".svc",
	}
}

func TestARealCoordinatorKeepsTheContract(t *testing.T) {
	s := newScene(t, realtrino.Options{
		Clusters: []realtrino.Cluster{{Name: "a", StatefulSets: true}}, Secure: true,
		Values: []realtrino.Values{realtrino.OwnWorker, "catalogs: {hidden: connector.name=tpch}"},
	})
	c := s.coordinator()
	coordinatorcontract.Run(t, coordinatorcontract.Subject{Coordinator: c, User: "analyst"})

	t.Log("the clients' statements with parameters are told apart, and rehearsed")
	for i, client := range s.site.Clients() {
		for _, column := range []string{"regionkey", "comment", "regionkey"} {
			sql := fmt.Sprintf("SELECT %s AS c%d FROM tpch.tiny.nation WHERE nationkey = ?", column, i)
			s.Must(realtrino.Do(s.Ctx, client, s.site.ClusterURL("a"), realtrino.Work{Rows: 1, Job: clients.Job{Statements: []string{sql}}}))
		}
	}
	var examiner exam.Examiner
	subject := exam.Subject{Exam: model.Exam{Before: model.Baseline{Sample: "first"}}, Settings: c.Config, Own: c}
	// Besides those four, there is the contract's own query, and Python's test of EXECUTE IMMEDIATE.
	for asOwner, want := range map[bool]string{false: "6 of 6 queries are still valid", true: "every validation is denied"} {
		c.Config.Rehearse.AsOwner = asOwner
		_, err := examiner.Answer(s.Ctx, model.TopicSample, subject)
		s.Must(err)
		if found, err := examiner.Answer(s.Ctx, model.TopicRehearsal, subject); !strings.HasPrefix(found.Note, want) {
			t.Errorf("with asOwner %t: got %+v, %v; want %q", asOwner, found, err, want)
		}
	}
}

// The quick tests trust a scripted coordinator. This holds pkg/trino against the real one, with the manual's rules.
func TestWhatARealCoordinatorSays(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: []realtrino.Cluster{{Name: "a", StatefulSets: true}}, Secure: true})
	c := s.coordinator()
	waitQueries := func(unfinished int, failure string) (queries model.Queries) {
		t.Helper()
		s.Eventually(func() (err error) {
			queries, _, err = c.Load(s.Ctx, time.Time{})
			if queries.Unfinished == unfinished && (failure == "") == (err == nil) && strings.Contains(fmt.Sprint(err), failure) {
				return nil
			}
			return fmt.Errorf("got %+v and %q, want %d unfinished and %q", queries, fmt.Sprint(err), unfinished, failure)
		})
		return queries
	}

	t.Log("with no worker")
	if workers, err := c.Workers(s.Ctx); err != nil || len(workers) > 0 {
		t.Fatalf("got workers %v, %v; want none", workers, err)
	}
	brief, cancel := context.WithTimeout(s.Ctx, 5*time.Second)
	defer cancel()
	if err := c.Probe(brief); fmt.Sprint(err) != "the query did not finish in time" {
		t.Fatalf("got %v from a probe that cannot run", err)
	}

	t.Log("with another user's query waiting for resources, which no gauge counts")
	waiting := make(chan error, 1)
	go func() { waiting <- s.site.WarmUp(s.Ctx) }()
	waitQueries(1, "")
	s.Must(s.site.LetDaemonView(s.Ctx, false))
	waitQueries(0, "lacks the right to view")

	t.Log("with a worker, and the hidden query over")
	s.Change(aWorker, fleet.Replicas(1))
	s.Must(<-waiting)
	s.Must(c.Probe(s.Ctx))
	waitQueries(0, "lacks the right to view")
	s.Must(s.site.LetDaemonView(s.Ctx, true))
	before := waitQueries(0, "")
	workers, err := c.Workers(s.Ctx)
	if err != nil || len(workers) != 1 || !workers[0].Active || workers[0].Host != s.Pod(aWorker+"-0").Status.PodIP {
		t.Fatalf("got workers %+v, %v; want the one pod, active", workers, err)
	}
	// The query that counts the tasks runs some itself.
	s.Eventually(func() error {
		tasks, err := c.Tasks(s.Ctx)
		if s.Must(err); tasks[model.Node{ID: workers[0].ID, Host: workers[0].Host}] == 0 {
			return fmt.Errorf("got the tasks %v, want some on the worker", tasks)
		}
		return nil
	})
	if after := waitQueries(0, ""); before.Latest == "" || after != before {
		t.Fatalf("the daemon's own query changed %+v to %+v", before, after)
	}
}
