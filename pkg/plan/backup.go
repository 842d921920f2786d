package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file keeps a lost ledger from making a bad release good.

const (
	// unseenRelease stands in a restored refusal for whatever a cluster has waiting when it is next seen.
	unseenRelease = "?"
	backupRetry   = 5 * time.Second
)

// restore says why the ledger cannot be planned from, and brings it up to its backup where it is behind.
// Pods were compared with what the ledger said before, so nothing else is done in this plan.
func (p *planner) restore() model.Reason {
	reading := p.snap.Readings.Backup
	if !p.snap.Unknown.None() || len(p.snap.Clusters) == 0 {
		return model.Reason{}
	}
	for _, cluster := range p.snap.Clusters {
		//guard:first-sight-needs-the-backup
		if reading.Err != "" && p.ledger.Cluster(cluster.Key) == nil {
			p.timers.Reached(p.snap.Now.Add(backupRetry))
			return model.Because(model.CodeRequestFailed, "cluster %s is not in the ledger, and the ledger's backup cannot be read: %s", cluster.Name, reading.Err)
		}
	}
	backup, serial := reading.Value, p.ledger.Backup.Serial
	emptied := serial == backup.Backup.Serial && len(p.ledger.Clusters) == 0 && len(backup.Clusters) > 0
	//guard:lost-ledger-is-restored=true
	if serial >= backup.Backup.Serial && !emptied {
		return model.Reason{}
	}
	// What an older ledger says of the other clusters may be out of date too, so they are seen afresh.
	backup = backup.Clone()
	p.ledger.Backup, p.ledger.Clusters, p.ledger.Refusals = backup.Backup, backup.Clusters, backup.Refusals
	p.ledger.Configs, p.ledger.Revisions = backup.Configs, backup.Revisions
	//guard:lost-resize-is-restored
	if p.ledger.Resize.None() {
		p.ledger.Resize = backup.Resize
	}
	for _, turn := range backup.Turns {
		if p.ledger.Turn(turn.Cluster) == nil {
			p.ledger.Turns = append(p.ledger.Turns, turn)
		}
	}
	for i := range p.ledger.Refusals {
		r := &p.ledger.Refusals[i]
		waiting := map[model.Key]string{}
		maps.Copy(waiting, r.Waiting)
		for _, cluster := range p.snap.Clusters {
			// Its releases may have other IDs now, as the record of its ConfigMaps starts again.
			//guard:restored-refusal-holds-the-unseen
			if p.ledger.Cluster(cluster.Key) == nil && cluster.Key != r.By && r.From == "" && (!r.Mended || waiting[cluster.Key] != "") {
				waiting[cluster.Key] = unseenRelease
			}
		}
		r.Waiting = waiting
	}
	lost := model.Because(model.CodeLedgerLost, "the ledger of group %s was deleted or replaced by an older one; its refusals and the releases under way are restored from the daemon's Lease", p.snap.Group)
	p.warn(nil, lost)
	return lost
}

// nameUnseen has the restored refusals hold what a cluster is first seen with, and nothing later.
func (p *planner) nameUnseen(c *Cluster) {
	for i := range p.ledger.Refusals {
		if r := &p.ledger.Refusals[i]; r.Waiting[c.Key] == unseenRelease && c.Observed() {
			if r.Waiting = model.With(r.Waiting, c.Key, c.attempt().Wanted.ID); c.is(model.StateGood) {
				r.Waiting = model.Without(r.Waiting, c.Key)
			}
		}
	}
}

// markBackup has the backup written again once a release has begun, been refused, turned back or ended, a turn has been
// parked, or a set is to be re-created.
func (p *planner) markBackup() {
	digest, states, parked := "", p.ledger.AtStake(), p.ledger.ParkedTurns()
	if len(states)+len(parked)+len(p.ledger.Refusals) > 0 || !p.ledger.Resize.None() {
		sum := sha256.New()
		if r := &p.ledger.Resize; !r.None() {
			_, _ = fmt.Fprintln(sum, r.UID, r.ResourceVersion, r.Restored, r.Outline.TemplateHash, r.Outline.Replicas)
		}
		for _, s := range states {
			a := &s.Attempt
			_, _ = fmt.Fprintln(sum, s.Cluster, s.Good.Sets, s.Pins, s.Accepted, s.Ruled.Unix(), a.Wanted.ID, a.Purpose, a.Begun.IsZero(), a.Open())
		}
		for _, r := range p.ledger.Refusals {
			_, _ = fmt.Fprintln(sum, r.By, r.Release.ID, r.Check, r.Waiting, r.Undo, r.Untried, r.Doubted, r.Mended, r.From, r.Sync.Closed.Unix(), r.Sync.Last)
		}
		for _, turn := range parked {
			_, _ = fmt.Fprintln(sum, turn.Cluster, turn.Ours)
		}
		digest = fmt.Sprintf("%x", sum.Sum(nil)[:6])
	}
	if mark := &p.ledger.Backup; mark.Of != digest {
		mark.Serial, mark.Of = mark.Serial+1, digest
	}
}
