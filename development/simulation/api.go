package simulation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// call is a kind of request that the daemon waits for.
type call string

const (
	readLedger    call = "read-ledger"
	listSets      call = "list-sets"
	getPod        call = "get-pod"
	writeLedger   call = "write-ledger"
	writeHold     call = "write-hold"
	deletePod     call = "delete-pod"
	deactivateOne call = "deactivate"
	activateOne   call = "activate"
	getSet        call = "get-set"
	deleteSet     call = "delete-set"
	createSet     call = "create-set"
	writeClaim    call = "write-claim"
	writeSet      call = "write-set"
	writeBackup   call = "write-backup"
	writeStandby  call = "write-standby"
)

// mishap is what befalls a request.
type mishap string

const (
	fails mishap = "fails"
	// lingers times out, and takes effect later all the same.
	lingers mishap = "lingers"
	crashes mishap = "crashes"
	// stalls holds up one pass or request; freezes holds up the whole replica, which loses its lease.
	stalls  mishap = "stalls"
	freezes mishap = "freezes"
)

// trap waits for the next call of one kind, from any replica.
type trap struct {
	call   call
	mishap mishap
	// after lets the call take effect first.
	after bool
	lasts time.Duration
	// skips is how many calls it lets pass first.
	skips int
}

// fromCache is what the mutants change, to answer a live read from the cache.
const fromCache = false

var errRequest = errors.New("the request failed")

// request makes one call, with whatever trap has been set for it.
func (t *task) request(kind call, effect func() error) error {
	w := t.world
	if t.dead {
		return errRequest
	}
	i := slices.IndexFunc(w.traps, func(trap trap) bool { return trap.call == kind })
	if i < 0 {
		return effect()
	}
	if w.traps[i].skips--; w.traps[i].skips >= 0 {
		return effect()
	}
	trap := w.traps[i]
	w.traps = slices.Delete(w.traps, i, i+1)
	w.judge.trapped = w.now
	var err error
	if trap.after {
		err = effect()
	}
	w.logf("%s %s %s its %s takes effect", t, trap.mishap, either(trap.after, "after", "before"), kind)
	w.reached["call "+string(trap.mishap)]++
	switch trap.mishap {
	case fails:
		t.failed = true
		return errRequest
	case lingers:
		t.failed, t.delayed = true, true
		w.after(min(trap.lasts, requestLife), func() { _ = effect() })
		return errRequest
	case crashes:
		t.replica.crash(trap.lasts)
	case freezes:
		t.replica.freeze(trap.lasts)
		fallthrough
	case stalls:
		t.suspend(trap.lasts)
	}
	if t.dead {
		return errRequest
	}
	if !trap.after {
		err = effect()
	}
	return err
}

func (t *task) ReadLedger(context.Context, string) (record model.Record, err error) {
	version, cached := 0, t.Ledger(group)
	err = t.request(readLedger, func() error {
		record, version, t.failed = latest(t.world.ledgers), len(t.world.ledgers)-1, t.failed || t.world.damaged
		return nil
	})
	if err == nil {
		t.replica.remember(version)
	}
	//guard:live-ledger=true
	if fromCache {
		record.Data = cmp.Or(cached.Data, record.Data)
	}
	return record, err
}

func (t *task) ListSets(context.Context, string) (sets []*model.SetObject, err error) {
	err = t.request(listSets, func() error {
		t.list(t.world)
		sets = t.setsAt(len(t.world.setVersions) - 1)
		return nil
	})
	//guard:live-sets=true
	if fromCache {
		sets = t.Sets()
	}
	return slices.DeleteFunc(sets, func(set *model.SetObject) bool { return set.Group() == "" }), err
}

func (t *task) GetPod(_ context.Context, key model.Key) (found *model.Pod, err error) {
	err = t.request(getPod, func() error {
		s := t.world.ownerOf(key.Name)
		if _, ordinal, _ := key.Slot(); s.deployed == nil {
			t.read[&s.slots[ordinal]] = t.world.moment().tick
		}
		for _, p := range latest(t.world.podVersions)[s.index] {
			if p.Name == key.Name {
				found = p
			}
		}
		return nil
	})
	return found, err
}

// ReadSet reads any ReplicaSets, and then the pods.
func (t *task) ReadSet(_ context.Context, listed *model.SetObject) (set *model.SetObject, pods []*model.Pod, err error) {
	w := t.world
	s := w.setNamed(listed.Name)
	if set = listed; s.deployed != nil {
		set = deployment.Rejoin(listed, latest(w.replicaSets)[s.index])
	}
	err = t.request(getPod, func() error {
		pods = slices.Clone(latest(w.podVersions)[s.index])
		for i := range s.slots {
			t.read[&s.slots[i]] = w.moment().tick
		}
		return nil
	})
	return set, pods, err
}

func (t *task) WriteSet(ctx context.Context, write model.SetWrite) (done bool, err error) {
	w := t.world
	switch s := w.setNamed(write.Set.Name); {
	case write.Target.Kind == copies.KindConfigMap || write.Target.Kind == copies.KindTemplate:
		return t.writeCopy(ctx, s, write)
	case s.deployed != nil:
		return deployments.Write(t.sending(ctx), write)
	case write.Action == model.ActionLetGo:
		err = t.request(writeSet, func() error {
			if done = s.exists == present && strconv.Itoa(s.version) == write.ResourceVersion; done {
				w.letGo(s)
				w.publishSet(s)
			}
			return nil
		})
		return done, err
	}
	panic("the model lacks the write " + write.Action)
}

func (t *task) ReadBackup(context.Context, string) (record model.BackupRecord, err error) {
	err = t.request(readLease, func() error { record = t.world.backup; return nil })
	return record, err
}

func (t *task) UpdateBackup(_ context.Context, _ string, change func(model.BackupRecord) model.BackupRecord) error {
	w := t.world
	read := w.backup
	next := change(read)
	return t.request(writeBackup, func() error {
		switch {
		case w.backup == read:
			w.backup = next
		case slices.Contains(t.replica.tasks, t):
			// Its sender is still there to try again.
			w.backup = change(w.backup)
		}
		return nil
	})
}

// loseLedger deletes it, or damages it for a while: in variant 1 its holds and turns, and in 2 its releases.
// The runbook has a damaged one deleted.
func (w *world) loseLedger(s step) {
	record := latest(w.ledgers)
	switch {
	case record.Data == "":
		return
	case s.N == 0:
		record = model.Record{}
	case s.N == 1:
		record.Data = "{damaged"
	default:
		record.Releases = "{damaged"
	}
	w.damaged = s.N > 0
	w.judge.losesLedger(w.damaged)
	w.publishLedger(record)
	w.after(s.For.duration(), func() {
		if w.damaged {
			w.logf("somebody deletes the damaged ledger")
			w.loseLedger(step{})
		}
	})
}

func (t *task) WriteLedger(_ context.Context, _ string, record model.Record) error {
	w, next, kind := t.world, parse[entries](record.Data), writeLedger
	if len(w.judge.newHolds(next)) > 0 {
		kind = writeHold
	}
	// A write that lingers takes effect during a later pass.
	version, sender := 0, t.sight
	err := t.request(kind, func() error {
		//guard:compare-and-swap
		if record.ResourceVersion != latest(w.ledgers).ResourceVersion {
			w.logf("%s cannot write the ledger, which has changed since it was read", t)
			w.reached["conflict"]++
			return model.ErrConflict
		}
		t.tellWrite(latest(w.ledgers), record)
		w.judge.stored(sender, next, record.Releases)
		version = len(w.ledgers)
		w.publishLedger(record)
		return nil
	})
	if err == nil {
		t.replica.remember(version)
	}
	return err
}

func (t *task) DeletePod(_ context.Context, key model.Key, uid string) (done bool, err error) {
	w, decided := t.world, t.began.at
	if p := w.podNamed(key); p.alive() && p.uid == uid && !t.dead {
		w.judge.sendsDelete(t, p)
	}
	err = t.request(deletePod, func() error {
		p := w.podNamed(key)
		if w.denies(p, decided) {
			if p.denied = p.uid == uid; p.denied && !t.delayed {
				p.deniedTo, p.deniedAt = t, w.now
			}
			return errDenied
		}
		//guard:uid-precondition=true
		same := p != nil && p.uid == uid
		if done = p != nil && same; !done {
			w.reached["delete of a pod that had gone"]++
		} else if p.alive() {
			w.logf("%s deletes %s", t, p)
			w.judge.disrupt(p)
		}
		return nil
	})
	return done, err
}
