package ledger_test

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestRepeatedEntriesAreReadAsOne(t *testing.T) {
	const at = `"since":"2030-01-01T00:00:00Z"`
	read, err := ledger.Decode(model.Record{ResourceVersion: "1", Data: `{"version":1,"rolling":["ns/a","ns/b","ns/a"],"turns":[
		{"cluster":"ns/a","cause":"rollout","step":"rejoin",` + at + `,"backends":["y"],"ours":["y"],"restarted":true},
		{"cluster":"ns/b","cause":"label","step":"leave",` + at + `},
		{"cluster":"ns/a","cause":"rollout","step":"drain",` + at + `,"backends":["x","y"],"ours":["x"],"forced":true}],
		"stalls":[{"cluster":"ns/a",` + at + `},{"cluster":"ns/a",` + at + `}]}`})
	if err != nil {
		t.Fatal(err)
	}
	want := `{"version":3,"turns":[` +
		`{"cluster":"ns/a","cause":"rollout","step":"drain",` + at + `,"backends":["x","y"],"ours":["x","y"],"restarted":true},` +
		`{"cluster":"ns/b","cause":"label","step":"leave",` + at + `}],"stalls":[{"cluster":"ns/a",` + at + `,"attempt":"1970-01-01T00:00:00Z"}]}`
	if got := encode(t, read); got != want {
		t.Errorf("read as\n%s, want\n%s", got, want)
	}
}
