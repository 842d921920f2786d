package config

import (
	"strings"
	"testing"
)

func TestAReceiverGetsTheEventsThatItNames(t *testing.T) {
	got := mustParse(t, "notify: [{format: slack, urlFile: /a}, {urlFile: /b, events: [stalled, bad-release]}]").Notify
	if !got[0].Slack || !got[0].Wants(EventStarted) || got[1].Slack || got[1].Wants(EventStarted) || !got[1].Wants(EventBadRelease) {
		t.Errorf("got %+v", got)
	}
}

func TestAWrongReceiverNamesItsFixAndNoURL(t *testing.T) {
	for text, want := range map[string]string{
		"[{format: slack}]":                          "needs a urlFile",
		"[{format: teams, urlFile: /a}]":             "slack",
		"[{urlFile: /a, events: [stall]}]":           "stalled",
		"[{urlFile: /a, events: []}]":                "nothing would be sent",
		"[{urlFile: /a}, {urlFile: /a}]":             "notify[1]: has the urlFile of an earlier entry",
		"[{urlFile: 'https://example.com/hunter2'}]": "put it into a file",
		"[{url: 'https://example.com/hunter2'}]":     "urlFile",
		"['https://example.com/hunter2']":            "must be a mapping",
	} {
		if _, err := Parse([]byte("notify: " + text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
