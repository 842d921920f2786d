package status

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Printer writes statuses and forecasts for people.
type Printer struct {
	Out    io.Writer
	Colour bool
	Now    time.Time
}

var colours = map[State]render.Colour{
	Done: render.Green, Rolling: render.Cyan, Waiting: render.Yellow, Paused: render.Yellow, Stalled: render.Red, Unknown: render.Red,
}

func (p Printer) paint(state State, text string) string {
	if !p.Colour {
		return text
	}
	return colours[state].Paint(text)
}

func (p Printer) line(format string, args ...any) {
	fmt.Fprintln(p.Out, render.Plain(fmt.Sprintf(format, args...)))
}

func (p Printer) reason(label string, r Reason) {
	if r.None() {
		return
	}
	if reasons.Idle(r.Reason) {
		p.line("  %-9s%s", label+":", r.Sentence())
	} else {
		p.line("  %-9s%s [%s]", label+":", r.Sentence(), r.Code)
	}
	if !r.Since.IsZero() {
		p.line("  %-9s%s (%s ago)", "Since:", r.Since.Format(time.RFC3339), render.Age(p.Now, r.Since))
	}
	if r.Next != "" {
		p.line("  %-9s%s", "Next:", r.Next)
	}
}

// Preamble prints what must be known before any group is believed.
func (p Printer) Preamble(s Status) {
	if len(s.Groups)+len(s.Daemon.Problems) == 0 && s.Running {
		p.line("%s", s.Empty())
	} else if len(s.Groups) > 0 && !s.Running {
		p.line("The last daemon left this behind, and it may be out of date.")
	}
	for i, problem := range s.Daemon.Problems {
		// Problems with one fix share it.
		if i == 0 || problem.Next != s.Daemon.Problems[i-1].Next {
			fmt.Fprintln(p.Out, p.paint(Unknown, "The daemon has a problem"))
		}
		if i+1 < len(s.Daemon.Problems) && problem.Next == s.Daemon.Problems[i+1].Next {
			problem.Next = ""
		}
		p.reason("Problem", problem)
	}
	// It holds turns here, so it shows also where the other sites were not asked for.
	for _, site := range s.Daemon.Sites {
		if !site.Unknown.None() && !slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Site == site.Name }) {
			p.headline(site.group())
		}
	}
}

func (p Printer) headline(g Group) {
	noun := "Group"
	if g.lostSite() {
		noun = "Site"
	}
	tone := g.State
	if g.Caveat() != "" {
		tone = Waiting
	}
	fmt.Fprintf(p.Out, "%s %s is %s, %s\n", noun, render.Plain(g.Name), p.paint(tone, render.Plain(strings.ToUpper(string(g.State)))), g.Summary())
	p.lines("Change", g.Changes())
	if crashing := g.Crashing(); !crashing.None() {
		p.line("  %-9s%s", "Pod:", crashing.Sentence())
	}
	p.reason("Reason", g.Lead())
}

// Status prints every group's summary, and then each group's table.
func (p Printer) Status(s Status) {
	p.Preamble(s)
	for _, g := range s.Groups {
		p.headline(g)
	}
	for _, g := range s.Groups {
		if g.State == Unknown && len(g.Clusters)+len(g.Warnings) == 0 {
			continue
		}
		if p.line(""); len(s.Groups) > 1 {
			p.line("Group %s", g.Name)
		}
		p.clusters(g)
		p.lines("Checks", g.alike(func(c Cluster) string { return c.Verdict.Summary() }))
		for _, drain := range g.Drains {
			p.line("  %-9sthe eviction of pod %s has been refused for %s", "Drain:", drain.Pod, render.Age(p.Now, drain.Since))
		}
		for _, warning := range g.Warnings {
			p.line("")
			p.reason("Warning", warning)
		}
		if g.MoreWarnings > 0 {
			p.line("")
			p.line("  These are %d of %d warnings. The daemon's log has them all.", len(g.Warnings), g.AllWarnings())
		}
	}
	if s.Daemon.Identity != "" {
		p.line("")
		p.line("From %s", s.Daemon.Line())
	}
}

func (p Printer) clusters(g Group) {
	render.Table(p.Out, func(row func(...string)) {
		add := func(name string, state State, word string, progress Progress, r Reason, note string) {
			since := ""
			if !r.Since.IsZero() {
				since = render.Age(p.Now, r.Since)
			}
			row(render.Plain(name), p.paint(state, render.Plain(word)), progress.String(), since, render.Plain(strings.TrimSpace(note+" "+r.Sentence())))
		}
		row("CLUSTER / SET", p.paint("", "STATE"), "UP TO DATE", "SINCE", "REASON")
		for _, c := range g.Clusters {
			notes, note := c.Flags(), ""
			if c.Step != "" {
				notes = append([]string{fmt.Sprintf("step %s for %s", c.Step, render.Age(p.Now, c.StepSince))}, notes...)
			}
			if len(notes) > 0 {
				note = "[" + strings.Join(notes, ", ") + "]"
			}
			add(g.Label(c), c.State, string(c.State), c.Progress(), c.Reason, note)
			for _, s := range c.Sets {
				if s.Reason.Text == c.Reason.Text {
					s.Reason = Reason{}
				}
				add("  "+s.Name, "", s.Counts(), s.Progress(), s.Reason, "")
			}
		}
	})
}

func (p Printer) lines(label string, lines []string) {
	for _, line := range lines {
		p.line("  %-9s%s", label+":", line)
	}
}

// Forecast prints a group's restarts to come.
func (p Printer) Forecast(f Forecast) {
	pods := 0
	for _, stage := range f.Stages {
		pods += len(stage.Pods)
	}
	switch {
	case pods == 0 && f.State == Unknown:
		p.line("The restarts to come in %s are unknown", f.Group)
	case pods == 0:
		p.line("Group %s has no restarts to come", f.Group)
	case f.Seconds == 0:
		p.line("Group %s has %s to come; there is no estimate until one has been seen", f.Group, plural(pods, "restart"))
	default:
		p.line("Group %s has %s to come, in about %s once nothing holds them", f.Group, plural(pods, "restart"), render.Span(f.Seconds))
	}
	for _, alike := range render.Gather(f.Stages, func(s Stage) string { return strings.Join(s.Changes, ", ") }) {
		var names []string
		for _, stage := range alike.Items {
			names = append(names, stage.Cluster)
		}
		p.line("  %-9s%s: %s", "Change:", abridge(slices.Compact(names)), alike.Sentence)
	}
	if p.reason("Now", f.Reason); pods == 0 {
		return
	}
	p.line("")
	render.Table(p.Out, func(row func(...string)) {
		row("#", "CLUSTER", "PODS", "AT ONCE", "ESTIMATE", "NOTE")
		for i, stage := range f.Stages {
			estimate, note := "-", stage.Held.Sentence()
			if stage.Seconds > 0 {
				estimate = render.Span(stage.Seconds)
			}
			if note == "" && stage.Turn {
				note = "in the cluster's turn"
			} else if note == "" && stage.Standby {
				note = "a standby takes over"
			}
			row(fmt.Sprint(i+1), render.Plain(stage.Cluster), render.Plain(abridge(stage.Pods)), fmt.Sprint(stage.AtOnce), estimate, render.Plain(note))
		}
	})
}

func abridge(pods []string) string {
	if len(pods) <= 3 {
		return strings.Join(pods, ", ")
	}
	return fmt.Sprintf("%s, %s ... %s (%d)", pods[0], pods[1], pods[len(pods)-1], len(pods))
}
