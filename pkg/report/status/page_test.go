package status

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness/browser"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
)

func noHistory() (history.History, error) { return history.History{}, nil }

func TestThePageRefreshesItselfAndSaysWhenItCannot(t *testing.T) {
	var picture strings.Builder
	for i := range 100 {
		fmt.Fprintf(&picture, "c%02d:%s/o ", i, strings.Repeat("N", 20))
	}
	var asked atomic.Int32
	mux := http.NewServeMux()
	Serve(mux, func() (Status, error) {
		switch asked.Add(1) {
		case 1:
			return Status{}, nil
		case 2:
			return Status{Groups: []Group{draw(picture.String())}}, nil
		}
		return Status{}, errors.New("gone")
	}, noHistory)
	server := httptest.NewServer(mux)
	defer server.Close()

	dom, err := browser.Load(t.Context(), server.URL)
	if err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]int{
		"<title>rolling 2000/2100": 1, "<tr data-name": 100, `class="pod current" title`: 2000, `class="pod outdated" title`: 100,
		`role="alert">the daemon does not answer (HTTP 500)`: 1, "has not published": 0,
	} {
		if got := strings.Count(dom, part); got != want {
			t.Errorf("the page has %q %d times, want %d", part, got, want)
		}
	}
}
