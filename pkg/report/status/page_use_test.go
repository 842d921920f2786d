package status

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/browser"
	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
)

// planned is the status that the daemon would publish of a drawn fleet.
func planned(fleet string, change func(*picture.Fleet)) Status {
	f := picture.Draw(fleet)
	f.Now = time.Now()
	change(f)
	s := Status{Daemon: Daemon{Namespace: "ops"}, Groups: []Group{*describe(controller.Result{Plan: plan.Next(f.Snapshot(), nil)}, &Group{})}}
	s.advise()
	return s
}

// upgraded is the history of clusters that have each had a turn, one after another.
func upgraded(group string, clusters int) (h history.History) {
	for i := range clusters {
		began := time.Now().Add(time.Duration(i-clusters) * 3 * time.Minute)
		h.Rollouts = append(h.Rollouts, history.Rollout{
			Group: group, Cluster: picture.Key(fmt.Sprintf("c%02d", i)), Started: began, Ended: began.Add(170 * time.Second), Result: history.Good,
			Changes: []string{"trino:482 -> trino:483", "env HEAP"}, Checks: map[model.Check]model.Outcome{model.CheckProbe: model.Passed},
			Steps: []history.Spent{{Step: model.StepDrain, Seconds: 50}, {Step: model.StepRestart, Seconds: 100}, {Step: model.StepRejoin, Seconds: 20}},
		})
	}
	return h
}

// The cases share one browser, which takes longer to start than they do to run.
func TestThePageInUse(t *testing.T) {
	var shown atomic.Pointer[Status]
	shown.Store(&Status{})
	mux := http.NewServeMux()
	var frozen sync.RWMutex
	Serve(mux, func() (Status, error) {
		frozen.RLock()
		defer frozen.RUnlock()
		return *shown.Load(), nil
	}, func() (history.History, error) { return upgraded("fleet", 40), nil })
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

	t.Log("a pause of an idle group")
	load(planned("a:N/NN", func(f *picture.Fleet) { f.Config.Defaults.Paused = true }))
	reads(".wary h2", "trino done up to date, but 1 of 1 cluster paused")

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

	t.Log("the filter keeps the next step and the warnings, and puts the exact name first")
	troubled := planned("etl-2:o/oX etl-1:o/oo etl:o/oo", func(f *picture.Fleet) { f.Pod("etl-2-worker-1").Failure = "container trino is in CrashLoopBackOff" })
	troubled.Groups[0].Warnings, troubled.Groups[0].MoreWarnings = slices.Repeat([]Reason{{Reason: model.Because(model.CodeNoPreStop, "no hook")}}, 20), 18
	load(troubled)
	tab.Type("\tetl")
	reads("#matches, tbody th", "3 of 3 clusters etl etl-2 etl-1")
	tab.Type("-2")
	reads("#matches, summary", "1 of 3 clusters Warnings: 38, of which the first 20 are shown")
	tab.WaitText(".summary .next", "kubectl logs --previous etl-2-worker-1 -n ns")
	tab.Go(server.URL + "?filter=trino:new")
	reads("#matches", "3 of 3 clusters")

	t.Log("forty clusters that were upgraded")
	done := planned("c00:N/N", func(*picture.Fleet) {})
	done.Groups[0].Name = "fleet"
	load(done)
	tab.Shoot("timeline")
	if rows := strings.Count(tab.Text(".timeline"), "trino:482 -> trino:483, env HEAP drain 50s, restart 100s, rejoin 20s good 2m50s passed probe"); rows != 40 {
		t.Errorf("the timeline has %d whole rows: %s", rows, tab.Text(".timeline"))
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
	phone.Groups[0].Name = long
	phone.Groups[0].Clusters[0].ExpeditedUntil = time.Now()
	phone.Groups = append(phone.Groups, done.Groups[0])
	tab.Resize(390, 800)
	load(phone)
	tab.Shoot("phone")
	if width := browser.Eval[int](tab, `document.documentElement.scrollWidth`); width > 390 {
		t.Errorf("the page is %d px wide", width)
	}

	if small := browser.Eval[string](tab, `[...document.querySelectorAll("body *")].filter((e) => e.checkVisibility() && e.textContent &&
		(parseFloat(getComputedStyle(e).fontSize) < 12 || e.matches("a, summary") && e.offsetHeight < 44)).map((e) => e.textContent).join()`); small != "" {
		t.Errorf("too small to read or to tap: %s", small)
	}
	if text := tab.Text("body"); !strings.Contains(text, "kubectl describe pod") || strings.Contains(text, "`") {
		t.Errorf("the page reads %s", text)
	}

	t.Log("a daemon that is frozen, and a day later")
	frozen.Lock()
	tab.WaitText("#offline", "s old: the daemon does not answer. This is how things stood on ")
	browser.Eval[bool](tab, `const now = Date.now; Date.now = () => now() + 2 * 86400e3; true`)
	tab.WaitText("#offline", "This status is 2d old")
	frozen.Unlock()
	tab.WaitText("body:not(.stale) h2", long)

	t.Log("a daemon that has gone")
	server.Close()
	tab.WaitText("#offline", "the daemon does not answer")
	tab.WaitText("title", "stale")
	tab.WaitText("h2", "stale was")
}
