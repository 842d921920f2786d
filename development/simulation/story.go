package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// story plays a schedule, and tells it for a person: the fleet, what happened, and how it ended.
func story(s schedule) string {
	var told strings.Builder
	if s.About != "" {
		fmt.Fprintf(&told, "%s\n\n", s.About)
	}
	fmt.Fprintf(&told, "%s\n%s\n", s.Fleet, s.Rules)
	told.WriteString("A > marks a step of the schedule. The number after # tells the pods of one name apart.\n\n")
	if fault := run(s, counts{}, &told); fault != nil {
		fmt.Fprintf(&told, "\nThis breaks the promise %q: %s.\n", fault.kind, fault.text)
	} else {
		told.WriteString("\nEvery promise is kept.\n")
	}
	return told.String()
}

func (w *world) telling() bool { return w.trace != nil && w.fault == nil }

// logf adds a line to the story.
func (w *world) logf(format string, args ...any) { w.tell(' ', format, args...) }

func (w *world) tell(margin rune, format string, args ...any) {
	if w.telling() {
		fmt.Fprintf(w.trace, "%3d:%02d %c %s%s\n", w.now/time.Minute, w.now%time.Minute/time.Second, margin, w.speaker(), fmt.Sprintf(format, args...))
	}
}

// tellStep fills in the action's sentence.
func (w *world) tellStep(s step) {
	if !w.telling() {
		return
	}
	set := w.setOf(s)
	w.tell('>', "%s", strings.NewReplacer(
		"SET", set.name, "CLUSTER", set.cluster.name, "POD", set.name+"-"+strconv.Itoa(set.start+s.Pod%max(1, set.replicas)),
		"REPLICA", "replica "+strconv.Itoa(s.Replica), "TIME", s.For.duration().String(), "CALL", string(s.Call), "NUMBER", strconv.Itoa(s.N),
	).Replace(actionNamed(s.Do).says))
}

// tell has each new reason once. That of a pass which acted is out of date already.
func (t *term) tell(result controller.Result) {
	w, reason := t.task.world, result.Plan.Reason
	if !w.telling() || result.Acted && result.Err == nil {
		return
	}
	says := either(reason.None(), "all is up to date and in service", fmt.Sprintf("%s [%s]", reason, reason.Code))
	if result.Err != nil {
		says = result.Err.Error()
	}
	if says != t.said {
		w.logf("%s says: %s", t.task, says)
	}
	t.said = says
}

// tellFleet shows the true state, which the daemon may not know.
func (w *world) tellFleet() {
	for _, c := range w.clusters {
		var pods []string
		for _, s := range c.sets {
			for ordinal := s.start; ordinal < s.start+s.replicas; ordinal++ {
				switch p := s.slots[ordinal].pod; {
				case p == nil:
					pods = append(pods, fmt.Sprintf("%s-%d is missing", s, ordinal))
				case p.terminating:
					pods = append(pods, p.name+" is terminating")
				case !p.ready:
					pods = append(pods, p.name+" is unready")
				case w.judge.entries.holds(p):
					pods = append(pods, p.name+" is held")
				}
			}
		}
		w.logf("at this moment, in cluster %s %s%s", c, either(len(pods) == 0, "every pod is up", strings.Join(pods, ", ")), when(!c.active, "; it is out of the gateway"))
	}
	for _, r := range w.replicas {
		if r.term == nil || r.term.plan == nil {
			continue
		}
		for _, c := range r.term.plan.Clusters {
			if !c.Reason.None() {
				w.logf("replica %d says of cluster %s: %s [%s]", r.index, c.Name, c.Reason, c.Reason.Code)
			}
			for _, s := range c.Sets {
				if !s.Reason.None() && s.Reason != c.Reason {
					w.logf("replica %d says of %s: %s [%s]", r.index, s.Name, s.Reason, s.Reason.Code)
				}
			}
		}
	}
}

func either[T any](holds bool, yes, no T) T {
	if holds {
		return yes
	}
	return no
}

func when(holds bool, text string) string { return either(holds, text, "") }

func (f fleet) String() string {
	return fmt.Sprintf("The fleet has %d %s with a coordinator and %d %s. A pod takes %ds to stop and %ds to start.",
		f.Clusters, either(f.Clusters == 1, "cluster", "clusters, each"), f.Workers, either(f.Workers == 1, "worker", "workers"), f.Stop, f.Start) +
		settingsOf(f, "clusters", "workers", "stop", "start")
}

func (r rules) String() string {
	return fmt.Sprintf("The daemon may have %d of a set's pods down, and %s.", r.Limit,
		either(r.Trino, "talks to Trino"+when(r.Gateway, " and a gateway"), "does not talk to Trino")) +
		settingsOf(r, "limit", "trino", "gateway")
}

// settingsOf lists the fields that are set and not yet told, so that a new one needs no sentence.
func settingsOf(of any, told ...string) string {
	data, _ := json.Marshal(of)
	fields := fieldsOf(string(data), told...)
	var list []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		list = append(list, strings.TrimSuffix(name+" "+fields[name], " true"))
	}
	return when(len(list) > 0, " Also: "+strings.Join(list, ", ")+".")
}

var crowding = regexp.MustCompile(`"outline":.*"preStop":true\}|"|ns/|2030-01-01T|(\.\d+)?Z`)

func fieldsOf(object string, without ...string) map[string]string {
	var raw map[string]json.RawMessage
	_ = json.Unmarshal([]byte(object), &raw) // A ledger that does not exist yet has no fields.
	fields := map[string]string{}
	for name, value := range raw {
		if !slices.Contains(without, name) {
			fields[name] = crowding.ReplaceAllString(string(value), "")
		}
	}
	return fields
}

// tellWrite says what a write changes in the ledger, leaving out bookkeeping on which no promise rests.
func (t *task) tellWrite(before, after model.Record) {
	if !t.world.telling() {
		return
	}
	old, next := t.world.judge.entries, parse[entries](after.Data)
	was, is := t.world.judge.releases, parse[releaseEntries](after.Releases)
	changes := slices.Concat(
		differences(old.Holds, next.Holds, func(h holdEntry) (string, string) {
			return "the hold on " + h.Pod, fmt.Sprintf("#%s, %s", h.UID, h.Cause)
		}),
		differences(old.Turns, next.Turns, func(e clusterEntry) (string, string) { return "the turn of " + e.Cluster, "step " + e.Step }),
		differences(old.Stalls, next.Stalls, func(e clusterEntry) (string, string) { return "the stall of " + e.Cluster, "set aside" }),
		differences(was.Clusters, is.Clusters, func(e stateEntry) (string, string) {
			a := e.Attempt
			return "the release of " + e.Cluster, fmt.Sprintf("%.4s, ", e.shown()) + either(a.State == "", "good", a.Purpose+", "+a.State+when(a.Begun != "", ", begun"))
		}),
		differences(was.Refusals, is.Refusals, func(e refusalEntry) (string, string) {
			return fmt.Sprintf("the refusal of %.4s by %s", e.Release.ID, e.By), e.Why + when(e.Doubted, ", doubted") + when(e.Mended, ", mended")
		}),
	)
	untold := []string{"version", "holds", "turns", "stalls", "notes", "last", "scales", "templates", "configs"}
	others := func(data string) (list [][2]string) {
		fields := fieldsOf(data, untold...)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			list = append(list, [2]string{strconv.Quote(name), fields[name]})
		}
		return list
	}
	changes = append(changes, differences(others(before.Data), others(after.Data), func(field [2]string) (string, string) { return field[0], field[1] })...)
	if len(changes) > 0 {
		t.world.logf("%s %s", t, strings.ReplaceAll(strings.Join(changes, ", and "), namespace+"/", ""))
	}
}

func differences[T any](before, after []T, describe func(T) (name, state string)) (changes []string) {
	states := func(entries []T) map[string]string {
		states := map[string]string{}
		for _, entry := range entries {
			name, state := describe(entry)
			states[name] = state
		}
		return states
	}
	was, is := states(before), states(after)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if _, still := is[name]; !still {
			changes = append(changes, "ends "+name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(is)) {
		if is[name] != was[name] {
			changes = append(changes, fmt.Sprintf("stores %s (%s)", name, is[name]))
		}
	}
	return changes
}
