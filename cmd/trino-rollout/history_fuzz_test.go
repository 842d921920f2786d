package main

import (
	"strings"
	"testing"
	"time"
)

func FuzzSince(f *testing.F) {
	for _, seed := range []string{"12h", "7d", "2030-01-31", "2030-01-31T22:00:00+01:00", "-1h", "300y"} {
		f.Add(seed)
	}
	now := time.Date(2030, 2, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if since, err := parseSince(text, now); err == nil && since.After(now) && strings.Count(text, "-") < 2 {
			t.Fatalf("the age %q is in the future: %s", text, since)
		}
	})
}
