package observe

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// candidate is a set that a budget may select.
type candidate struct {
	*model.Set
	// variants has the distinct labels among its slots: nearly always one or two.
	variants []labels.Set
	// expected is the labels of a missing pod, once they have been asked for.
	expected labels.Set
}

func newCandidate(set *model.Set) *candidate {
	c := &candidate{Set: set}
	var seen []*model.Shared
	for _, pod := range set.Slots {
		var shared *model.Shared
		if pod != nil {
			shared = pod.Shared
		}
		if !slices.Contains(seen, shared) {
			seen, c.variants = append(seen, shared), append(c.variants, c.labelsOf(pod))
		}
	}
	return c
}

// labelsOf gives a missing pod the labels that it will come back with: its pin's, and those that admission has
// given all of its siblings.
func (c *candidate) labelsOf(pod *model.Pod) labels.Set {
	if pod != nil {
		return pod.Labels
	}
	if c.expected == nil {
		var common labels.Set
		var last *model.Shared
		for _, sibling := range c.Slots {
			switch {
			case sibling == nil || sibling.Shared == last:
			case last == nil:
				common, last = maps.Clone(sibling.Labels), sibling.Shared
			default:
				last = sibling.Shared
				maps.DeleteFunc(common, func(key, value string) bool { return last.Labels[key] != value })
			}
		}
		template, _ := c.TemplateOf(c.Givable(c.Pin).Revision)
		c.expected = labels.Merge(common, template.Labels)
	}
	return c.expected
}

// selected counts the slots that a selector picks, and lists them unless that is all or none.
func (c *candidate) selected(selector labels.Selector, perPod bool) (int, map[int]bool) {
	matches := 0
	for _, variant := range c.variants {
		if selector.Matches(variant) {
			matches++
		}
	}
	if !perPod && matches == 0 {
		return 0, nil
	}
	if !perPod && matches == len(c.variants) {
		return c.Replicas, nil
	}
	only := map[int]bool{}
	for i, pod := range c.Slots {
		ordinal, all := c.Start+i, c.labelsOf(pod)
		if perPod && c.Numbered() {
			all = labels.Merge(all, labels.Set{model.LabelPodName: c.Pod(ordinal).Name, model.LabelPodIndex: strconv.Itoa(ordinal)})
		}
		if selector.Matches(all) {
			only[ordinal] = true
		}
	}
	return len(only), only
}

// index finds the sets that a budget could select, so that budgets times sets is never walked.
type index struct {
	byNamespace map[string][]*candidate
	byLabel     map[podLabel][]*candidate
}

func newIndex(sets []*model.Set) index {
	x := index{byNamespace: map[string][]*candidate{}, byLabel: map[podLabel][]*candidate{}}
	for _, set := range sets {
		c := newCandidate(set)
		x.byNamespace[set.Namespace] = append(x.byNamespace[set.Namespace], c)
		for _, variant := range c.variants {
			for key, value := range variant {
				at := podLabel{Namespace: set.Namespace, Key: key, Value: value}
				if list := x.byLabel[at]; len(list) == 0 || list[len(list)-1] != c {
					x.byLabel[at] = append(list, c)
				}
			}
		}
	}
	return x
}

// each calls visit for every set of which the budget selects a slot.
func (x index) each(budget *model.Budget, visit func(member model.Member, count int)) {
	requirements, _ := budget.Selector.Requirements()
	candidates, perPod := x.byNamespace[budget.Namespace], false
	for _, r := range requirements {
		if r.Key() == model.LabelPodName || r.Key() == model.LabelPodIndex {
			perPod = true
		} else if r.Operator() == selection.Equals {
			if list := x.byLabel[wanted(budget, r)]; len(list) < len(candidates) {
				candidates = list
			}
		}
	}
	for _, c := range candidates {
		if count, only := c.selected(budget.Selector, perPod); count > 0 {
			visit(model.Member{Set: c.Set, Only: only}, count)
		}
	}
}

// cover works out which slots each budget selects.
func (in *source) cover(snap *model.Snapshot) {
	budgets := in.cache.Budgets()
	if len(budgets) == 0 {
		return
	}
	inside := newIndex(snap.Sets)
	var covering []*model.Coverage
	for _, budget := range budgets {
		var members []model.Member
		total := 0
		inside.each(budget, func(member model.Member, count int) { members, total = append(members, member), total+count })
		if len(members) > 0 {
			covering = append(covering, &model.Coverage{Budget: budget, Members: members, Total: total})
		}
	}
	slices.SortFunc(covering, func(a, b *model.Coverage) int { return a.Compare(b.Key) })
	outside := newIndex(in.neighbours(snap, covering))
	for _, coverage := range covering {
		budget := coverage.Budget
		for _, member := range coverage.Members {
			member.Set.Budgets = append(member.Set.Budgets, coverage)
		}
		first, own := coverage.Members[0].Set, coverage.Total
		outside.each(budget, func(member model.Member, count int) {
			coverage.Total += count
			for i, pod := range member.Set.Slots {
				if member.Selects(member.Set.Start+i) && !member.Set.Up(pod, snap.Now) {
					coverage.OthersDown++
				}
			}
		})
		stranger := func(m model.Member) bool { return m.Set.Cluster != first.Cluster || m.Set.Role != model.Worker }
		switch {
		case coverage.Total > own && !snap.Rules.IgnoreBudgets:
			warn(snap, first, model.Because(model.CodeSharedBudget, "PodDisruptionBudget %s also selects pods outside group %s, which can go down without the daemon's knowing", budget.Name, snap.Group))
		case !slices.ContainsFunc(coverage.Members, stranger):
			coverage.WorkersOf = first.Cluster
		}
	}
	for _, set := range snap.Sets {
		warnOverlap(snap, set)
	}
}

// neighbours seats the sets outside the group that one of its budgets might select. Beside many groups, few are.
func (in *source) neighbours(snap *model.Snapshot, covering []*model.Coverage) (found []*model.Set) {
	if !slices.ContainsFunc(in.watched.all, func(set *model.SetObject) bool { return !in.own(set) }) {
		return nil
	}
	seated := map[*model.SetObject]bool{}
	for _, coverage := range covering {
		for _, other := range in.watched.mayHave(needed(coverage.Budget)) {
			if seated[other] || other.Namespace != coverage.Namespace || other.Replicas > maxSlots || in.own(other) {
				continue
			}
			set := &model.Set{SetObject: other}
			in.fill(&model.Snapshot{Now: snap.Now}, set)
			found, seated[other] = append(found, set), true
		}
	}
	return found
}

// needed lists labels that every pod has which a budget selects, without those that a pod has by its name.
func needed(budget *model.Budget) (all []podLabel) {
	requirements, _ := budget.Selector.Requirements()
	for _, r := range requirements {
		if r.Operator() == selection.Equals && r.Key() != model.LabelPodName && r.Key() != model.LabelPodIndex {
			all = append(all, wanted(budget, r))
		}
	}
	return all
}

func wanted(budget *model.Budget, equals labels.Requirement) podLabel {
	return podLabel{Namespace: budget.Namespace, Key: equals.Key(), Value: equals.ValuesUnsorted()[0]}
}

func warnOverlap(snap *model.Snapshot, set *model.Set) {
	if len(set.Budgets) < 2 {
		return
	}
	members := map[string]model.Member{}
	for _, budget := range set.Budgets {
		members[budget.Name] = budget.Members[slices.IndexFunc(budget.Members, func(m model.Member) bool { return m.Set == set })]
	}
	all := slices.Sorted(maps.Keys(members))
	for ordinal := set.Start; set.Has(ordinal); ordinal++ {
		names := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !members[name].Selects(ordinal) })
		if len(names) > 1 {
			warn(snap, set, model.Because(model.CodeSeveralBudgets,
				"PodDisruptionBudgets %s all select pod %s, so Kubernetes answers 500 to its eviction; keep one: minAvailableClusters replaces a budget across coordinators",
				strings.Join(names, ", "), set.PodName(ordinal)))
			return
		}
	}
}
