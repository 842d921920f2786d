package config

import (
	"strings"
	"testing"
	"time"
)

func TestWhenAFreezeEnds(t *testing.T) {
	const sale = `{from: 2027-11-25, until: 2027-11-30, reason: sale}`
	for _, tc := range []struct{ name, freezes, now, want string }{
		{"before it", sale, "2027-11-24T23:59:59Z", ""},
		{"at its start", sale, "2027-11-25T00:00:00Z", "2027-12-01T00:00:00Z"},
		{"all of its last day", sale, "2027-11-30T23:59:59Z", "2027-12-01T00:00:00Z"},
		{"at its end", sale, "2027-12-01T00:00:00Z", ""},
		{"one day", `{from: 2027-11-25, until: "2027-11-25"}`, "2027-11-25T12:00:00Z", "2027-11-26T00:00:00Z"},
		{"in its zone", `{from: 2027-11-25, until: 2027-11-30, timeZone: Asia/Tokyo}`, "2027-11-24T15:00:00Z", "2027-12-01T00:00:00+09:00"},
		{"a day of 25 hours", `{from: 2027-10-31, until: 2027-10-31, timeZone: Europe/Berlin}`, "2027-10-31T12:00:00Z", "2027-11-01T00:00:00+01:00"},
		{"times", `{from: 2027-11-25 18:00, until: 2027-11-26T06:00:00-05:00}`, "2027-11-25T18:00:00Z", "2027-11-26T06:00:00-05:00"},
		{"two that touch", `{from: 2027-12-01, until: 2027-12-02}, ` + sale, "2027-11-25T00:00:00Z", "2027-12-03T00:00:00Z"},
	} {
		now, _ := time.Parse(time.RFC3339, tc.now)
		got := ""
		if freeze, frozen := mustParse(t, "defaults: {freezes: ["+tc.freezes+"]}").Defaults.Freezes.At(now); frozen {
			got = freeze.Until.Format(time.RFC3339)
		}
		if got != tc.want {
			t.Errorf("%s: it ends at %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAWrongFreezeIsRefused(t *testing.T) {
	for freezes, want := range map[string]string{
		`{from: 2027-11-25}`:                                                   "needs from and until",
		`{from: 2027-11-25, until: 2027-11-20}`:                                "ends before it begins",
		`{from: 11/12/2027, until: 2027-12-20}`:                                `"11/12/2027" is neither a date`,
		`{from: 2027-02-30, until: 2027-12-20}`:                                `"2027-02-30" is neither a date`,
		`{from: 2027-11-25, until: 2027-11-30, timeZone: Atlantis}`:            "Atlantis",
		strings.Repeat(`{from: 2027-11-25, until: 2027-11-30},`, maxFreezes+1): "more than 100 entries",
	} {
		if _, err := Parse([]byte("defaults: {freezes: [" + freezes + "]}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %v, want %q", freezes, err, want)
		}
	}
}
