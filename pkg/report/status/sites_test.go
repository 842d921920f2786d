package status

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
)

var sitesNow = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func doneGroup(name, cluster string) string {
	return (&Group{Name: name, State: Done, Clusters: []Cluster{{Name: cluster, State: Done, Sets: []Set{{Pods: "NN"}}}}}).encode()
}

func lostSince(name string, heard time.Time) model.Site {
	return model.Site{Name: name, Heard: heard, Unknown: model.Because(model.CodeSiteUnknown, "site %s is unknown", name)}
}

// publishSites returns what a leader with the group prod stores.
func publishSites(before map[string]string, now time.Time, seen ...model.Site) map[string]string {
	wanted := map[string]string{"prod": doneGroup("prod", "a")}
	wanted[""] = stored{Daemon: &Daemon{Identity: "d", Groups: []string{"prod"}, Sites: copySites(seen, before, wanted, now)}}.encode()
	return wanted
}

func readSites(t *testing.T, statuses map[string]string, running bool) Status {
	t.Helper()
	s, err := decode(statuses)
	if err != nil {
		t.Fatal(err)
	}
	s.Running = running
	s.addSites(statuses)
	return s
}

var west = model.Site{Name: "west", Heard: sitesNow, Statuses: map[string]string{"": "its own", "prod": doneGroup("prod", "b"), "etl": doneGroup("etl", "c")}}

func TestScopesAcrossSites(t *testing.T) {
	s := readSites(t, publishSites(nil, sitesNow, lostSince("north", sitesNow), west), true)
	for want, scope := range map[string]Scope{
		"prod north west/etl west/prod": {},
		"prod north west/prod":          {Group: "prod"},
		"west/prod":                     {Group: "west/prod"},
		"north":                         {Group: "north/prod"},
		"north west/etl":                {Clusters: []string{"c", "maybe-in-the-north"}},
	} {
		narrow, err := s.Narrow(scope)
		var got []string
		for _, g := range narrow.Groups {
			got = append(got, g.Name)
		}
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%+v leaves %v (%v), want %s", scope, got, err, want)
		}
	}
	for _, group := range []string{"west/none", "south/prod", "/prod/"} {
		if _, err := s.Narrow(Scope{Group: group}); err == nil {
			t.Errorf("group %s was found", group)
		}
	}
}

func TestWhatCannotBeSeenIsNeverDone(t *testing.T) {
	if s := readSites(t, publishSites(nil, sitesNow, west), true); s.Gravest().State != Done || s.Progress().Done != 6 {
		t.Fatalf("with all in sight: %+v", s)
	}
	for name, s := range map[string]Status{
		"a lost site":           readSites(t, publishSites(nil, sitesNow, lostSince("west", sitesNow)), true),
		"a site not yet asked":  readSites(t, publishSites(nil, sitesNow, model.Site{Name: "west", Unknown: model.Because(model.CodeTurn, "not yet")}), true),
		"a group without right": readSites(t, publishSites(nil, sitesNow, model.Site{Name: "west", Unread: map[string]string{"prod": "forbidden"}}), true),
		"a newer format":        readSites(t, publishSites(nil, sitesNow, model.Site{Name: "west", Statuses: map[string]string{"prod": `{"version":2}`}}), true),
		"no daemon to copy it":  readSites(t, publishSites(nil, sitesNow, west), false),
	} {
		if g := s.Gravest(); g.State != Unknown || g.Site != "west" || g.Reason.Next != reasons.Advice(model.CodeSiteUnknown) {
			t.Errorf("%s gives %+v", name, g)
		}
	}
}

func TestALostSiteKeepsItsAgeAcrossLeaders(t *testing.T) {
	first := publishSites(nil, sitesNow, lostSince("west", sitesNow.Add(-time.Minute)))
	later := sitesNow.Add(9 * time.Minute)
	s := readSites(t, publishSites(first, later, lostSince("west", time.Time{})), true)
	for _, shown := range []Status{s, s.here()} {
		var out strings.Builder
		Printer{Out: &out, Now: later}.Status(shown)
		if text := out.String(); strings.Count(text, "Site west is UNKNOWN") != 1 || !strings.Contains(text, "(10m ago)") {
			t.Errorf("printed\n%s", text)
		}
	}
}
