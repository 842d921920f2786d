package deployment

import (
	"cmp"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// A template's revision is its hash. An earlier daemon hashed only the fields that it knew, and marks, ledgers and users'
// approvals have that hash. So the templates that it had named keep their names, which the ledger records once for each set.

// labelNewer is on a Deployment from a write that changes its newer fields until it is resumed. No earlier daemon has named that template.
const labelNewer = model.Name + "/newer-fields"

// hashes has a template's hash over all of its fields, and over those that our types know. They differ only if it has others.
type hashes struct{ whole, known string }

// Named implements model.Workload.
func (w *workload) Named(names map[string]string, state *model.ClusterState) *model.SetObject {
	if names == nil {
		names = w.firstNames(state)
	}
	if names == nil {
		return nil
	}
	d, sets := *w.Deployment, make([]*ReplicaSet, len(w.sets))
	d.names = names
	d.Set.Template.Hash = d.name(d.hashes)
	for i, r := range w.sets {
		sets[i] = new(*r)
		sets[i].Template.Hash = d.name(r.hashes)
	}
	return Join(&d, sets)
}

// Names implements model.Workload.
func (w *workload) Names() map[string]string { return w.names }

func (d *Deployment) name(of hashes) string { return cmp.Or(d.names[of.whole], of.whole) }

// firstNames returns nil until a template has a field that our types lack.
func (w *workload) firstNames(state *model.ClusterState) (names map[string]string) {
	var templates []hashes
	var inUse []string
	if w.live != nil {
		templates, inUse = append(templates, w.live.hashes), append(inUse, w.live.mark, w.live.Unmarked)
	}
	templates = append(templates, w.hashes)
	for _, r := range slices.SortedFunc(slices.Values(w.sets), func(a, b *ReplicaSet) int { return w.compare(b, a) }) {
		templates = append(templates, r.hashes)
	}
	if name := w.Set.Name; state != nil {
		inUse = append(inUse, state.Attempt.Wanted.Sets[name].Revision, state.Good.Sets[name].Revision, state.Before.Sets[name].Revision)
	}
	seen := map[string]bool{}
	for _, t := range templates {
		// Of those that the earlier daemon could not tell apart, the name goes to the one that runs.
		first := !seen[t.known]
		if seen[t.known] = true; t.whole == t.known || names[t.whole] != "" {
			continue
		}
		if names == nil {
			names = map[string]string{}
		}
		names[t.whole] = t.whole
		unnamed := t == w.hashes && w.Set.Labels[labelNewer] != "" && (w.live == nil || t != w.live.hashes)
		//guard:earlier-names-are-kept
		if first && !unnamed && slices.Contains(inUse, t.known) && !slices.Contains(inUse, t.whole) {
			// They swap, since a template without the newer fields may come yet.
			names[t.whole], names[t.known] = t.known, t.whole
		}
	}
	return names
}
