package backup_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/ledger/backup"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// These are the formats as they were first written, which every later release must read.
const (
	storedOff      = `[{"cluster":"trino/a","backend":"a","off":true,"unanswered":"2030-01-01T00:00:00Z"}]`
	storedReleases = `{"ledger":{"version":3,"configs":{"trino/a-worker":{"now":{"catalogs":"2"},"first":"1"}},"backup":{"serial":4,"of":"x"}},` +
		`"releases":{"version":1,"clusters":[{"cluster":"trino/a","good":{"id":"good","sets":{"a-worker":{"revision":"1"}}},` +
		`"attempt":{"wanted":{"id":"bad"},"arrived":"2030-01-01T00:00:00Z","purpose":"change","state":"refused","since":"2030-01-01T00:00:00Z"}}],` +
		`"refusals":[{"by":"trino/a","release":{"id":"bad"},"since":"2030-01-01T00:00:00Z","check":"probe","why":"no catalog"}]}}`
)

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	off   = model.OffBackend{Cluster: key("a"), Backend: "a", Off: true}
	none  = &model.Ledger{}
)

func key(name string) model.Key { return model.Key{Namespace: "trino", Name: name} }

type store struct {
	model.BackupRecord
	err    error
	writes int
	now    time.Time
}

func (s *store) ReadBackup(context.Context, string) (model.BackupRecord, error) {
	return s.BackupRecord, s.err
}

func (s *store) UpdateBackup(_ context.Context, _ string, change func(model.BackupRecord) model.BackupRecord) error {
	if s.err == nil {
		s.BackupRecord = change(s.BackupRecord)
		s.writes++
	}
	return s.err
}

// lead returns the Keeper of a new leader, and what it reads.
func (s *store) lead(t testing.TB) (*backup.Keeper, model.Readings) {
	keeper, snap := backup.New(s, "trino", func() time.Time { return s.now }), &model.Snapshot{}
	keeper.Fill(t.Context(), snap)
	return keeper, snap.Readings
}

// refusing is a ledger in which a has refused a release, b has none, and more clusters have one waiting.
func refusing(serial, waiting int) *model.Ledger {
	ledger := &model.Ledger{
		Backup: model.BackupMark{Serial: serial, Of: "x"}, Holds: []model.Hold{{UID: "not kept"}},
		Configs:  map[model.Key]model.ConfigRecord{key("a-worker"): {Now: model.Digests{"catalogs": "2"}, First: "1"}, key("b-worker"): {}},
		Refusals: []model.Refusal{{By: key("a"), Release: model.Release{ID: "bad"}, Since: epoch, Check: model.CheckProbe, Why: "no catalog"}},
		Clusters: []model.ClusterState{{
			Cluster: key("a"), Good: model.Release{ID: "good", Sets: map[string]model.Version{"a-worker": {Revision: "1"}}},
			Attempt: model.Attempt{Wanted: model.Release{ID: "bad"}, Arrived: epoch, Purpose: model.PurposeChange, State: model.StateRefused, Since: epoch},
		}, {Cluster: key("b")}},
	}
	for i := range waiting {
		ledger.Clusters = append(ledger.Clusters, model.ClusterState{Cluster: key(fmt.Sprintf("c%04d", i)), Attempt: model.Attempt{State: model.StateWaiting}})
	}
	return ledger
}

func TestTheNextLeaderFindsWhatIsSwitchedOff(t *testing.T) {
	s := &store{now: epoch}
	keeper, _ := s.lead(t)
	for range 3 {
		keeper.Keep(t.Context(), []model.OffBackend{off}, none)
	}
	keeper.Switched(t.Context(), model.Switch{Backend: "a"}, errors.New("refused"))
	if s.writes != 1 {
		t.Errorf("%d writes, want 1", s.writes)
	}
	keeper.Switched(t.Context(), model.Switch{Backend: "a"}, fmt.Errorf("no answer: %w", model.ErrUnanswered))
	if s.SwitchedOff != storedOff {
		t.Errorf("stored %s, want %s", s.SwitchedOff, storedOff)
	}
	want := off
	want.Unanswered = epoch
	if _, got := s.lead(t); !slices.Equal(got.OffBackends, []model.OffBackend{want}) {
		t.Errorf("read %v, want %v", got.OffBackends, want)
	}
}

func TestTheNextLeaderFindsWhatIsAtStake(t *testing.T) {
	s := &store{now: epoch}
	keeper, _ := s.lead(t)
	for range 3 {
		keeper.Keep(t.Context(), nil, refusing(4, 0))
	}
	if s.writes != 1 || s.Releases != storedReleases {
		t.Errorf("%d writes of %s, want 1 of %s", s.writes, s.Releases, storedReleases)
	}
	_, got := s.lead(t)
	if want := refusing(4, 0); !reflect.DeepEqual(got.Backup.Value.Clusters, want.Clusters[:1]) || !reflect.DeepEqual(got.Backup.Value.Refusals, want.Refusals) {
		t.Errorf("read %+v", got.Backup.Value)
	}
}

func TestALargeGroupKeepsWhatMattersMost(t *testing.T) {
	s := &store{now: epoch}
	keeper, _ := s.lead(t)
	keeper.Keep(t.Context(), nil, refusing(1, 2000))
	_, got := s.lead(t)
	if kept := got.Backup.Value; len(s.Releases) > 32<<10 || len(kept.Refusals) != 1 || kept.Cluster(key("a")) == nil || len(kept.Clusters) < 100 {
		t.Errorf("%d bytes have %d refusals and %d clusters", len(s.Releases), len(kept.Refusals), len(kept.Clusters))
	}
}

func TestALeaderThatWasFrozenUndoesNothing(t *testing.T) {
	s := &store{now: epoch}
	frozen, _ := s.lead(t)
	next, _ := s.lead(t)
	next.Keep(t.Context(), []model.OffBackend{off}, refusing(4, 0))
	frozen.Keep(t.Context(), []model.OffBackend{{Cluster: key("b"), Backend: "b", Off: true}}, refusing(3, 0))
	if s.Releases != storedReleases || !strings.Contains(s.SwitchedOff, `"a"`) || !strings.Contains(s.SwitchedOff, `"b"`) {
		t.Errorf("the record became %+v", s.BackupRecord)
	}
}

func TestTheRecordIsReadAgainOnceThePlanGoesByIt(t *testing.T) {
	for name, snap := range map[string]*model.Snapshot{
		"the ledger is damaged": {Unknown: model.Because(model.CodeLedgerUnreadable, "it is damaged")},
		"the ledger is deleted": {Fresh: map[model.Key]bool{}, Clusters: []*model.Cluster{{Key: key("a")}}},
	} {
		s := &store{now: epoch}
		keeper, _ := s.lead(t)
		s.BackupRecord, s.now = model.BackupRecord{SwitchedOff: storedOff, Releases: storedReleases}, epoch.Add(time.Minute)
		if keeper.Fill(t.Context(), snap); len(snap.Readings.OffBackends) != 1 || snap.Readings.Backup.Value.Backup.Serial != 4 {
			t.Errorf("%s: read %+v", name, snap.Readings)
		}
	}
}

func TestARecordThatCannotBeReadSaysSoAndIsNotOverwritten(t *testing.T) {
	s := &store{now: epoch, BackupRecord: model.BackupRecord{SwitchedOff: storedOff}, err: errors.New("down")}
	keeper, got := s.lead(t)
	s.err, s.now = nil, epoch.Add(time.Minute)
	keeper.Keep(t.Context(), []model.OffBackend{{Cluster: key("b"), Backend: "b", Off: true}}, none)
	if got.Backup.Err != "down" || !strings.Contains(s.SwitchedOff, strings.Trim(storedOff, "[]")) {
		t.Errorf("the error is %q, and the record became %s", got.Backup.Err, s.SwitchedOff)
	}
}

func TestAFailedWriteIsMadeAgain(t *testing.T) {
	s := &store{now: epoch, BackupRecord: model.BackupRecord{SwitchedOff: storedOff}}
	keeper, _ := s.lead(t)
	if s.err = errors.New("down"); keeper.Keep(t.Context(), nil, none) {
		t.Error("a failed write counts as stored")
	}
	s.err, s.now = nil, epoch.Add(6*time.Second)
	if keeper.Keep(t.Context(), nil, none); s.SwitchedOff != "[]" {
		t.Errorf("the record is %s, want it empty", s.SwitchedOff)
	}
}

// FuzzBackup wants no record to keep what one leader stores from reaching the next.
func FuzzBackup(f *testing.F) {
	f.Add(storedOff, storedReleases)
	f.Fuzz(func(t *testing.T, switchedOff, releases string) {
		s := &store{BackupRecord: model.BackupRecord{SwitchedOff: switchedOff, Releases: releases}, now: epoch}
		keeper, before := s.lead(t)
		keeper.Keep(t.Context(), []model.OffBackend{off}, refusing(5, 0))
		if _, after := s.lead(t); !slices.Contains(after.OffBackends, off) || after.Backup.Value.Backup.Serial < 5 {
			t.Fatalf("read %+v, and then %+v", before, after)
		}
	})
}
