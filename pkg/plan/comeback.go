package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// This file checks each restart of a coordinator, whatever its cause: the user's hook must pass, and its catalogs must
// come back. One that was made with CREATE CATALOG may have lived in its memory alone.

const (
	// How often the catalogs are listed: at rest, and while they are awaited.
	catalogsEvery, lostEvery = 5 * time.Minute, 5 * time.Second
	// hookRetry is for a hook that has refused a restart, which leaves nothing to undo.
	hookRetry = time.Minute
	// catalogBytes bounds the names that a group's clusters at rest add to its ledger, and those of one in its turn.
	catalogBytes = 64 << 10
)

// trackComeback notes a coordinator's catalogs, or compares those of one that has restarted with its predecessor's.
func (p *planner) trackComeback(c *Cluster) {
	record, t := &c.course.Comeback, p.ledger.Turn(c.Key)
	if !p.snap.Contacts(c.Cluster) {
		*record = model.Comeback{}
		return
	}
	run := p.trino.Run(c.Cluster)
	restarted := record.Coordinator != "" && record.Coordinator != run
	if restarted && !c.workerless() {
		c.comeback = lost(c).Or(model.Because(model.CodeVerifying, "checking the restart of the coordinator of cluster %s", c.Name))
	}
	if run == "" || t != nil && t.Restarted && (t.Step == model.StepDrain || t.Step == model.StepRestart) {
		return
	}
	since := p.timers.Since(timer.CoordinatorUp.Of(run))
	if !restarted {
		p.noteCatalogs(c, run, since)
		return
	}
	hooked := p.hook(c, since)
	back := p.trino.Staffed(c.Cluster) && p.findCatalogs(c, since)
	switch {
	case hooked.Outcome == model.Failed:
		c.comeback = model.Because(model.CodeHookFailed, "the restart of cluster %s is not accepted: %s", c.Name, hooked.Why)
	case hooked.Outcome != model.Passed:
		c.comeback = hooked.Waiting.Or(c.comeback)
	// A lagging cache shows the predecessor, and would have the two take turns.
	case back && p.listed(c):
		record.Coordinator, c.comeback = run, model.Reason{}
	default:
		c.comeback = lost(c).Or(c.comeback)
	}
}

// coordinatorIsGood is false while a cluster's catalogs may be those of a release that is yet to be judged.
func (c *Cluster) coordinatorIsGood() bool {
	return !c.hasPod(func(s *Set, pod *model.Pod) bool { return s.Role == model.Coordinator && unproven(s, pod) })
}

func (p *planner) askCatalogs(c *Cluster, search bool, every time.Duration, since time.Time) model.Reading[model.Finding] {
	exam := model.Exam{Cluster: c.Key, Catalogs: c.course.Comeback.Catalogs, Search: search}
	return p.trino.Examine(c.Cluster, model.TopicCatalogs, exam, every, since)
}

// noteCatalogs keeps the record up with a coordinator that has not restarted.
func (p *planner) noteCatalogs(c *Cluster, run string, since time.Time) {
	record, t := &c.course.Comeback, p.ledger.Turn(c.Key)
	room, search := catalogBytes/len(p.Clusters), t != nil && !t.Restarted && t.Step == model.StepRestart
	if search {
		since = p.timers.Since(lastList(t))
	}
	if t != nil {
		room = catalogBytes
	}
	if p.trino.HadWorkers(c.Cluster) && c.coordinatorIsGood() {
		found := p.askCatalogs(c, search, catalogsEvery, since)
		names := found.Value.Catalogs
		// Each hidden one costs a query whenever it is looked for.
		if t != nil {
			names = slices.Concat(names, found.Value.Hidden)
		}
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { room -= len(name) + len(`"",`); return room < 0 })
		// A lagging cache may hide the restart in which a catalog has gone.
		if found.Good() && !found.At.Before(record.Listed) && !slices.Equal(names, record.Catalogs) && (len(release.Without(record.Catalogs, names)) == 0 || p.listed(c)) {
			record.Catalogs, record.Listed = names, found.At
		}
	}
	if record.Coordinator = run; len(record.Catalogs) == 0 && p.snap.RulesOf(c.Key).Trino.Hook == nil {
		*record = model.Comeback{}
	}
}

func lastList(t *model.Turn) timer.Key {
	return timer.LastList.Of(t.Cluster.String(), t.Since.UTC().String())
}

// awaitsLastList holds a turn's first restart until its coordinator has said which catalogs it has, now that it is
// idle. One that cannot say is restarted all the same.
func (p *planner) awaitsLastList(c *Cluster, t *model.Turn) model.Reason {
	if t.Restarted || t.Step != model.StepRestart || !c.comeback.None() || !p.trino.Serves(c.Cluster) || !c.coordinatorIsGood() {
		return model.Reason{}
	}
	// The list needs a worker, and a new leader has seen none yet.
	if unlisted := p.trino.Unlisted(c.Cluster); unlisted.Code == model.CodeTurn {
		return unlisted
	}
	//guard:catalogs-are-listed-last
	if p.trino.HadWorkers(c.Cluster) && p.askCatalogs(c, true, catalogsEvery, p.timers.Since(lastList(t))).At.IsZero() {
		return model.Because(model.CodeTurn, "listing the catalogs of cluster %s", c.Name)
	}
	return model.Reason{}
}

// findCatalogs notes which catalogs a coordinator lacks since its restart, and reports that it is known to lack none.
func (p *planner) findCatalogs(c *Cluster, since time.Time) bool {
	record := &c.course.Comeback
	if len(record.Catalogs) == 0 {
		record.Lost = nil
		return true
	}
	found := p.askCatalogs(c, false, lostEvery, since)
	if found.Err != "" {
		c.comeback = model.Because(model.CodeTrinoUnknown, "cannot list the catalogs of cluster %s: %s", c.Name, found.Err)
	}
	if !found.Good() || found.At.Before(record.Listed) {
		return false
	}
	missing := c.missing(found.Value)
	// Whether users miss a catalog that a release may have meant to remove is for the rehearsal to say.
	if !c.coordinatorIsGood() && (c.course.Waived() || slices.ContainsFunc(c.attempt().Wanted.Changes, release.Configures)) {
		missing = nil
	}
	if !slices.Equal(missing, record.Lost) {
		record.Lost, record.Listed = missing, found.At
	}
	return len(record.Lost) == 0
}

func (c *Cluster) missing(found model.Finding) []string {
	return release.Without(c.course.Comeback.Catalogs, slices.Concat(found.Catalogs, found.Hidden))
}

// reportCatalogs is for a release whose coordinator has come back.
func (p *planner) reportCatalogs(c *Cluster, report *model.CheckReport) {
	if len(c.course.Comeback.Catalogs) == 0 || c.coordinatorIsGood() {
		return
	}
	note, found := "", p.askCatalogs(c, false, catalogsEvery, time.Time{})
	if gone := c.missing(found.Value); found.Good() && len(gone) > 0 {
		note = brief("the release has removed " + strings.Join(gone, ", "))
	}
	report.Record(model.CheckCatalogs, model.Passed, note)
}

func lost(c *Cluster) model.Reason {
	if len(c.course.Comeback.Lost) == 0 {
		return model.Reason{}
	}
	return model.Because(model.CodeCatalogLost, "the coordinator of cluster %s has restarted without these catalogs: %s", c.Name, brief(strings.Join(c.course.Comeback.Lost, ", ")))
}

// lacksCatalogs reports a cluster whose users are better off on another.
func (p *planner) lacksCatalogs(c *Cluster) bool {
	return !lost(c).None() && slices.ContainsFunc(p.Clusters, func(other *Cluster) bool { return p.snap.Contacts(other.Cluster) && lost(other).None() })
}

// hook has the user's own check called once at or after since. Its result is the zero one until the cluster can run queries.
func (p *planner) hook(c *Cluster, since time.Time) release.Result {
	if p.snap.RulesOf(c.Key).Trino.Hook == nil || c.course.Waived() && !c.is(model.StateGood) {
		return release.Result{Outcome: model.Passed}
	}
	if !p.trino.Staffed(c.Cluster) {
		return release.Result{}
	}
	found := p.callHook(c.Cluster, p.exam(c), since)
	c.hooked = found.Waiting.Or(c.hooked)
	return found
}

func (p *planner) callHook(c *model.Cluster, exam model.Exam, since time.Time) release.Result {
	switch found := p.trino.Examine(c, model.TopicHook, exam, 0, since); {
	case found.Err != "":
		return release.Result{Outcome: model.Unable, Waiting: model.Because(model.CodeHookFailed, "the hook gives no verdict on cluster %s: %s", c.Name, found.Err)}
	case found.At.IsZero():
		return pending(model.Because(model.CodeJudging, "waiting for the hook's verdict on cluster %s", c.Name))
	//guard:hook-refuses
	case found.Value.Outcome == model.Failed:
		p.trino.Examine(c, model.TopicHook, exam, hookRetry, since)
		return failed(model.CheckHook, found.Value.Note)
	}
	passed := release.Result{Outcome: model.Passed}
	passed.Report.Record(model.CheckHook, model.Passed, "")
	return passed
}
