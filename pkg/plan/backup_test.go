package plan_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/ledger/backup"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// lease keeps a drawn fleet's backup. Each plan is that of a new leader, which knows only what is stored.
type lease struct {
	model.BackupRecord
	err    error
	writes int
}

func (l *lease) ReadBackup(context.Context, string) (model.BackupRecord, error) {
	return l.BackupRecord, l.err
}

func (l *lease) UpdateBackup(_ context.Context, _ string, change func(model.BackupRecord) model.BackupRecord) error {
	next := change(l.BackupRecord)
	if next.Releases != l.Releases {
		l.writes++
	}
	l.BackupRecord = next
	return nil
}

func (r *run) backsUp() *lease {
	l, read := &lease{}, r.readings
	r.readings = func() model.Readings {
		keeper, snap := backup.New(l, picture.Group, r.Clock), r.Snapshot()
		snap.Readings = read()
		if keeper.Fill(r.t.Context(), snap); r.plan != nil {
			keeper.Keep(r.t.Context(), r.plan.OffBackends, &r.plan.Ledger)
			keeper.Fill(r.t.Context(), snap)
		}
		return snap.Readings
	}
	return l
}

// losses are the ways to lose a ledger, given one from before the release.
var losses = map[string]func(r *run, earlier model.Record){
	"deleted":                  func(r *run, _ model.Record) { r.Record = model.Record{} },
	"replaced by an older one": func(r *run, earlier model.Record) { r.Record = earlier },
	"without its releases":     func(r *run, _ model.Record) { r.Record.Releases = "" },
}

// atRest is a court of three clusters that the daemon has seen, with the ledger as it is then.
func atRest(t *testing.T) (*court, *lease, model.Record) {
	c := drawCourt(t, "a:N/N b:N/N c:N/N")
	c.Mount("catalogs", "a-worker", "b-worker", "c-worker")
	l := c.backsUp()
	c.waits("", "")
	c.pass(time.Minute)
	return c, l, c.Record
}

func TestALostLedgerLeavesABadReleaseRefused(t *testing.T) {
	for how, lose := range losses {
		for what, release := range map[string]func(*court){
			"an image":    func(c *court) { c.sync("bad", "a", "b", "c"); c.failsProbe("a0, aC") },
			"a ConfigMap": func(c *court) { c.editCatalogs("bad"); c.failsProbe("a0") },
		} {
			t.Run(what+", and it is "+how, func(t *testing.T) {
				c, _, earlier := atRest(t)
				release(c)
				lose(c.run, earlier)
				c.leaderChanges()
				c.idles(10 * time.Minute)
				c.waits(model.CodeBadRelease, "no catalog")
				c.clusterWaits("b", model.CodeHeld, "cluster a")
				c.clusterWaits("c", model.CodeHeld, "cluster a")
				c.told("a false")

				c.rule("a", model.OrderAccept)
				clear(c.faults)
				if c.next() != "b-worker-0" {
					t.Errorf("the release does not go on once it is promoted: %s", c.plan.Reason)
				}
			})
		}
	}
}

func TestALostLedgerLeavesAnUndoneReleaseUndone(t *testing.T) {
	for how, lose := range losses {
		t.Run(how, func(t *testing.T) {
			c := drawCourt(t, "a:o/o b:o/oo").rehearses().undoes()
			c.backsUp()
			c.refuses().goesBack()
			lose(c.run, model.Record{ResourceVersion: "1", Data: `{"version":1}`})
			c.idles(10 * time.Minute)
			c.waits(model.CodeUndone, "query 1 fails")
			c.clusterWaits("b", model.CodeHeld, "cluster a")
		})
	}
}

func TestALedgerLostInMidCheckDoesNotPassTheRelease(t *testing.T) {
	c, _, _ := atRest(t)
	c.sync("bad", "a", "b", "c")
	c.faults["a probe"] = "no catalog"
	c.finish("a0, aC")
	c.Record = model.Record{}
	c.idles(2 * time.Minute)
	c.waits(model.CodeBadRelease, "no catalog")
	c.told("a false")
}

func TestARestoredRefusalHoldsWhatAClusterIsFirstSeenWith(t *testing.T) {
	c, _, _ := atRest(t)
	c.sync("bad", "a")
	c.failsProbe("a0, aC")
	c.Record = model.Record{}
	c.sync("another", "b")
	c.restarts("")
	c.clusterWaits("b", model.CodeHeld, "had a change waiting")

	// What comes later is held only if it has the same change.
	c.sync("later", "c")
	c.finish("c0, cC")
}

func TestAnOlderLedgerSendsNoClusterBackToAnOlderRelease(t *testing.T) {
	c, l, earlier := atRest(t)
	c.undoes()
	c.sync("good", "a", "b", "c")
	c.finish("a0, aC, b0, bC, c0, cC")
	if l.writes > 9 {
		t.Errorf("the backup was written %d times, want it at most for each set and each end", l.writes)
	}
	c.Record = earlier
	c.idles(time.Minute)
	c.waits("", "")
	if good := c.verdict("b").Good.Sets["b-worker"].Revision; good != "good" {
		t.Errorf("the good revision of b-worker is %q", good)
	}
}

func TestNoClusterIsSeenForTheFirstTimeBeforeTheBackupIsRead(t *testing.T) {
	c := drawCourt(t, "a:o/o b:N/N")
	l := c.backsUp()
	l.err = errors.New("forbidden")
	c.waits(model.CodeRequestFailed, "forbidden")
	if c.told(""); c.Record.Data != "" {
		t.Errorf("stored %s", c.Record.Data)
	}
	l.err = nil
	c.finish("a0, aC")
}

func TestAParkedTurnOutlivesItsLedgerUnlessItIsForgotten(t *testing.T) {
	for want, end := range map[string]func(*site){
		"a false, a true": func(s *site) { s.Record = model.Record{} },
		"a false":         func(s *site) { forgotten := s.plan.Ledger.Clone(); forgotten.Turns = nil; s.Store(forgotten) },
	} {
		s := drawSite(t, "a:L/N b:N/N")
		s.backsUp()
		s.restarts("")
		trino := s.Config.Defaults.Trino
		s.Config.Defaults.Trino = nil
		s.Put("a-coordinator-0", 'N')
		s.waits(model.CodeLeftOut, "cluster a")
		end(s)
		s.restarts("")
		s.Config.Defaults.Trino = trino
		s.restarts("")
		s.told(want)
	}
}
