package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller/action"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/volumes"
)

const (
	// Storage is read again after a quarter of the time for which it has not changed, within these bounds.
	quickestRead = 500 * time.Millisecond
	slowestRead  = 30 * time.Second
	// attemptMemory outlasts the longest pause before a step is tried again.
	attemptMemory = time.Hour
)

// StorageAPI reads and writes claims, volumes, nodes and whole sets, all live. A Get returns nil for what does not exist.
type StorageAPI interface {
	GetSet(ctx context.Context, set model.Key) (*model.LiveSet, error)
	// Orphaned reports a ControllerRevision that exists and has no owner.
	Orphaned(ctx context.Context, revision model.Key) (bool, error)
	ListClaims(ctx context.Context, namespace, selector string) ([]*model.Claim, error)
	GetClaim(ctx context.Context, claim model.Key) (*model.Claim, error)
	ClaimUsers(ctx context.Context, claim model.Key) ([]model.ClaimUser, error)
	Expands(ctx context.Context, class string) (bool, error)
	// GetTie returns nil for a volume that is not local to certain nodes.
	GetTie(ctx context.Context, volume string) (*model.Tie, error)
	// SaveSet returns the intent to re-create a set with these sizes. It writes nothing.
	SaveSet(ctx context.Context, set model.Key, sizes map[string]int64) (model.Resize, error)
	// Rehearse asks whether every write of an intent would be let through, and changes nothing.
	Rehearse(ctx context.Context, intent model.Resize) error
	// WriteVolume reports false, and no error, if a precondition failed or the set to create exists.
	WriteVolume(ctx context.Context, step model.VolumeStep) (bool, error)
}

// Storage reads for one group what its plans need, no more often than is useful, and remembers how the writes went.
type Storage struct {
	api StorageAPI
	now func() time.Time

	known model.Storage
	// subject is what known was read for. It is read again once that changes, or at due.
	subject      string
	due, changed time.Time
	// wake is when there may be something to read that there is not yet.
	wake    time.Time
	usersAt time.Time
}

// NewStorage returns a Storage that has read nothing. With a nil api it never does.
func (o *Observer) NewStorage(api StorageAPI) *Storage {
	return &Storage{api: api, now: o.opts.Now, known: model.Storage{Tried: map[string]model.StepTry{}}}
}

// Recent returns what was last read, unless that is due again. It makes no request for a group that needs none.
func (s *Storage) Recent(ctx context.Context, snap *model.Snapshot) model.Storage {
	// A live snapshot that is about something else must not wait for storage.
	if s.api != nil && snap.Fresh == nil {
		needs := volumes.Needed(snap)
		if s.wake = needs.Wake; storageSubject(snap, needs) != s.subject || !s.due.IsZero() && !s.now().Before(s.due) {
			s.read(ctx, snap, needs)
		}
	}
	return s.copy()
}

// Fresh reads everything again, together with what only the intended steps need.
func (s *Storage) Fresh(ctx context.Context, snap *model.Snapshot, intended []model.VolumeStep) model.Storage {
	if s.api == nil {
		return s.copy()
	}
	// This comes first, so that the set and the nodes are the last things read before a delete.
	saved := s.prepare(ctx, snap, intended)
	s.read(ctx, snap, volumes.Needed(snap))
	fresh := s.copy()
	fresh.Fresh, fresh.Saved = true, saved
	return fresh
}

// Due returns when Recent would next read; zero for never.
func (s *Storage) Due() time.Time {
	if s.due.IsZero() || !s.wake.IsZero() && s.wake.Before(s.due) {
		return s.wake
	}
	return s.due
}

// Tried notes how a step's write went, and has everything read again.
func (s *Storage) Tried(step model.VolumeStep, err error) {
	s.note(step, err)
	s.subject = "written"
}

// Now is the time on the clock that its snapshots go by.
func (s *Storage) Now() time.Time { return s.now() }

func (s *Storage) copy() model.Storage {
	known := s.known
	known.Tried = maps.Clone(known.Tried)
	return known
}

func (s *Storage) note(step model.VolumeStep, err error) {
	attempt := model.StepTry{At: s.now(), Refused: errors.Is(err, model.ErrRefused)}
	if err != nil {
		attempt.Err = err.Error()
	}
	s.known.Tried[step.ID()] = attempt
}

func (s *Storage) prepare(ctx context.Context, snap *model.Snapshot, intended []model.VolumeStep) (saved *model.Resize) {
	ctx, cancel := context.WithTimeout(ctx, action.StorageBudget)
	defer cancel()
	users := map[model.Key][]model.ClaimUser{}
	for _, step := range intended {
		switch step.Action {
		case model.VolumeSave:
			intent, err := s.api.SaveSet(ctx, step.Target, step.Sizes)
			if err == nil && snap.Ledger.Resize.None() {
				err = s.api.Rehearse(ctx, intent)
			}
			if err != nil {
				s.note(step, err)
				continue
			}
			delete(s.known.Tried, step.ID())
			saved = &intent
		case model.VolumeRelease, model.VolumeClear:
			if found, err := s.api.ClaimUsers(ctx, step.Target); err != nil {
				s.note(step, err)
			} else {
				users[step.Target] = found
			}
		}
	}
	s.known.Users, s.usersAt = users, s.now()
	return saved
}

func storageSubject(snap *model.Snapshot, needs volumes.Needs) string {
	var text []byte
	for _, set := range needs.Sets {
		text = fmt.Append(text, set.Key, set.UID, set.Generation, set.StatusCurrent, set.Deleting, set.ReadyReplicas, set.Sizes)
		if set.Key == snap.Ledger.Resize.Set {
			text = fmt.Append(text, set.ResourceVersion, snap.Ledger.Resize.ResourceVersion)
		}
	}
	for _, pod := range needs.Pods {
		text = fmt.Append(text, pod.Pod.UID)
	}
	return string(text)
}

func (s *Storage) read(ctx context.Context, snap *model.Snapshot, needs volumes.Needs) {
	ctx, cancel := context.WithTimeout(ctx, action.StorageBudget)
	defer cancel()
	sets, pods := map[model.Key]model.SetStorage{}, map[model.Key]model.PodStorage{}
	for _, set := range needs.Sets {
		sets[set.Key] = s.readSet(ctx, set, snap.Ledger.Resize)
	}
	for _, pod := range needs.Pods {
		pods[pod.Key()] = s.readPod(ctx, pod)
	}

	now, about := s.now(), storageSubject(snap, needs)
	if about != s.subject || !reflect.DeepEqual(sets, s.known.Sets) || !reflect.DeepEqual(pods, s.known.Pods) {
		s.changed = now
	}
	s.known.Sets, s.known.Pods, s.known.At, s.subject = sets, pods, now, about
	switch pause := min(max(now.Sub(s.changed)/4, quickestRead), slowestRead); {
	case about == "":
		s.due = time.Time{}
	case ctx.Err() != nil:
		s.due = now.Add(max(pause, action.StorageBudget))
	default:
		s.due = now.Add(pause)
	}
	if now.Sub(s.usersAt) > slowestRead {
		s.known.Users = nil
	}
	maps.DeleteFunc(s.known.Tried, func(_ string, attempt model.StepTry) bool { return about == "" || now.Sub(attempt.At) > attemptMemory })
}
