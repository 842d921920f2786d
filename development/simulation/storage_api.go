package simulation

import (
	"context"
	"strconv"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const claimTemplate = "data"

// A task is also its term's observe.StorageAPI. A selector is the set's name, and a volume's name is its claim's.

func (w *world) claimSlot(name string) (*set, *slot) {
	key, ordinal, _ := keyOf(strings.TrimPrefix(name, claimTemplate+"-")).Slot()
	s := w.setNamed(key.Name)
	return s, &s.slots[ordinal]
}

func (t *task) GetSet(_ context.Context, key model.Key) (live *model.LiveSet, err error) {
	err = t.request(getSet, func() error {
		if s := t.world.setNamed(key.Name); s.exists != absent {
			live = &model.LiveSet{SetObject: latest(t.world.setVersions)[s.index], Selector: s.name, OwnsClaims: true, Pods: s.status.pods}
		}
		return nil
	})
	return live, err
}

func (t *task) Orphaned(context.Context, model.Key) (bool, error) { return true, nil }
func (t *task) Expands(context.Context, string) (bool, error)     { return true, nil }
func (t *task) Rehearse(context.Context, model.Resize) error      { return nil }

func (t *task) ListClaims(ctx context.Context, _, selector string) ([]*model.Claim, error) {
	var claims []*model.Claim
	for ordinal := range ordinals {
		if found, _ := t.GetClaim(ctx, keyOf(claimTemplate+"-"+selector).Pod(ordinal)); found != nil {
			claims = append(claims, found)
		}
	}
	return claims, nil
}

func (t *task) GetClaim(_ context.Context, key model.Key) (*model.Claim, error) {
	if _, slot := t.world.scratchSlot(key.Name); slot != nil {
		return slot.scratch.object(key), nil
	}
	_, slot := t.world.claimSlot(key.Name)
	c := slot.claim
	if c == nil {
		return nil, nil
	}
	found := &model.Claim{
		Key: key, UID: c.uid, ResourceVersion: strconv.Itoa(c.version), Generated: true,
		Volume: key.Name, Class: "local", Request: c.request, Capacity: c.capacity,
	}
	if c.owner != "" {
		found.Owners = []model.Object{{Kind: "StatefulSet", UID: c.owner}}
	}
	if c.awaits > 0 {
		found.AwaitsNode = epoch.Add(c.awaits)
	}
	return found, nil
}

func (t *task) ClaimUsers(_ context.Context, key model.Key) ([]model.ClaimUser, error) {
	if _, slot := t.world.claimSlot(strings.TrimSuffix(key.Name, "-"+ephemeralVolume)); slot.pod != nil {
		return []model.ClaimUser{{Name: slot.pod.name, Scheduled: !slot.pod.unschedulable}}, nil
	}
	return nil, nil
}

func (t *task) GetTie(_ context.Context, volume string) (*model.Tie, error) {
	tie := &model.Tie{Place: "its node"}
	if _, slot := t.world.claimSlot(volume); slot.claim == nil || slot.claim.nodeGone == 0 {
		tie.Nodes = []model.Host{{Name: tie.Place, Unschedulable: slot.claim != nil && t.world.now < slot.claim.uncordoned}}
	}
	return tie, nil
}

// SaveSet keeps the spec in the world, and puts its number in place of a manifest.
func (t *task) SaveSet(_ context.Context, key model.Key, sizes map[string]int64) (model.Resize, error) {
	w := t.world
	s := w.setNamed(key.Name)
	if s.exists == absent {
		return model.Resize{}, errRequest
	}
	w.saved = append(w.saved, s.spec)
	return model.NewResize(latest(w.setVersions)[s.index], sizes, []byte(strconv.Itoa(len(w.saved)-1))), nil
}

func (t *task) WriteVolume(_ context.Context, step model.VolumeStep) (done bool, err error) {
	w, kind := t.world, writeClaim
	switch step.Action {
	case model.VolumeOrphan:
		kind = deleteSet
	case model.VolumeCreate:
		kind = createSet
	case model.VolumeRestore, model.VolumeSave:
		return step.Action == model.VolumeRestore, nil
	}
	err = t.request(kind, func() error {
		w.logf("%s asks to %s", t, step)
		if kind == writeClaim {
			done = w.writeClaim(t, step)
		} else {
			done = w.recreate(step)
		}
		return nil
	})
	return done, err
}

func (w *world) recreate(step model.VolumeStep) bool {
	s, intent := w.setNamed(step.Target.Name), step.Intent
	//guard:set-preconditions=true
	unchanged := s.uid == intent.UID && strconv.Itoa(s.version) == intent.ResourceVersion
	switch {
	case step.Action == model.VolumeCreate && s.exists == absent:
		saved, _ := strconv.Atoi(string(intent.Manifest))
		w.create(s, w.saved[saved], intent.Sizes[claimTemplate])
	case step.Action == model.VolumeOrphan && s.exists == present && unchanged:
		w.judge.orphans(s)
		w.orphan(s)
	default:
		return false
	}
	return true
}

func (w *world) writeClaim(t *task, step model.VolumeStep) bool {
	if step.Action == model.VolumeClear {
		return w.clearScratch(step)
	}
	s, slot := w.claimSlot(step.Target.Name)
	c := slot.claim
	switch {
	case c == nil || c.uid != step.UID || strconv.Itoa(c.version) != step.ResourceVersion:
		return false
	case step.Action == model.VolumeGrow:
		w.expand(c, step.Size)
	default:
		w.judge.losesClaim(t, s, slot)
		slot.claim = nil
		w.after(adoption, func() { w.reconcile(s) })
	}
	return true
}
