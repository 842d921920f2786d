package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestALogGetsEachNewReasonAtOnceAndItsDetailsNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		line := progressLine{out: &out}
		show := func(text string, seconds int) {
			for range seconds {
				line.show(status.Progress{Total: 2}, text)
				time.Sleep(time.Second)
			}
		}
		show("busy (1 query)", 1)
		show("busy (2 queries)", 1)
		show("busy (3 queries)", 100)
		show("restarting", 1)

		got := strings.ReplaceAll(out.String(), status.Progress{Total: 2}.String()+" pods up to date: ", "")
		if want := "busy (1 query)\nbusy (3 queries)\nrestarting\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
