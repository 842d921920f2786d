package model

import (
	"maps"
	"slices"
	"strings"
)

// Check is a way in which a release can be found bad.
type Check string

// The checks.
const (
	CheckStart     Check = "start"
	CheckHook      Check = "hook"
	CheckProbe     Check = "probe"
	CheckCatalogs  Check = "catalogs"
	CheckRehearsal Check = "rehearsal"
	CheckCanary    Check = "canary"
	CheckPromQL    Check = "promql"
	CheckRestarts  Check = "restarts"
	CheckAbort     Check = "abort"
)

var checkOrder = []Check{CheckStart, CheckHook, CheckProbe, CheckCatalogs, CheckRehearsal, CheckCanary, CheckPromQL, CheckRestarts, CheckAbort}

// CheckReport is how a release has fared in its checks. Its JSON is a stored format, and its maps are replaced, never changed.
type CheckReport struct {
	Checks map[Check]Outcome `json:"checks,omitempty"`
	// Notes says what each found, or why it could not tell.
	Notes map[Check]string `json:"notes,omitempty"`
}

// Record replaces what is known of a check. An empty outcome or note drops that.
func (r *CheckReport) Record(check Check, outcome Outcome, note string) {
	r.Checks, r.Notes = replace(r.Checks, check, outcome), replace(r.Notes, check, note)
}

func replace[V ~string](original map[Check]V, check Check, value V) map[Check]V {
	if original[check] == value {
		return original
	}
	next := With(original, check, value)
	maps.DeleteFunc(next, func(_ Check, value V) bool { return value == "" })
	return next
}

// Ended lists the checks that have an outcome, in the order in which they run.
func (r CheckReport) Ended(outcome Outcome) (names []string) {
	for _, check := range checkOrder {
		if r.Checks[check] == outcome {
			names = append(names, string(check))
		}
	}
	return names
}

// Summary is one line that names the checks, and says why those could not run which could not.
func (r CheckReport) Summary() string { return r.line(Unable) }

// Findings is Summary with what the others saw too.
func (r CheckReport) Findings() string { return r.line(Passed, Failed, Unable, "") }

func (r CheckReport) line(explained ...Outcome) string {
	var parts []string
	// An abort has a note and no outcome, and so has what an earlier daemon stored.
	for _, kind := range []struct {
		outcome Outcome
		lead    string
	}{{Failed, "failed "}, {Unable, "unchecked by "}, {Passed, "passed "}, {"", ""}} {
		var items []string
		for _, name := range r.Ended(kind.outcome) {
			if note := r.Notes[Check(name)]; note != "" && slices.Contains(explained, kind.outcome) {
				items = append(items, name+" ("+note+")")
			} else if kind.outcome != "" {
				items = append(items, name)
			}
		}
		if len(items) > 0 {
			parts = append(parts, kind.lead+strings.Join(items, ", "))
		}
	}
	return strings.Join(parts, "; ")
}
