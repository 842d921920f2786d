package volumes

import (
	"fmt"
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// progress is how far a set's claims have got.
type progress int

const (
	// held needs a person, and lets the next set go first.
	held progress = iota
	growing
	grown
)

// checkSizes refuses what an annotation asks for and cannot be done.
func (p *planner) checkSizes() {
	for _, set := range p.snap.Sets {
		if len(set.Sizes) == 0 || set.Recreating {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(set.Sizes)) {
			i := slices.IndexFunc(set.Volumes, func(v model.VolumeTemplate) bool { return v.Name == name && !v.Ephemeral })
			if i < 0 {
				p.refuse(set, "%s has no claim template %q; correct its annotation %s", set.Name, name, model.AnnotationVolumeSizes)
			} else if has := set.Volumes[i].Size; set.Sizes[name] < has {
				p.refuse(set, "claim template %s of %s cannot shrink from %s to %s; raise or remove the size in its annotation %s",
					name, set.Name, model.Size(has), model.Size(set.Sizes[name]), model.AnnotationVolumeSizes)
			}
		}
	}
}

func (p *planner) refuse(set *model.Set, format string, args ...any) {
	p.warn(set, model.Because(model.CodeResizeRefused, format, args...))
}

// resize works on one set: the one with an intent, else one whose claims have begun to grow, else the first.
func (p *planner) resize(sets []*model.Set) {
	var growing *model.Set
	if len(sets) > 0 && sets[0].Key == p.ledger.Resize.Set {
		growing, sets = sets[0], sets[1:]
		p.resume(growing)
	}
	begun := slices.DeleteFunc(slices.Clone(sets), func(set *model.Set) bool { return !p.begun(set) })
	for _, set := range append(begun, slices.DeleteFunc(slices.Clone(sets), p.begun)...) {
		if growing != nil {
			p.wait(set, model.Because(model.CodeQueued, "the volumes of %s grow after those of %s", set.Name, growing.Name))
		} else if p.advance(set) {
			growing = set
		}
	}
}

func (p *planner) begun(set *model.Set) bool {
	for key, claim := range p.snap.Storage.Sets[set.Key].Claims {
		if template, _ := TemplateOf(set.SetObject, key); set.Sizes[template.Name] > template.Size && claim.Request >= set.Sizes[template.Name] {
			return true
		}
	}
	return false
}

// advance grows a set's claims and then begins to re-create it. It reports whether the other sets must wait.
func (p *planner) advance(set *model.Set) bool {
	found, read := p.snap.Storage.Sets[set.Key]
	if found.Err != "" {
		p.unknown(set, found.Err)
	}
	if !read || found.Err != "" || found.Set == nil || set.Deleting {
		return false
	}
	sizes := larger(set.SetObject, set.Sizes)
	switch p.grow(set, found, sizes) {
	case held:
		return false
	case growing:
		return true
	}
	return p.begin(set, found, sizes)
}

// grow asks for the larger claims, and follows the driver until the pods have them.
func (p *planner) grow(set *model.Set, found model.SetStorage, sizes map[string]int64) progress {
	var small []growth
	for _, key := range slices.SortedFunc(maps.Keys(found.Claims), model.Key.Compare) {
		template, _ := TemplateOf(set.SetObject, key)
		_, ordinal, _ := key.Slot()
		g := growth{Claim: found.Claims[key], size: sizes[template.Name], pod: set.At(ordinal)}
		// A claim that scaling has left behind is only asked to grow: no node would finish the job.
		short := g.Request < g.size || g.Capacity < g.size && set.Has(ordinal)
		if short && !g.Deleting && g.Volume != "" {
			small = append(small, g)
		}
	}
	if len(small) == 0 {
		return grown
	}
	if set.Paused {
		p.wait(set, model.Because(model.CodePaused, "%s is paused", set.Name))
		return held
	}
	if no := refusal(small, found.Expands); !no.None() {
		p.warn(set, no)
		return held
	}
	for _, g := range small {
		step := model.VolumeStep{Action: model.VolumeGrow, Set: set, Target: g.Key, UID: g.UID, ResourceVersion: g.ResourceVersion, Size: g.size}
		if g.Request < g.size && p.try(step, model.CodeResizeRefused) {
			return held
		}
	}
	return p.follow(set, small)
}

// growth is a claim that is smaller than it should be.
type growth struct {
	*model.Claim
	size int64
	pod  *model.Pod
}

// refusal looks at all claims before any grows, since none can shrink again.
func refusal(small []growth, expands map[string]bool) model.Reason {
	for _, g := range small {
		cannot := fmt.Sprintf("claim %s cannot grow from %s to %s", g.Name, model.Size(g.Capacity), model.Size(g.size))
		switch {
		case g.Request >= g.size && g.Refusal != "":
			return model.Because(model.CodeResizeRefused, "%s: its storage driver refuses; mend that, or ask for the old size again", cannot).With("%s", g.Refusal)
		case g.Request >= g.size:
		case g.Class == "":
			return model.Because(model.CodeResizeRefused, "%s: it has no storage class; ask for the old size again", cannot)
		case !expands[g.Class]:
			return model.Because(model.CodeResizeRefused, "%s: storage class %s does not allow it; set allowVolumeExpansion there, or ask for the old size again", cannot, g.Class)
		}
	}
	return model.Reason{}
}

func (p *planner) follow(set *model.Set, small []growth) progress {
	var restart []int
	// An online resize awaits the node too, until the kubelet next looks at the pod.
	patience := max(p.snap.Config.RepairAfter, timer.Stamp)
	for _, g := range small {
		if g.AwaitsNode.IsZero() || g.Request < g.size || g.pod == nil || !p.timers.Lasted(timer.AwaitsNode.Of(g.UID, g.pod.UID), patience) {
			continue
		}
		if g.pod.Created.After(g.AwaitsNode) {
			p.refuse(set, "claim %s has not grown to %s although pod %s was restarted for it; see the Events of both", g.Name, model.Size(g.size), g.pod.Name)
			return held
		}
		restart = append(restart, g.pod.Ordinal)
		// A full disk may well be what broke it, and the rule restarts only pods that are up.
		if stuck := (Stuck{Set: set, Pod: g.pod}); p.snap.Broken(g.pod) && !slices.Contains(p.Replace, stuck) {
			p.Replace = append(p.Replace, stuck)
		}
	}
	first := small[0]
	waiting := model.Because(model.CodeResizing, "waiting for the claims of %s to grow", set.Name).
		With("%d to go; %s has %s of %s", len(small), first.Name, model.Size(first.Capacity), model.Size(first.size))
	p.wait(set, waiting)
	if len(restart) > 0 {
		slices.Sort(restart)
		slices.Reverse(restart)
		if p.Restart == nil {
			p.Restart = map[model.Key][]int{}
		}
		p.Restart[set.Key] = slices.Compact(restart)
		return growing
	}
	if p.timers.Lasted(timer.Growing.Of(fmt.Sprint(set.Key, first.size, len(small))), p.snap.RulesOf(set.Cluster.Key).ProgressDeadline) {
		p.refuse(set, "claim %s has not grown to %s within %s; see its Events and its storage driver", first.Name, model.Size(first.size), p.snap.RulesOf(set.Cluster.Key).ProgressDeadline)
		return held
	}
	return growing
}
