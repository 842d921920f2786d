package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// warningMemory is how long a warning must have been gone to be news again.
const warningMemory = time.Minute

// Events sends Kubernetes Events. The zero Object is the daemon itself.
type Events interface {
	Normal(object model.Object, reason, message string)
	Warning(object model.Object, reason, message string)
}

// Reporter makes one log line and one Event of each restart, each step of a turn, each new reason to wait and each new warning.
type Reporter struct {
	logger log.Logger
	events Events

	mu     sync.Mutex
	groups map[string]*told
}

// told is what has been said about a group.
type told struct {
	lines    map[string]bool
	warnings map[string]time.Time
	busy     bool
}

// NewReporter returns a Reporter that has said nothing yet.
func NewReporter(logger log.Logger, events Events) *Reporter {
	return &Reporter{logger: logger, events: events, groups: map[string]*told{}}
}

// Gone forgets a group.
func (r *Reporter) Gone(group string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.groups, group)
}

// Passed reports what is new in a pass. An idle pass is silent.
func (r *Reporter) Passed(result Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := result.Plan
	if r.groups[p.Snapshot.Group] == nil {
		r.groups[p.Snapshot.Group] = &told{warnings: map[string]time.Time{}}
	}
	n := news{Reporter: r, told: r.groups[p.Snapshot.Group], plan: p, logger: log.With(r.logger, "group", p.Snapshot.Group)}
	for _, write := range result.Standbys {
		n.info("msg", "standby step", "cluster", write.Standby.Cluster.Name, "action", write.Action, "done", write.Text)
		n.events.Normal(n.coordinatorOf(write.Standby.Cluster), "StandbyStep", "done: "+write.Text)
	}
	for _, restart := range result.Deleted {
		n.restart(restart)
	}
	for _, step := range result.Written {
		n.info("msg", "volume step", "cluster", step.Set.Cluster.Name, "set", step.Set.Name, "action", step.Action, "done", step)
		n.events.Normal(step.Set.Object(), "VolumeStep", "done: "+step.String())
	}
	for _, write := range result.Changed {
		n.info("msg", "set step", "cluster", write.Set.Cluster.Name, "set", write.Set.Name, "action", write.Action, "done", write.Text)
		n.events.Normal(write.Set.Object(), "SetStep", "done: "+write.Text)
	}
	if result.Acted {
		n.steps()
		n.verdicts()
	}
	if p.Snapshot.Unknown.Code == model.CodeStarting {
		return
	}
	n.warn(result.Err)
	if !result.Acted && result.Err == nil {
		n.reasons(result.DryRun)
	}
}

// news is one pass being reported.
type news struct {
	*Reporter
	*told
	plan   *plan.Plan
	logger log.Logger
}

func (n news) info(keyvals ...any) { _ = level.Info(n.logger).Log(keyvals...) }

func (n news) restart(restart model.Restart) {
	n.info("msg", "restarting pod", "cluster", restart.Set.Cluster.Name, "set", restart.Set.Name, "pod", restart.Pod.Name, "cause", restart.Cause)
	n.events.Normal(restart.Set.Object(), "Restarting", fmt.Sprintf("restarting pod %s (%s)", restart.Pod.Name, restart.Cause))
}

func (n news) steps() {
	say := func(key model.Key, step model.Step) {
		n.info("msg", "turn", "cluster", key.Name, "step", step)
		n.events.Normal(n.coordinatorOf(key), "Turn", fmt.Sprintf("turn of cluster %s: %s", key.Name, step))
	}
	before, after := &n.plan.Snapshot.Ledger, &n.plan.Ledger
	for _, turn := range before.Turns {
		if after.Turn(turn.Cluster) == nil {
			say(turn.Cluster, "done")
		}
	}
	for _, turn := range after.Turns {
		if old := before.Turn(turn.Cluster); old == nil || old.Step != turn.Step {
			say(turn.Cluster, turn.Step)
		}
	}
}

func (n news) warn(failure error) {
	now := n.plan.Snapshot.Now
	warnings := n.plan.Warnings
	if unknown := n.plan.Snapshot.Unknown; unknown.Code == model.CodeUnreadable || errors.Is(failure, model.ErrUnreachable) {
		failure = nil // The caches or the lease say so, once for all groups.
	} else if !unknown.None() {
		warnings, failure = append(slices.Clone(warnings), model.Warning{Reason: unknown}), nil
	}
	isNew := func(key string) bool {
		_, known := n.warnings[key]
		n.warnings[key] = now
		return !known
	}
	if failure != nil && isNew(failure.Error()) {
		_ = level.Error(n.logger).Log("msg", "retrying", "code", model.CodeRequestFailed, "err", failure)
		n.events.Warning(n.anySet(), EventReason(model.CodeRequestFailed), failure.Error())
	}
	for _, warning := range warnings {
		object, logger := n.anySet(), n.logger
		if warning.Set != nil {
			object, logger = warning.Set.Object(), log.With(logger, "cluster", warning.Set.Cluster.Name, "set", warning.Set.Name)
		}
		key := warning.Text
		if warning.Set != nil {
			key += warning.Set.String()
		}
		if isNew(key) {
			_ = level.Warn(logger).Log("msg", "warning", "code", warning.Code, "reason", warning.Reason)
			n.events.Warning(object, EventReason(warning.Code), warning.String())
			if warning.Code == model.CodeResizeRefused && warning.Set.Owner != nil {
				n.events.Warning(*warning.Set.Owner, EventReason(warning.Code), warning.String())
			}
		}
	}
	if n.plan.Snapshot.Unknown.None() {
		maps.DeleteFunc(n.warnings, func(_ string, seen time.Time) bool { return now.Sub(seen) > warningMemory })
	}
}

// coordinatorOf is where an Event about a cluster goes.
func (n news) coordinatorOf(key model.Key) model.Object {
	if cluster := n.plan.Snapshot.Cluster(key); cluster != nil {
		return cluster.Sets[len(cluster.Sets)-1].Object()
	}
	return model.Object{}
}

// anySet is where an Event about the whole group goes.
func (n news) anySet() model.Object {
	if sets := n.plan.Snapshot.Sets; len(sets) > 0 {
		return sets[0].Object()
	}
	return model.Object{}
}

// EventReason spells a code as Events do: bad-annotation is BadAnnotation.
func EventReason(code model.Code) string {
	var reason strings.Builder
	for word := range strings.SplitSeq(string(code), "-") {
		reason.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return reason.String()
}

func (n news) reasons(dryRun bool) {
	lines := map[string]bool{}
	isNew := func(line string) bool {
		known := n.lines[line] || lines[line]
		lines[line] = true
		return !known
	}
	for _, c := range n.plan.Clusters {
		if c.Reason.Code == model.CodeTurn {
			// A moment between two answers changes nothing about why the turn waits.
			maps.Copy(lines, n.lines)
			continue
		}
		for _, set := range c.Sets {
			waits := []model.Reason{set.Reason}
			if set.Reason == c.Reason || set == c.Sets[len(c.Sets)-1] {
				waits = append(waits, c.Reason)
			}
			for _, reason := range waits {
				echo := reason != n.plan.Reason && (reasons.Is(reason.Code, reasons.Routine) || reason.Code == model.CodeAfter && reason.Detail != "")
				if !reason.None() && !echo && n.plan.Snapshot.Unknown.None() && isNew(reason.Text) {
					n.info("msg", "waiting", "cluster", c.Name, "set", set.Name, "code", reason.Code, "reason", reason)
					n.events.Normal(set.Object(), "Waiting", reason.String())
				}
			}
		}
	}
	if dryRun {
		for _, line := range intentions(n.plan) {
			if isNew(line) {
				n.info("msg", "dry run", "action", line)
			}
		}
	}
	if n.busy && n.plan.Reason.None() && !dryRun {
		n.info("msg", "up to date")
	}
	n.lines, n.busy = lines, !n.plan.Reason.None()
}

// intentions says what a dry run would do now, and which restarts would follow.
func intentions(p *plan.Plan) []string {
	var lines []string
	for _, turn := range p.Ledger.Turns {
		if p.Snapshot.Ledger.Turn(turn.Cluster) == nil {
			lines = append(lines, fmt.Sprintf("would begin the turn of cluster %s, taking out backends %q", turn.Cluster.Name, turn.Backends))
		}
	}
	for _, restart := range p.Restarts {
		lines = append(lines, fmt.Sprintf("would restart pod %s (%s)", restart.Pod.Name, restart.Cause))
	}
	for _, step := range p.Volumes {
		lines = append(lines, "would "+step.String())
	}
	for _, c := range p.Clusters {
		for _, set := range c.Sets {
			if set.OnDelete && set.Old > 0 {
				lines = append(lines, fmt.Sprintf("would roll %s, which has %d outdated", set.Name, set.Old))
			}
		}
	}
	return lines
}
