package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Level says how much a finding matters.
type Level string

// The levels, from the gravest.
const (
	// Fail would fail a query or block a rollout.
	Fail Level = "fail"
	// Warn may do so, depending on what doctor cannot see.
	Warn Level = "warn"
	// Skipped is a check that could not be made.
	Skipped Level = "skipped"
)

var levels = []Level{Fail, Warn, Skipped}

// Finding is one fault, with the change that mends it.
type Finding struct {
	Level Level `json:"level"`
	// Check is a code of the runbook, or one of doctor's own.
	Check   string `json:"check"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Report is the result of an examination.
type Report struct {
	// Fit means that no finding has the level Fail.
	Fit bool `json:"fit"`
	// Examined says what was looked at, and under which config.
	Examined string `json:"examined"`
	// Findings is in the order in which the fixes are safe to make.
	Findings []Finding `json:"findings"`
}

func (e *exam) add(level Level, check, fix, problem string, args ...any) {
	finding := Finding{Level: level, Check: check, Problem: fmt.Sprintf(problem, args...), Fix: fix}
	if finding.place() == len(steps)-1 {
		finding.Fix += restartsPods
	}
	if !e.said[finding.Problem] {
		if e.said == nil {
			e.said = map[string]bool{}
		}
		e.said[finding.Problem], e.findings = true, append(e.findings, finding)
	}
}

func (e *exam) finish() Report {
	clusters, sets := 0, 0
	for _, snap := range e.groups {
		clusters, sets = clusters+len(snap.Clusters), sets+len(snap.Sets)
	}
	findings := append([]Finding{}, e.findings...)
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(a.place()-b.place(), slices.Index(levels, a.Level)-slices.Index(levels, b.Level), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Fix, b.Fix))
	})
	return Report{
		Fit:      !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fail }),
		Examined: fmt.Sprintf("%s and %s in %s, under %s", render.Plural(clusters, "cluster"), render.Plural(sets, "set"), e.where(), e.configSource),
		Findings: findings,
	}
}

// Print writes the report for a person. Findings with the same fix share it.
func (r Report) Print(w io.Writer, colour bool) {
	line := func(format string, args ...any) { fmt.Fprintln(w, render.Plain(fmt.Sprintf(format, args...))) }
	together := func(i, j int) bool {
		return j >= 0 && j < len(r.Findings) && r.Findings[j] == Finding{r.Findings[i].Level, r.Findings[i].Check, r.Findings[j].Problem, r.Findings[i].Fix}
	}
	line("Examined %s.", r.Examined)
	if !r.Fit {
		line("Make the changes in this order.")
	}
	count := map[Level]int{}
	for i, f := range r.Findings {
		count[f.Level]++
		if !together(i, i-1) {
			label := map[Level]string{Fail: "FAIL", Warn: "WARN", Skipped: "NOT CHECKED"}[f.Level]
			if colour {
				label = map[Level]render.Colour{Fail: render.Red, Warn: render.Yellow}[f.Level].Paint(label)
			}
			fmt.Fprintf(w, "\n%s  %s\n", label, render.Plain(f.Check))
		}
		line("  - %s", f.Problem)
		if !together(i, i+1) {
			line("  Fix: %s", f.Fix)
		}
	}
	verdict := "Found nothing that would fail a query or block a rollout"
	if !r.Fit {
		verdict = render.Plural(count[Fail], "problem") + " would fail a query or block a rollout"
	}
	if count[Warn] > 0 {
		verdict += "; " + render.Plural(count[Warn], "warning")
	}
	if count[Skipped] > 0 {
		verdict += "; " + render.Plural(count[Skipped], "check") + " could not be made"
	}
	line("")
	line("%s.", verdict)
}
