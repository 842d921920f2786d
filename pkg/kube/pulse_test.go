package kube

import (
	"strings"
	"testing"
	"time"
)

func TestStale(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(1_900_000_000+int64(second), 0) }
	// read is the lease as seen at a second of our clock.
	type read struct {
		at, renewed int
		holder      string
	}
	for name, tc := range map[string]struct {
		reads      []read
		publisher  string
		now, since int
		why        string
	}{
		"nothing heard yet":               {nil, "a", 100, 0, ""},
		"a leader that renews":            {[]read{{0, 0, "a"}, {9, 9, "a"}}, "a", 10, 0, ""},
		"whose clock is an hour behind":   {[]read{{0, -3600, "a"}, {1, -3599, "a"}}, "a", 2, 0, ""},
		"a frozen API server":             {[]read{{0, 0, "a"}, {1, 1, "a"}}, "a", 7, 1, "API server does not answer"},
		"a killed leader":                 {[]read{{0, 0, "a"}, {1, 1, "a"}, {7, 1, "a"}}, "a", 7, 1, "stopped renewing"},
		"one that died before we started": {[]read{{0, -9, "a"}}, "a", 0, -9, "stopped renewing"},
		"one that gave the lease up":      {[]read{{0, 0, "a"}, {1, 1, ""}, {7, 1, ""}}, "a", 7, 0, "stopped renewing"},
		"a successor that cannot publish": {[]read{{0, 0, "a"}, {16, 16, "b"}}, "a", 17, 0, "has not published"},
		"a successor that has published":  {[]read{{0, 0, "a"}, {16, 16, "b"}}, "b", 17, 0, ""},
		"a dry run":                       {[]read{{0, 0, ""}}, "", 1, 0, ""},
		"a dry run that is cut off":       {[]read{{0, 0, ""}}, "", 6, 0, "API server does not answer"},
	} {
		var p pulse
		for _, r := range tc.reads {
			p.Saw(r.holder, at(r.renewed), at(r.at))
		}
		since, why := p.Stale(tc.publisher, at(tc.now))
		if (why == "") != (tc.why == "") || !strings.Contains(why, tc.why) || why != "" && !since.Equal(at(tc.since)) {
			t.Errorf("%s: stale since %v: %q", name, since, why)
		}
	}
}
