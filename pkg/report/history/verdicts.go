package history

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// judge puts a verdict on the rollout that it is about, which may have ended long ago.
func judge(rollouts []Rollout, v model.Verdict) {
	about := func(release string, reached time.Time) *Rollout {
		for i, r := range slices.Backward(rollouts) {
			// A later eviction restarts pods onto the same release, and is not judged.
			if r.Cluster == v.Cluster && (r.Release == release || release == "") && r.Restarted && !r.Started.After(stamp(reached)) {
				return &rollouts[i]
			}
		}
		return nil
	}
	if bad := about(v.Bad.Release, v.Bad.Since); bad != nil && v.Bad.Release != "" {
		bad.Result, bad.Note = Bad, clip(v.Bad.Why, maxNote)
	}
	switch r := about(v.Release, v.Since); {
	case v.State == model.VerdictGood && r != nil && v.Accepted == v.Release:
		r.Result, r.Note = Good, "promoted"
	case v.State == model.VerdictGood && r != nil && !r.open() && r.broughtRelease():
		r.Result, r.Note = Good, clip(notes(v), maxNote)
	case v.State == model.VerdictUndone:
		if r = about("", v.Since); r != nil && r.Result == Done {
			r.Result = Undone
		}
	}
}

// broughtRelease is false for pods that were restarted for another reason, and came back as they were.
func (r *Rollout) broughtRelease() bool {
	return len(r.Changed) > 0 || r.Cause == model.CauseRollout
}

func notes(v model.Verdict) string {
	var all []string
	for _, check := range slices.Sorted(maps.Keys(v.Notes)) {
		all = append(all, string(check)+": "+v.Notes[check])
	}
	return strings.Join(all, "; ")
}
