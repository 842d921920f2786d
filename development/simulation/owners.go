package simulation

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Here is what the owners of the clusters do.

// retemplate is one sync of a cluster, so its sets always ask for one image. Kubernetes would roll one that has left the group.
func (w *world) retemplate(c *cluster, change func(*set, *template)) {
	if c.left() {
		return
	}
	for _, s := range c.sets {
		old := s.desired.template
		w.edit(s, func(spec *spec) { change(s, &spec.template) })
		s.previous = old
	}
}

func (w *world) retemplateSet(s *set, change func(*template)) {
	w.retemplate(s.cluster, func(of *set, t *template) {
		if of == s {
			change(t)
		}
	})
}

func upgrade(_ *set, t *template) { *t = template{image: t.image + 1} }

func (w *world) upgradeAll(step) {
	for _, c := range w.clusters {
		w.retemplate(c, upgrade)
	}
}

// reconfigure changes a variable. Variant 2 only removes one or brings it back, and 3 changes only a field of a newer Kubernetes.
func (w *world) reconfigure(s step) {
	w.retemplateSet(w.setOf(s), func(t *template) {
		switch *t = t.mended(); {
		case s.N == 2:
			t.slim = !t.slim
		case s.N == 3 && w.setOf(s).deployed != nil:
			t.newer = (t.newer + 1) % 3
		default:
			t.config++
		}
	})
}

// badVariants is each flaw, with a new image, on the workers alone, and on the coordinator alone.
const badVariants = 18

// checkable returns a flaw that the config can find.
func (w *world) checkable(f flaw) flaw {
	if !w.Rules.Checks && (f == failsRehearsal || f == failsCanary) {
		return failsProbe
	}
	return f
}

// breakAll syncs one bad release to every cluster.
func (w *world) breakAll(s step) {
	wrong := w.checkable([]flaw{failsProbe, failsRehearsal, failsCanary, crashing, noImage, noHeap}[s.N/9*3+s.N%3])
	upgrades, ofCoordinator := s.N%9/3 == 0, s.N%9/3 != 1
	for _, c := range w.clusters {
		w.retemplate(c, func(of *set, t *template) {
			if upgrades {
				upgrade(of, t)
			}
			if of.coordinator == ofCoordinator {
				t.flaw = wrong
			}
		})
	}
}

func (w *world) editConfigMap(s step) {
	for _, c := range w.clusters {
		if s.N == 1 || c == w.setOf(s).cluster {
			w.editCatalog(c, content{edit: c.catalog.content.edit + 1})
		}
	}
}

func (w *world) breakConfigMaps(s step) {
	for _, c := range w.clusters {
		w.editCatalog(c, content{edit: c.catalog.content.edit, flaw: w.checkable([]flaw{failsProbe, failsRehearsal, failsCanary, crashing}[s.N])})
	}
}

// mend takes the flaws out of a cluster's release, and changes nothing else.
func (w *world) mend(c *cluster) {
	if slices.ContainsFunc(c.sets, func(s *set) bool { return s.desired.template.flaw != "" }) {
		w.retemplate(c, func(_ *set, t *template) { *t = t.mended() })
	}
	w.editCatalog(c, content{edit: c.catalog.content.edit})
}

// leave takes a cluster's label off, with a sound release. A config that adopts every set would take it back.
func (w *world) leave(st step) {
	c := w.setOf(st).cluster
	if w.Fleet.Outsider || c.coordinator.departs {
		return
	}
	if w.mend(c); st.N == 1 {
		w.retemplate(c, upgrade)
	}
	for _, s := range c.sets {
		w.edit(s, func(spec *spec) { spec.departs = true })
	}
}

// rule does what abort and undo do: they name the release that the cluster's status shows.
func (w *world) rule(c *cluster, order model.Order) {
	if id := w.judge.releases.of(c).shown(); id != "" && !w.damaged && !c.coordinator.outside && !c.left() {
		w.judge.obeys(c, order == model.OrderAbort)
		w.edit(c.coordinator, func(spec *spec) {
			spec.ruling = model.Ruling{Order: order, Release: id, At: epoch.Add(w.now)}.String()
		})
	}
}

// expedite keeps the cluster's queries in variant 1.
func (w *world) expedite(s step) {
	c := w.setOf(s).cluster
	if c.expedited = max(c.expedited, w.now+s.For.duration()); s.N == 0 {
		c.mayCut = c.expedited
	}
	w.edit(c.coordinator, func(spec *spec) {
		spec.expedite = epoch.Add(w.now+s.For.duration()).Format(time.RFC3339) + when(s.N == 0, " "+model.FailQueries)
	})
}

// approve does what promote does for a manual stage.
func (w *world) approve() {
	for _, c := range w.clusters {
		if id := w.judge.releases.of(c).shown(); c.name == manualStage && w.Rules.Stages && id != "" {
			w.edit(c.coordinator, func(spec *spec) { spec.approved = id })
		}
	}
}

// left reports a cluster that the daemon has begun to let go.
func (c *cluster) left() bool {
	return slices.ContainsFunc(c.sets, func(s *set) bool { return s.departs && s.outside })
}
