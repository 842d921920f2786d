package status

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/browser"
	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// planned is the status that the daemon would publish of a drawn fleet.
func planned(fleet string, change func(*picture.Fleet)) Status {
	f := picture.Draw(fleet)
	f.Now = time.Now()
	change(f)
	s := Status{Groups: []Group{*describe(controller.Result{Plan: plan.Next(f.Snapshot(), nil)}, &Group{})}}
	s.advise()
	return s
}

// The cases share one browser, which takes longer to start than they do to run.
func TestThePageInUse(t *testing.T) {
	var shown atomic.Pointer[Status]
	shown.Store(&Status{})
	mux := http.NewServeMux()
	Serve(mux, func() (Status, error) { return *shown.Load(), nil })
	server := httptest.NewServer(mux)
	defer server.Close()
	tab := browser.Open(t, server.URL)
	load := func(s Status) {
		shown.Store(&s)
		tab.Go(server.URL)
	}
	reads := func(selector, want string) {
		t.Helper()
		if got := tab.WaitText(selector, want); got != want {
			t.Errorf("%s reads %q, want %q", selector, got, want)
		}
	}

	t.Log("a pod that crashes")
	load(planned("a:o/oX b:o/oo", func(f *picture.Fleet) {
		f.Pod("a-worker-1").Failure = "container trino is in CrashLoopBackOff, with image trino:new"
	}))
	tab.Shoot("crash")
	tab.WaitText(".summary .reason", "CrashLoopBackOff, with image trino:new")
	tab.WaitText(".summary .next", "kubectl logs --previous")

	t.Log("a coordinator scaled to zero")
	load(planned("a:_/NN b:N/NN", func(f *picture.Fleet) { f.Set("a-coordinator").Replicas = 0 }))
	reads("h2", "trino done up to date, but 1 of 2 clusters cannot take queries")
	reads(".flag", "coordinator scaled to 0")

	t.Log("a pause, and an outdated pod that is labelled")
	load(planned("a:o/ol", func(f *picture.Fleet) { f.Config.Defaults.Paused = true }))
	tab.Shoot("paused")
	reads("tbody td:last-child", "a-worker is paused")
	if ages := tab.Text("section time"); strings.Count(ages, "for") != 1 {
		t.Errorf("the ages are %q, want one", ages)
	}
	if title := browser.Eval[string](tab, `document.querySelector("td .pod.requested").title`); title != "a-worker-1: outdated, and labelled for a restart" {
		t.Errorf("the labelled pod is %q", title)
	}

	t.Log("the filter")
	var names strings.Builder
	for i := range 20 {
		fmt.Fprintf(&names, "x%02d:NNo/o ", i)
	}
	fleet := Status{Groups: []Group{draw(names.String()), draw(strings.ReplaceAll(names.String(), "x", "y"))}}
	fleet.Groups[1].Name = "staging"
	load(fleet)
	for typed, want := range map[string]string{
		"y17": "1 of 40 clusters", "y17-coordinator": "1 of 40 clusters", "Y17-worker-2": "1 of 40 clusters", "staging": "20 of 40 clusters",
		"staging y1": "10 of 40 clusters", "y17-worker-3": "no match", "ns": "no match",
	} {
		tab.Go(server.URL)
		tab.Type("\t" + typed)
		reads("#matches", want)
	}
	tab.Go(server.URL)
	tab.Type("\ty17")
	reads("#matches", "1 of 40 clusters")
	tab.Reload()
	tab.Shoot("filter")
	reads("#matches, tbody th", "1 of 40 clusters y17")
	if !browser.Eval[bool](tab, `document.querySelector("tbody tr:not([hidden])").getBoundingClientRect().bottom < innerHeight / 2`) {
		t.Error("the match is not at the top")
	}

	t.Log("focus and a selection outlast a refresh")
	load(fleet)
	tab.Type("\t\t\t")
	browser.Eval[bool](tab, `window.focused = document.activeElement; getSelection().selectAllChildren(document.querySelector("tbody th")); true`)
	fleet.Stale = Stale{Since: time.Now(), Why: "a test says so"}
	shown.Store(&fleet)
	tab.WaitText("#stale", "a test says so")
	if kept := browser.Eval[string](tab, `(document.activeElement === focused && focused.hash) + " " + getSelection()`); kept != "#group-staging x00" {
		t.Errorf("focus and selection are %q", kept)
	}

	t.Log("long names on a phone")
	long := strings.Repeat("analytics", 5)
	phone := planned(long+":o/oU", func(*picture.Fleet) {})
	phone.Groups[0].Name, phone.Groups[0].Recent = long, []Restart{{Pod: picture.Key(long + "-coordinator-0"), Cause: model.CauseRollout, At: time.Now()}}
	phone.Groups[0].Clusters[0].ExpeditedUntil = time.Now()
	phone.Groups = append(phone.Groups, draw("a:N/N"))
	tab.Resize(390, 800)
	load(phone)
	tab.Shoot("phone")
	if width := browser.Eval[int](tab, `document.documentElement.scrollWidth`); width > 390 {
		t.Errorf("the page is %d px wide", width)
	}

	t.Log("a daemon that has gone")
	server.Close()
	tab.WaitText("#offline", "The daemon does not answer")
	tab.WaitText("title", "stale")
	tab.WaitText("h2", "stale was")
}
