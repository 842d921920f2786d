package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestWatchPrintsEachChangeAndOutlastsAnOutage(t *testing.T) {
	watchPoll = 0
	in := func(state status.State) status.Status {
		return status.Status{Running: true, Groups: []status.Group{{Name: "g", State: state}}}
	}
	answers := []status.Status{in(status.Rolling), in(status.Rolling), {}, {}, in(status.Rolling), in(status.Done)}
	ctx, interrupt := context.WithCancel(t.Context())
	var stdout, stderr strings.Builder
	err := (&cli{stdout: &stdout, stderr: &stderr, format: "json"}).watch(ctx, func(context.Context) (s status.Status, err error) {
		if len(answers) == 0 {
			interrupt()
		} else if s, answers = answers[0], answers[1:]; !s.Running {
			err = errors.New("no answer")
		}
		return s, err
	}, status.Scope{})

	var states []status.State
	for documents := json.NewDecoder(strings.NewReader(stdout.String())); documents.More(); {
		var s status.Status
		if err := documents.Decode(&s); err != nil {
			t.Fatal(err)
		}
		states = append(states, s.Groups[0].State)
	}
	if err != nil || !slices.Equal(states, []status.State{status.Rolling, status.Done}) || stderr.String() != "warning: this may be out of date: no answer\n" {
		t.Errorf("it showed %q, warned %q and ended with %v", states, &stderr, err)
	}
}

func TestATallStatusKeepsItsHeadlineOnTheScreen(t *testing.T) {
	if got := screenful("headline\nthis one wraps once\nrow\nrow\n", 10, 5); !strings.HasPrefix(got, "headline\nthis one wraps once\n(more") {
		t.Errorf("it draws %q", got)
	}
}

func TestSinceTakesAnAgeADateOrATime(t *testing.T) {
	now := time.Date(2030, 1, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"1.5h": "2030-01-10 10:30:00", "7d": "2030-01-03 12:00:00", "2030-01-02": "2030-01-02 00:00:00", "2030-01-02T03:00:00+01:00": "2030-01-02 02:00:00",
		"-1h": "", "yesterday": "", "": "",
	} {
		if got, err := parseSince(text, now); (err != nil) != (want == "") || err == nil && got.UTC().Format(time.DateTime) != want {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
}
