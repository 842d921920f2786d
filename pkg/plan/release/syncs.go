package release

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file tells which releases of different clusters come from one commit.

// maxArrivals is how many commits in quick succession are told apart.
const maxArrivals = 8

// valued reports a change that is the same elsewhere whatever its value. An image is its own name.
func valued(change string) bool { return strings.Contains(change, "=") }

// Arrive notes the changes in which what the owner wants now differs from what it wanted last.
func (c Course) Arrive(last, next []string) {
	now, skew := c.Attempt.Arrived.Unix(), seconds(c.Skew)
	// A run of commits is forgotten whole, once no other cluster's part of it could be paired with a new arrival,
	// and no refusal may be about it.
	over := func(times []int64) bool {
		return len(times) > 0 && latest(times) < now-2*skew && len(c.Ledger.Refusals) == 0
	}
	arrivals := model.Arrivals{}
	for name, times := range c.Arrivals {
		if !over(times) || Shared([]string{name}, next) != "" {
			arrivals[name] = times
		}
	}
	for _, name := range names(differing(last, next)) {
		times := append(slices.Clip(arrivals[name]), now)
		if over(arrivals[name]) {
			times = []int64{now}
		}
		arrivals[name] = times[max(0, len(times)-maxArrivals):]
	}
	c.Arrivals = arrivals
}

// differing lists the changes that only one of two lists has.
func differing(some, others []string) []string {
	return slices.Concat(Without(some, others), Without(others, some))
}

// names lists those of the valued changes, each once.
func names(changes []string) (all []string) {
	for _, change := range changes {
		if name := Name(change); valued(change) && !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// only keeps the arrivals of some changes.
func only(arrivals model.Arrivals, changes []string) model.Arrivals {
	kept := maps.Clone(arrivals)
	maps.DeleteFunc(kept, func(name string, _ []int64) bool { return Shared([]string{name}, changes) == "" })
	return kept
}

func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func latest(times []int64) int64 { return times[len(times)-1] }

// partner returns which of theirs came from the same commit as the last of ours, or -1. Commits reach every cluster in
// the same order, so each arrival is paired with the earliest that is within the skew and has no partner yet.
func partner(ours, theirs []int64, skew int64) int {
	for i, j := 0, 0; i < len(ours) && j < len(theirs); {
		switch {
		case ours[i] < theirs[j]-skew:
			i++
		case theirs[j] < ours[i]-skew:
			j++
		case i == len(ours)-1:
			return j
		default:
			i, j = i+1, j+1
		}
	}
	return -1
}

func hasFiles(changes []string) bool {
	return slices.ContainsFunc(changes, func(change string) bool { return strings.HasPrefix(change, fileChange) })
}

// Precise leaves out that ConfigMaps have changed, where it is known which of their files have.
func Precise(changes []string) []string {
	return slices.DeleteFunc(slices.Clone(changes), func(change string) bool { return Name(change) == configChange && hasFiles(changes) })
}

// overlap lists what a cluster's release alters that a refused one altered too.
func overlap(r *model.Refusal, state *model.ClusterState) []string {
	changes := state.Attempt.Wanted.Changes
	if hasFiles(r.Release.Changes) {
		changes = Precise(changes)
	}
	return slices.DeleteFunc(names(changes), func(name string) bool { return Shared([]string{name}, r.Release.Changes) == "" })
}

// alongside is the part of that which arrived at about the same time.
func alongside(r *model.Refusal, state *model.ClusterState) []string {
	return slices.DeleteFunc(overlap(r, state), func(name string) bool {
		ours, theirs := state.Arrivals[name], r.Sync.Arrivals[name]
		if len(ours) == 0 || len(theirs) == 0 {
			return true
		}
		// The refused release may also have what an earlier commit brought.
		late := latest(theirs) < r.Sync.Arrived && latest(ours) > latest(theirs)+r.Sync.Skew
		return latest(ours) < latest(theirs)-r.Sync.Skew || late || !r.Sync.Closed.IsZero() && latest(ours) > r.Sync.Closed.Unix()
	})
}

// sameCommit names a change by which a cluster's release is taken for a refused one, though their values differ.
func (c Course) sameCommit(r *model.Refusal) string {
	state, own := c.ClusterState, c.Ledger.Refusal(c.Cluster)
	if hasFix(r, state) {
		return ""
	}
	for _, name := range alongside(r, state) {
		// Two clusters that have refused the same commit would hold each other's fix.
		refusedToo := own != nil && partner(r.Sync.Arrivals[name], own.Sync.Arrivals[name], r.Sync.Skew) >= 0
		if !refusedToo && !replaced(r, state, name) && !c.leaves(r, name) {
			return name
		}
	}
	return ""
}

// leaves reports a cluster whose good release has the very value that was refused. A change to that only takes it out.
func (c Course) leaves(r *model.Refusal, name string) bool {
	return slices.ContainsFunc(c.Sets, func(set *model.Set) bool {
		good, known := set.TemplateOf(c.Good.Sets[set.Name].Revision)
		return known && Shared([]string{name}, among(Altered(set.Template.Fields, good.Fields), r.Release.Changes)) != ""
	})
}

// leavesAll reports that it does so wherever its release alters what the refused one did.
func (c Course) leavesAll(r *model.Refusal) bool {
	shared := overlap(r, c.ClusterState)
	return len(shared) > 0 && !slices.ContainsFunc(shared, func(name string) bool { return !c.leaves(r, name) })
}

// replaced reports that a cluster has the commit after the refused one. A second arrival alone does not show that, since
// the first may have been a commit that the refusing cluster never got. So that cluster must have had its next too,
// and that must have had its time to arrive here.
func replaced(r *model.Refusal, state *model.ClusterState, name string) bool {
	//guard:second-arrival-is-no-proof=true
	confirmed := r.Sync.Over && latest(state.Arrivals[name]) >= r.Sync.Next-r.Sync.Skew
	return confirmed && movedOn(r, state, name)
}

// MayBeReplaced reports a cluster whose hold may end once the commit after the refused one has had its time.
func MayBeReplaced(r *model.Refusal, state *model.ClusterState) bool {
	return r.Sync.Next != 0 && !r.Sync.Over && slices.ContainsFunc(alongside(r, state), func(name string) bool { return movedOn(r, state, name) })
}

// movedOn reports that a cluster has had the refused commit's change to something, and another since.
func movedOn(r *model.Refusal, state *model.ClusterState, name string) bool {
	i := partner(r.Sync.Arrivals[name], state.Arrivals[name], r.Sync.Skew)
	return i >= 0 && i < len(state.Arrivals[name])-1
}

// Answered notes that the refusing cluster has got a release which may be the fix.
func Answered(r *model.Refusal, now time.Time) {
	r.Sync.Next, r.Sync.Last, r.Sync.Over = cmp.Or(r.Sync.Next, now.Unix()), now.Unix(), false
}

// OnTrial reports that the refusing cluster has yet to prove a release which arrived at about this time.
func OnTrial(r *model.Refusal, arrived time.Time) bool {
	return !r.Mended && r.Sync.Last != 0 && arrived.Sub(time.Unix(r.Sync.Last, 0)).Abs() <= time.Duration(r.Sync.Skew)*time.Second
}

// Overtaken reports that the refusing cluster has passed over a release with no verdict, which others may still have.
func Overtaken(r *model.Refusal) bool {
	//guard:overtaken-fix-is-no-fix
	return r.Sync.Last > r.Sync.Next && !r.Sync.Over
}

// AwaitsFix names a change in the same place as a refused one, while it is open whether that is the fix or keeps the fault.
func AwaitsFix(r *model.Refusal, state *model.ClusterState) string {
	if suspects := overlap(r, state); len(suspects) > 0 && r.By != state.Cluster && (!r.Mended || Overtaken(r) && !hasFix(r, state)) {
		return suspects[0]
	}
	return ""
}

// hasFix reports a cluster that has a value which was put in place of a refused one.
func hasFix(r *model.Refusal, state *model.ClusterState) bool {
	return Shared(among(state.Attempt.Wanted.Changes, r.Fix), r.Release.Changes) != ""
}

// Elapse notes which of a refusal's commits have had their time to reach every cluster.
func Elapse(r *model.Refusal, now time.Time, reached func(time.Time) bool) {
	sync := &r.Sync
	if sync.Closed.IsZero() && reached(time.Unix(sync.Arrived+sync.Skew, 0)) {
		sync.Closed = now
	}
	sync.Over = sync.Over || sync.Last != 0 && reached(time.Unix(sync.Last+sync.Skew, 0))
}

// holdings lists all that a set's owner has given it, each as ROLE CHANGE.
func holdings(set *model.Set) []string {
	all := slices.Concat(Prefixed(imageChange, set.Template.Images), set.Template.Fields)
	if c := set.Configs; c != nil {
		for _, digest := range c.Contents(c.Now) {
			files, _ := c.Files(digest)
			all = append(append(all, configChange+"="+digest), Prefixed(fileChange, files)...)
		}
	}
	return Prefixed(string(set.Role)+" ", all)
}

// Reached returns what has been synced to every one of some clusters.
func Reached(ledger *model.Ledger, clusters []*model.Cluster) (all model.Synced) {
	for i, cluster := range clusters {
		var own model.Synced
		for _, set := range cluster.Sets {
			own.Runs = append(own.Runs, holdings(set)...)
		}
		slices.Sort(own.Runs)
		if state := ledger.Cluster(cluster.Key); state != nil {
			own.Arrivals = only(state.Arrivals, state.Latest().Changes)
		}
		if i == 0 {
			all = model.Synced{Runs: slices.Compact(own.Runs), Arrivals: own.Arrivals}
			continue
		}
		all.Runs = slices.DeleteFunc(all.Runs, func(item string) bool { return !has(own.Runs, item) })
		for name, times := range all.Arrivals {
			if other := own.Arrivals[name]; len(other) == 0 {
				delete(all.Arrivals, name)
			} else if latest(other) < latest(times) {
				all.Arrivals[name] = other
			}
		}
	}
	return all
}

func has(sorted []string, item string) bool {
	_, found := slices.BinarySearch(sorted, item)
	return found
}

// Lacks names a change of the cluster's release that has not reached some other clusters.
func (c Course) Lacks(others model.Synced) string {
	for _, set := range c.Sets {
		for _, change := range Precise(c.changes([]*model.Set{set})) {
			name := Name(change)
			theirs := others.Arrivals[name]
			arrived := len(theirs) > 0 && partner(c.Arrivals[name], theirs, seconds(c.Skew)) == len(theirs)-1
			if change != RestartChange && !arrived && !has(others.Runs, string(set.Role)+" "+change) {
				return name
			}
		}
	}
	return ""
}

// KeepsUp reports that another cluster's last change to something is from no later commit than this one's.
func (c Course) KeepsUp(theirs model.Arrivals, change string) bool {
	name := Name(change)
	if len(theirs[name]) == 0 {
		return true
	}
	i := partner(c.Arrivals[name], theirs[name], seconds(c.Skew))
	//guard:later-commit-proves-nothing=true
	return (i < 0 || i == len(theirs[name])-1) && c.Now.Unix() >= latest(theirs[name])+seconds(c.Skew)
}

// Repeated lists the wanted changes to something that an earlier commit has lately changed too.
func (c Course) Repeated() []string {
	return slices.DeleteFunc(slices.Clone(c.Attempt.Wanted.Changes), func(change string) bool { return len(c.Arrivals[Name(change)]) < 2 })
}
