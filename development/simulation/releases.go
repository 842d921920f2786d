package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// canaryFor is how long a canary lasts, where the rules have checks.
const canaryFor = 40 * time.Second

// releases is what the world knows of bad releases.
type releases struct {
	// revisions has every template that a set has had, by name, as Kubernetes keeps them.
	revisions map[string]template
	// watching means that one bad release has been synced to every cluster, and that no owner has done anything since.
	watching bool
	// unchecked means that the config has at some time had no `trino:`, so that a bad release may have passed for good.
	unchecked bool
	// first is the cluster that the daemon gave it to.
	first      *cluster
	stepsTaken int
}

// excusesSpread lists the steps after which a bad release may rightly reach a second cluster:
// an owner changes what is to roll, or the first cluster cannot be checked for its own reasons.
var excusesSpread = []string{
	"reconfigure", "upgrade", "upgrade-all", "upgrade-everywhere", "break", "break-probe", "break-all", "revert", "scale", "shift", "pause", "after", "budget", "reload",
	"abort", "resize", "delete-node", "node-down", "unready", "sidecar-fails", "shuts-down", "take-out", "put-back",
	"expedite", "edit-configmap", "lose-configmap", "cordon", "leave-claim", "adopt", "deny-deletes",
}

// fields has all of a template but its image in one.
func (t template) fields() []string {
	t.image = 0
	return []string{"env CONFIG=" + t.String()}
}

// breakAll syncs one bad release to every cluster. N picks the check that it fails, and the sets that it changes.
func (w *world) breakAll(s step) {
	check, upgrades, ofCoordinator := []model.Topic{model.TopicProbe, model.TopicRehearsal, model.TopicCanary}[s.N%3], s.N/3 == 0, s.N/3 != 1
	if !w.Rules.Checks {
		check = model.TopicProbe
	}
	for _, c := range w.clusters {
		w.retemplate(c, func(of *set, t *template) {
			if upgrades {
				upgrade(of, t)
			}
			switch {
			case of.coordinator != ofCoordinator:
			case check == model.TopicProbe:
				t.failsProbe = true
			default:
				t.fails = check
			}
		})
	}
	w.watching = w.Rules.Trino && w.stepsTaken == 1 && !w.Fleet.Outsider
}

// stranded reports a pod that can do no work, since Kubernetes has put all of the other role on a newer version.
func (w *world) stranded(p *pod) bool {
	newer, same := false, false
	w.eachPod(func(other *pod) {
		if other.set.cluster == p.set.cluster && other.set.coordinator != p.set.coordinator {
			differs := other.template.image != p.template.image
			newer, same = newer || differs, same || !differs
		}
	})
	return newer && !same
}

// spreads judges a pod that is restarted for a rollout.
func (j *judge) spreads(p *pod) {
	switch c := p.set.cluster; {
	case !j.watching || p.set.undone != "":
	case j.first == nil:
		j.first = c
		j.reached["bad release"]++
	case j.stranded(p):
	case j.first != c && entryOf(j.entries.Stalls, j.first) != nil && c.mixed && c.unfit > 0 && c.unfit >= j.now-probeLife:
		// What Kubernetes has given it of the release has broken it already, and the first cluster has stalled.
	case j.first != c:
		j.fail("spread", "%s is restarted for the bad release that cluster %s already has", p, j.first)
	}
}

// refused reports a cluster whose release may have been called bad: by a check, or for having a part of another's.
func (j *judge) refused(c *cluster) bool {
	return c.failed || j.Rules.Undo && c.mixed && slices.ContainsFunc(j.clusters, func(other *cluster) bool {
		return other.failed || other != c && other.unverified
	})
}

// unrehearsed reports a release that may have been refused for want of the gateway, which a rehearsal needs.
func (j *judge) unrehearsed(c *cluster) bool {
	return j.Rules.Checks && (c.mixed || c.unproven) && j.gatewayDown >= progressDeadline
}

// finding is what a check sees on a cluster: the flaw of any new pod that serves. What failed before does not count.
func (w *world) finding(c *cluster, topic model.Topic) (found model.Finding) {
	w.eachPod(func(p *pod) {
		if p.set.cluster == c && p.serving() && p.template.fails == topic && p.template == p.set.template {
			found.Bad, c.failed = "a pod has "+p.template.String(), true
		}
	})
	return found
}

// WriteSet puts an earlier template back, as an undo does.
func (t *task) WriteSet(_ context.Context, write model.SetWrite) (done bool, err error) {
	w := t.world
	s := w.sets[slices.IndexFunc(w.sets, func(s *set) bool { return s.name == write.Set.Name })]
	err = t.request(writeClaim, func() error {
		if done = s.exists == present && s.uid == write.Target.UID && int64(s.generation) == write.Generation; done {
			w.logf("%s puts the template %s back into %s", t, write.Revision, s.name)
			w.reached["undo"]++
			s.undid = new(s.template)
			for _, read := range write.Set.Cluster.Sets {
				other := w.setNamed(read.Name)
				s.cluster.crossed = s.cluster.crossed || other.undid == nil && other.template.String() != read.Revision
			}
			w.edit(s, func(spec *spec) { spec.template = w.revisions[write.Revision] })
		}
		return nil
	})
	return done, err
}

type verdictEntry struct {
	Cluster, Release, State string
	Bad                     struct {
		Release string
		Mended  bool
	}
}

func (w *world) eachVerdict(visit func(*cluster, verdictEntry)) {
	var stored struct{ Verdicts []verdictEntry }
	if err := json.Unmarshal([]byte(latest(w.ledgers).Verdicts), &stored); err != nil {
		return // There are none yet.
	}
	for _, c := range w.clusters {
		for _, v := range stored.Verdicts {
			if v.Cluster == namespace+"/"+c.name {
				visit(c, v)
			}
		}
	}
}

// rule does what abort and promote do, to each cluster whose verdict they pick.
func (w *world) rule(order model.Order, picks func(*cluster, verdictEntry) bool) {
	w.eachVerdict(func(c *cluster, v verdictEntry) {
		if !picks(c, v) {
			return
		}
		w.logf("somebody rules %s on release %s of %s", order, strconv.Quote(v.Release), c)
		if order == model.OrderAbort {
			c.failed, c.aborted = true, true
		}
		w.edit(c.coordinator, func(spec *spec) {
			spec.ruling = model.Ruling{Order: order, Release: v.Release, At: epoch.Add(w.now)}.String()
		})
	})
}

// promoteByHand ends the holds that the manual leaves to a person: after an abort, an undo or a revert of one cluster alone.
func (w *world) promoteByHand() {
	w.rule(model.OrderAccept, func(c *cluster, v verdictEntry) bool {
		holdsFix := v.Bad.Release != "" && slices.ContainsFunc(w.clusters, func(other *cluster) bool {
			return other != c && (w.unchecked || other.unproven) && w.hasFlawedPod(other)
		})
		return holdsFix || v.State == "undone" || v.Bad.Mended || v.State == "bad" && (c.aborted || c.insisted || c.blurred)
	})
}

// blur is told of a slot that is about to get a pod.
func (w *world) blur(s *set, into *slot) {
	if w.unchecked && !s.coordinator && !s.template.failsProbe && into.taken == nil && w.hasFlawedPod(s.cluster) {
		s.cluster.blurred = true
	}
}

// hasFlawedPod reports a cluster with a pod that fails the probe.
func (w *world) hasFlawedPod(c *cluster) (has bool) {
	w.eachPod(func(p *pod) { has = has || p.set.cluster == c && p.template.failsProbe })
	return has
}

// syncAgain gives a cluster its owner's templates, where an undo has left ones that were never checked together and do not work.
func (w *world) syncAgain() {
	for _, c := range w.clusters {
		broken := func(s *set) bool {
			return s.template != s.template.mended() || s.template.image != c.coordinator.template.image
		}
		if !w.unchecked && !c.unproven && !c.crossed || !slices.ContainsFunc(c.sets, broken) {
			continue
		}
		if !slices.ContainsFunc(c.sets, func(s *set) bool { return s.undid != nil }) {
			continue
		}
		c.insisted = true
		// One sync has one image, though its sets may have been undone from different releases.
		image := cmp.Or(c.coordinator.undid, &c.coordinator.template).image
		for _, s := range c.sets {
			next := cmp.Or(s.undid, &s.template).mended()
			next.image = image
			w.edit(s, func(spec *spec) { spec.template = next })
		}
	}
}
