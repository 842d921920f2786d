package observe_test

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// readLive observes a fleet whose API server is ahead of its caches.
func readLive(t *testing.T, cached, server *picture.Fleet, confirm ...model.Key) *model.Snapshot {
	t.Helper()
	snap, err := cached.Observer(server).Live(t.Context(), cached.Snapshot(), confirm)
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func TestConfirmingASetReadsAllOfItsPods(t *testing.T) {
	set := picture.Key("a-worker")
	snap := readLive(t, picture.Draw("a:N/NNN"), picture.Draw("a:o/No_"), set)
	if pods := snap.Set(set).Slots; pods[1].Revision != "old" || pods[2] != nil || !snap.Confirmed(set) || snap.Confirmed(picture.Key("a-coordinator")) {
		t.Errorf("it has the pods %v, and has read %v", pods, snap.Fresh)
	}
}

func TestACacheThatIsBehindTheLedgerIsNoRevert(t *testing.T) {
	cached, server := picture.Draw("a:N/N"), picture.Draw("a:N/N")
	cached.Mount("catalogs", "a-worker")
	server.Mount("catalogs", "a-worker")
	set, edited := picture.Key("a-worker"), model.Digests{"catalogs": "second"}
	server.ConfigMaps["catalogs"] = "second"
	server.Store(model.Ledger{Configs: map[model.Key]model.ConfigRecord{set: {Now: edited}}})
	if got := readLive(t, cached, server).Set(set).Configs; !got.Now.Agree(edited) || len(got.Earlier) > 0 {
		t.Errorf("the record becomes %+v", got.ConfigRecord)
	}
}

func TestOnlyAnOnDeleteSetWithTheWebhookCanBeGivenAnEarlierTemplate(t *testing.T) {
	f := picture.Draw("a:/o b:/o c:/o")
	f.Pinning()
	f.Pins("b-worker", false)
	f.Set("c-worker").OnDelete = false
	for i, want := range []string{"old", "new", "new"} {
		set := f.Snapshot().Sets[i]
		if got := set.Givable(model.Version{Revision: "old"}).Revision; got != want {
			t.Errorf("a new pod of %s gets %s", set.Name, got)
		}
	}
}

func TestAPendingPodHasItsConfigMapsReadLive(t *testing.T) {
	cached, server := picture.Draw("a:N/P"), picture.Draw("a:N/P")
	cached.Mount("catalogs", "a-worker")
	server.Mount("catalogs", "a-worker")
	delete(server.ConfigMaps, "catalogs")
	if set := picture.Key("a-worker"); readLive(t, cached, server, set).Set(set).Configs.Missing.None() {
		t.Error("the one that has gone is not missed")
	}
}
