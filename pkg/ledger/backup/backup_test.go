package backup_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/ledger/backup"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// stored is the format as it was first written, which every later release must read.
const stored = `[{"cluster":"trino/a","backend":"a","off":true,"unanswered":"2030-01-01T00:00:00Z"}]`

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	off   = model.OffBackend{Cluster: model.Key{Namespace: "trino", Name: "a"}, Backend: "a", Off: true}
	snap  = &model.Snapshot{Rules: config.Group{Trino: &config.Trino{Gateway: &config.Gateway{}}}}
)

type store struct {
	text   string
	err    error
	writes int
	now    time.Time
}

func (s *store) ReadBackup(context.Context, string) (model.BackupRecord, error) {
	return model.BackupRecord{SwitchedOff: s.text}, s.err
}

func (s *store) UpdateBackup(_ context.Context, _ string, change func(model.BackupRecord) model.BackupRecord) error {
	if s.err == nil {
		s.text = change(model.BackupRecord{SwitchedOff: s.text}).SwitchedOff
		s.writes++
	}
	return s.err
}

func (s *store) keeper() *backup.Keeper {
	return backup.New(s, "trino", func() time.Time { return s.now })
}

func TestTheNextLeaderFindsWhatIsSwitchedOff(t *testing.T) {
	s := &store{now: epoch}
	keeper := s.keeper()
	keeper.Read(t.Context(), snap)
	for range 3 {
		keeper.Keep(t.Context(), []model.OffBackend{off})
	}
	keeper.Switched(t.Context(), model.Switch{Backend: "a"}, errors.New("refused"))
	if s.writes != 1 {
		t.Errorf("%d writes, want 1", s.writes)
	}
	keeper.Switched(t.Context(), model.Switch{Backend: "a"}, fmt.Errorf("no answer: %w", model.ErrUnanswered))
	if s.text != stored {
		t.Errorf("stored %s, want %s", s.text, stored)
	}
	want := off
	want.Unanswered = epoch
	if got := s.keeper().Read(t.Context(), snap); !slices.Equal(got, []model.OffBackend{want}) {
		t.Errorf("read %v, want %v", got, want)
	}
}

func TestARecordThatCannotBeReadIsNotOverwritten(t *testing.T) {
	s := &store{now: epoch, text: stored, err: errors.New("down")}
	keeper := s.keeper()
	keeper.Read(t.Context(), snap)
	s.err, s.now = nil, epoch.Add(time.Minute)
	keeper.Keep(t.Context(), []model.OffBackend{{Backend: "b", Off: true}})
	if s.text != stored {
		t.Errorf("the record became %s", s.text)
	}
}

func TestAFailedWriteIsMadeAgain(t *testing.T) {
	s := &store{now: epoch, text: stored}
	keeper := s.keeper()
	keeper.Read(t.Context(), snap)
	s.err = errors.New("down")
	keeper.Keep(t.Context(), nil)
	s.err, s.now = nil, epoch.Add(time.Minute)
	if keeper.Keep(t.Context(), nil); s.text != "[]" {
		t.Errorf("the record is %s, want it empty", s.text)
	}
}

// FuzzSwitchedOff wants whatever one leader has read to reach the next.
func FuzzSwitchedOff(f *testing.F) {
	f.Add(stored)
	f.Fuzz(func(t *testing.T, text string) {
		s := &store{text: text, now: epoch}
		keeper := s.keeper()
		want := append(slices.Clone(keeper.Read(t.Context(), snap)), off)
		keeper.Keep(t.Context(), want)
		same := func(a, b model.OffBackend) bool {
			return a.Backend == b.Backend && a.Off == b.Off && a.Unanswered.Equal(b.Unanswered)
		}
		if got := s.keeper().Read(t.Context(), snap); !slices.EqualFunc(got, want, same) {
			t.Fatalf("stored %v, and read %v", want, got)
		}
	})
}
