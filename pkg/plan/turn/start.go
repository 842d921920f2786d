package turn

import (
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// Start begins a turn only if it could finish: requests has one pod for each set that it will restart.
func (p *Planner) Start(fleet *safety.Fleet, cluster *model.Cluster, cause model.Cause, requests []safety.Request) (model.Turn, model.Reason) {
	// Everything is asked at once, so that the answers arrive together.
	routed, mistaken := p.routed(p.forRepair(fleet, cause), cluster, noWorse), p.mistaken(cluster, loosely)
	_, _, silent := p.queries(cluster, time.Time{})
	if p.hasGateway() {
		if !p.askGateway(closely, time.Time{}).Known(p.snap.Now) {
			return model.Turn{}, p.gatewayUnknown()
		}
		if no := p.unlisted(cluster, cluster.Backends).Or(p.unreadable(cluster)).Or(p.unsureOfSwitches(cluster)); !no.None() {
			return model.Turn{}, no
		}
	}
	if no := p.lostSite(cluster).Or(p.overwritten(cluster)).Or(known(mistaken)); !no.None() {
		return model.Turn{}, no
	}
	turn := model.Turn{Cluster: cluster.Key, Cause: cause, Step: model.StepDrain, Since: p.snap.Now, Coordinators: coordinatorUIDs(cluster)}
	if turn.Backends, turn.Exposed = p.leavable(cluster); len(turn.Backends) > 0 {
		turn.Step = model.StepLeave
	}
	no := p.needed(routed, absent{Cluster: cluster, backends: p.active(turn.Backends), rank: model.RankUntouched}, noWorse)
	p.unprotect(routed, cluster)
	for _, req := range requests {
		if !turn.Exposed {
			req.Standing = safety.Leaving
		}
		// The rule's own passing refusals say more than their echo in the gateway.
		if refusal := routed.Ask(req); refusal.Code == model.CodeOtherSetDown || refusal.Code == model.CodeTakingTurns || no.None() {
			no = refusal
		}
	}
	// A coordinator that cannot be asked never turns idle, and its cluster would sit outside for nothing. That reason
	// comes first: its peers lack the same login, and seem unavailable for it.
	if !silent.None() && !p.proceeds(cluster) && (no.None() || silent.Code == model.CodeTrinoUnknown) {
		return model.Turn{}, silent
	}
	if !no.None() {
		return model.Turn{}, p.awaited(cluster).Or(no)
	}
	if !mistaken.None() {
		return model.Turn{}, mistaken
	}
	return turn, model.Reason{}
}

func coordinatorUIDs(cluster *model.Cluster) string {
	var uids []string
	for _, c := range coordinators(cluster) {
		if c.pod != nil && !c.pod.Terminating {
			uids = append(uids, c.pod.UID)
		}
	}
	return strings.Join(uids, ",")
}
