package status

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
)

func TestAPublicSentenceHasOnlyOurWordsNamesAndNumbers(t *testing.T) {
	s := Status{Groups: []Group{draw("a:o/oo")}}
	s.Groups[0].Clusters[0].Verdict = Verdict{Release: "r1", Check: model.CheckProbe, Why: "no table alice.pay"}
	busy := model.Because(model.CodeBusy, "waiting for cluster %s to be idle for %s", "a", 10*time.Second)
	probe := func(err string) model.Reason {
		return model.Because(model.CodeProbeFailed, "the probe fails on %s: %s; it is retried", "a-coordinator-0", err)
	}
	for _, tc := range []struct {
		reason model.Reason
		want   string
	}{
		{busy.With("unfinished queries: %d; the oldest is %s", 2, `q1 of user "alice"`), "waiting for cluster a to be idle for 10s (unfinished queries: 2; the oldest is [withheld])"},
		{probe("alice is denied"), "the probe fails on a-coordinator-0: [withheld]; it is retried"},
		{probe("a: alice; it is retried: a"), "the probe fails on a-coordinator-0: [withheld]; it is retried"},
		{probe(strings.Repeat("alice ", 100)), "the probe fails on a-coordinator-0: [withheld]; it is retried"},
		{model.Because(model.CodeBadRelease, "release %s of cluster %s is bad: %s", "r1", "a", "no table alice.pay"), "release r1 of cluster a is bad: it failed its probe"},
		{model.Because("of-a-later-release", "backend %q and %.9q", "a", "alice"), `backend "a" and [withheld]`},
		{model.Reason{Code: model.CodeBusy, Text: "waiting for alice", Detail: "alice"}, "busy"},
		{model.Because(model.CodePodDown, "waiting for %s", "a-worker-0").With("%s", "it is terminating"), "waiting for a-worker-0 (it is terminating)"},
	} {
		s.Groups[0].Reason = dated(tc.reason, Reason{}, time.Time{})
		if got := s.Public().Groups[0].Reason.Sentence(); got != tc.want {
			t.Errorf("%s\nreads %s\nwant  %s", tc.reason, got, tc.want)
		}
	}
}

// fillAll gives every field a value. Text is "alice" in the fields that may quote Trino, and "a" elsewhere.
func fillAll(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int:
		v.SetInt(1)
	case reflect.Float64:
		v.SetFloat(1)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillAll(v.Elem(), text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fillAll(v.Index(0), text)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fillAll(key, "a")
		fillAll(value, text)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(1e9, 0).UTC()))
			return
		}
		for field, value := range v.Fields() {
			if slices.Contains([]string{"Text", "Detail", "Why", "Notes", "User", "Waiting"}, field.Name) && v.Type() != reflect.TypeFor[Stale]() {
				fillAll(value, "alice")
			} else {
				fillAll(value, text)
			}
		}
	}
}

// A new field fails here until Public copies it, or this test names it as private.
func TestThePageAndTheAPIWithholdAllThatMayQuoteTrino(t *testing.T) {
	var s Status
	fillAll(reflect.ValueOf(&s).Elem(), "a")
	mux := http.NewServeMux()
	Serve(mux, func() (Status, error) { return s, nil }, func() (history.History, error) {
		group := s.Groups[0].Name
		return history.History{Rollouts: []history.Rollout{{Group: group, Note: "alice"}}, Acts: []history.Act{{Group: group, By: "alice"}}}, nil
	})
	for _, path := range []string{"/", "/api/v1/status"} {
		answer := httptest.NewRecorder()
		mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		if answer.Code != http.StatusOK || strings.Contains(answer.Body.String(), "alice") {
			t.Errorf("%s answers %d:\n%s", path, answer.Code, answer.Body)
		}
	}

	whole, err := json.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	var want Status
	private := strings.NewReplacer(
		`"text":"alice","detail":"alice","form":"a","detailForm":"a"`, `"text":"a","detail":"a"`, `"notes":{"a":"alice"},`, "",
		`"why":"alice"`, `"why":"it failed its a"`, `"user":"alice",`, "", `"lostCatalogs":["a"],`, "", `"waiting":"alice"`, `"waiting":"it failed its a"`,
	)
	if err := json.Unmarshal([]byte(private.Replace(string(whole))), &want); err != nil {
		t.Fatal(err)
	}
	// The digest of a short secret could be guessed.
	want.Groups[0].Upstream.Synced, want.Groups[0].Upstream.Verdicts = model.Synced{}, model.Verdicts{}
	if got := s.Public(); !reflect.DeepEqual(got, want) {
		t.Errorf("Public differs (-want +got):\n%s", diff.Diff(want, got))
	}
}
