package ledger_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestVerdictsAreStoredBesideALedgerOfFormatOne(t *testing.T) {
	a, b := model.Key{Namespace: "ns", Name: "a"}, model.Key{Namespace: "ns", Name: "b"}
	state := model.Ledger{Verdicts: []model.Verdict{{
		Cluster: a, Release: "r1", State: model.VerdictBad, Sets: map[string]model.Version{"a-worker": {Revision: "new"}},
		Bad: model.Refusal{Release: "r1", Check: model.CheckProbe, Waiting: map[model.Key]string{b: "r2"}},
	}}}
	record, err := ledger.Record(state, "1")
	if err != nil || record.Data != `{"version":1}` {
		t.Fatalf("stored %q, %v", record.Data, err)
	}
	var reader ledger.Reader
	if _, err := reader.Decode(model.Record{ResourceVersion: "0", Data: record.Data}); err != nil {
		t.Fatal(err)
	}
	if back, err := reader.Decode(record); err != nil || !reflect.DeepEqual(back, state) {
		t.Errorf("read back %+v, %v", back, err)
	}
	if !ledger.Pending(&model.Snapshot{}, model.Change{Ledger: state}) {
		t.Error("a new verdict is not worth a write")
	}
	for verdicts, want := range map[string]string{`{"version":2}`: "newer release", `{"version":1,"verdicts":[{"what":1}]}`: "unknown field", "{": "its verdicts"} {
		record.Verdicts = verdicts
		if _, err := ledger.Decode(record); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", verdicts, err, want)
		}
	}
}
