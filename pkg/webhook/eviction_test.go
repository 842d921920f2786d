package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

const replicas = 100

// world is the sets a and b, all up, behind an API server whose every read of the ledger takes delay.
type world struct {
	// These lend it the methods that no eviction calls.
	observe.Cache
	observe.API
	ledger.Writer

	cfg      *config.Config
	unread   model.Reason
	delay    time.Duration
	writeErr error
	// stale keeps the ledger out of the cache.
	stale bool

	mu     sync.Mutex
	record model.Record
	writes int
}

func (w *world) Unreadable() model.Reason { return w.unread }
func (w *world) Budgets() []*model.Budget { return nil }
func (w *world) LedgerGroups() []string   { return []string{"g"} }

func (w *world) SavedOf(*model.SetObject) model.Saved { return model.Saved{} }

func (w *world) StandbyGroup(model.Key) string    { return "" }
func (w *world) Counts() bool                     { return false }
func (w *world) Version() uint64                  { return 0 }
func (w *world) Owner(model.Key) *model.SetObject { return nil }

func (w *world) AutoConfigMaps() config.ConfigMaps { return config.IgnoreConfigMaps }

func (w *world) Set(key model.Key) *model.SetObject {
	if key.Name != "a" && key.Name != "b" {
		return nil
	}
	return &model.SetObject{
		Workload: statefulset.Workload{}, Key: key, UID: key.Name, Labels: map[string]string{model.LabelGroup: "g"},
		Replicas: replicas, ReadyReplicas: replicas, OnDelete: true, StatusCurrent: true, Revision: "1",
	}
}

func (w *world) Sets() []*model.SetObject {
	return []*model.SetObject{w.Set(model.Key{Namespace: "ns", Name: "a"}), w.Set(model.Key{Namespace: "ns", Name: "b"})}
}

func (w *world) Pods(set model.Key) (pods []*model.Pod) {
	for i := range replicas {
		name := set.Pod(i).Name
		pods = append(pods, &model.Pod{Name: name, UID: name, OwnerUID: set.Name, Ordinal: i, Revision: "1", Ready: true, Shared: &model.Shared{}})
	}
	return pods
}

func (w *world) Ledger(string) model.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stale {
		return model.Record{}
	}
	return w.record
}

func (w *world) ReadLedger(ctx context.Context, _ string) (model.Record, error) {
	select {
	case <-time.After(w.delay):
	case <-ctx.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record, ctx.Err()
}

func (w *world) ListSets(context.Context, string) ([]*model.SetObject, error) { return w.Sets(), nil }

func (w *world) GetPod(_ context.Context, pod model.Key) (*model.Pod, error) {
	set, ordinal, _ := pod.Slot()
	return w.Pods(set)[ordinal], nil
}

func (w *world) WriteLedger(_ context.Context, _ string, record model.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.writeErr != nil:
		return w.writeErr
	case record.ResourceVersion != w.record.ResourceVersion:
		return model.ErrConflict
	}
	w.writes++
	w.record = model.Record{ResourceVersion: strconv.Itoa(w.writes), Data: record.Data}
	return nil
}

func (w *world) DeletePod(context.Context, model.Key, string) (bool, error) {
	panic("the webhook deleted a pod")
}

// settled returns the ledger once the background's work is over.
func (w *world) settled(t *testing.T) model.Ledger {
	t.Helper()
	time.Sleep(time.Minute)
	state, err := ledger.Decode(w.Ledger("g"))
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func (w *world) handler() http.Handler {
	if w.cfg == nil {
		w.cfg = config.Default()
	}
	observer := observe.New(observe.Options{Cache: w, API: w, Now: time.Now})
	return Evictions(EvictionOptions{
		World: controller.World{
			Config: func() *config.Config { return w.cfg }, Observer: observer,
			Ledger: ledger.New(ledger.Options{Observer: observer, Writer: w, Now: time.Now}),
		},
		Cache: w, Namespace: "ns", Logger: log.NewNopLogger(), Events: (*kube.Events)(nil), Troubles: kube.NewTroubles(log.NewNopLogger()),
	})
}

func reviewOf(kind, operation, name, objects string) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "7", "kind": {"kind": %q}, "operation": %q, "namespace": "ns", "name": %q, %s}}`, kind, operation, name, objects)
}

func evictionOf(pod string) string { return reviewOf("Eviction", "CREATE", pod, `"object": {}`) }

func post(ctx context.Context, handler http.Handler, contentType, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/?timeout=5s", strings.NewReader(body))
	request.Header.Set("Content-Type", contentType)
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder
}

func respond(ctx context.Context, t *testing.T, handler http.Handler, body string) admissionv1.AdmissionResponse {
	t.Helper()
	var review admissionv1.AdmissionReview
	answer := post(ctx, handler, "application/json", body)
	if err := json.Unmarshal(answer.Body.Bytes(), &review); err != nil || review.Response.UID != "7" {
		t.Errorf("got %d %s", answer.Code, answer.Body)
		return admissionv1.AdmissionResponse{}
	}
	return *review.Response
}

func wantRefused(t *testing.T, got admissionv1.AdmissionResponse, part string) {
	t.Helper()
	if got.Allowed || got.Result.Code != http.StatusTooManyRequests || got.Result.Details != nil || !strings.Contains(got.Result.Message, part) {
		t.Errorf("got %v, want a 429 with %q and no Retry-After", &got, part)
	}
}

func TestWhatCannotBeKnownOrRecordedIsRefused(t *testing.T) {
	for want, w := range map[string]*world{
		"starting: still reading":                      {unread: model.Because(model.CodeStarting, "still reading")},
		"in the ledger of group g: etcd is full":       {writeErr: errors.New("etcd is full")},
		"the ledger of group g did not answer in time": {delay: time.Hour},
		"from a newer release":                         {record: model.Record{ResourceVersion: "1", Data: `{"version": 4}`}},
	} {
		synctest.Test(t, func(t *testing.T) {
			handler, began := w.handler(), time.Now()
			wantRefused(t, respond(t.Context(), t, handler, evictionOf("a-0")), want)
			if took := time.Since(began); took >= 5*time.Second {
				t.Errorf("%s: the answer took %s, and the API server waits 5s", want, took)
			}
			for _, pod := range []string{"web-x7b2k", "trino-rollout-5d9c7b8f6d-24567"} {
				if !respond(t.Context(), t, handler, evictionOf(pod)).Allowed {
					t.Errorf("%s: %s is refused too", want, pod)
				}
			}
			if time.Sleep(time.Minute); w.writes > 0 {
				t.Errorf("%s: the ledger was written", want)
			}
		})
	}
}

func TestAPodWhoseSetIsBeingRecreatedIsRefusedThoughTheLedgerLags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		absent := &model.SetObject{Workload: statefulset.Workload{}, Key: model.Key{Namespace: "ns", Name: "c"}, UID: "c", Replicas: replicas}
		record, err := ledger.Record(model.Ledger{Resize: model.NewResize(absent, nil, nil)}, "")
		data := record.Data
		if err != nil {
			t.Fatal(err)
		}
		w := &world{stale: true, record: model.Record{ResourceVersion: "0", Data: data}}
		wantRefused(t, respond(t.Context(), t, w.handler(), evictionOf("c-0")), "c is being re-created")
		if !respond(t.Context(), t, w.handler(), evictionOf("d-0")).Allowed {
			t.Error("the pod of a set that was simply deleted is refused too")
		}
		time.Sleep(time.Minute)
	})
}

func TestACallerThatHasGoneTakesNoHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{delay: 2 * time.Second}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		respond(ctx, t, w.handler(), evictionOf("a-0"))
		if holds := w.settled(t).Holds; len(holds) > 0 {
			t.Errorf("got the holds %v", holds)
		}
	})
}

func TestARefusalWaitsForNothingAndLeavesANote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{delay: time.Second}
		handler := w.handler()
		respond(t.Context(), t, handler, evictionOf("a-0"))
		began := time.Now()
		wantRefused(t, respond(t.Context(), t, handler, evictionOf("b-0")), "other-set-down: waiting for pod a-0")
		if took := time.Since(began); took > 0 {
			t.Errorf("the refusal took %s", took)
		}
		if notes := w.settled(t).Evictions; len(notes) != 1 || notes[0].Pod.Name != "b-0" {
			t.Errorf("got the notes %v", notes)
		}
	})
}

func TestABurstSharesItsWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{delay: 100 * time.Millisecond, cfg: config.Default()}
		w.cfg.Defaults.MaxUnavailable = config.Amount{Value: 60}
		handler, allowed := w.handler(), make([]string, 2*replicas)
		var burst sync.WaitGroup
		for i := range allowed {
			burst.Go(func() {
				if pod := fmt.Sprintf("%c-%d", 'a'+i%2, i/2); respond(t.Context(), t, handler, evictionOf(pod)).Allowed {
					allowed[i] = pod
				}
			})
		}
		burst.Wait()
		allowed = slices.DeleteFunc(allowed, func(pod string) bool { return pod == "" })
		state := w.settled(t)
		for _, pod := range allowed {
			if state.Hold(model.Key{Namespace: "ns", Name: pod}) == nil || pod[0] != allowed[0][0] {
				t.Errorf("%s was allowed without a hold, or beside %s", pod, allowed[0])
			}
		}
		if len(allowed) != 60 || len(state.Evictions) != 140 || w.writes > 5 {
			t.Errorf("%d allowed and %d noted in %d writes, want 60 and 140 in at most 5", len(allowed), len(state.Evictions), w.writes)
		}
	})
}

func TestMalformedReviewsAreTurnedAway(t *testing.T) {
	good := evictionOf("a-0")
	for _, tc := range []struct {
		contentType, body string
		code              int
		want              string
	}{
		{"text/plain", good, 415, "application/json"},
		{"application/json", "", 400, "cannot be read"},
		{"application/json", good + "}", 400, "cannot be read"},
		{"application/json", strings.Repeat("[", 20_000), 400, "cannot be read"},
		{"application/json", good + strings.Repeat(" ", 1<<20), 413, "limit of 1 MiB"},
		{"application/json", "null", 400, "not an AdmissionReview"},
		{"application/json", strings.Replace(good, "/v1", "/v1beta1", 1), 400, "not an AdmissionReview"},
		{"application/json", `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}`, 400, "no request"},
		{"application/json", reviewOf("Pod", "CREATE", "a-0", `"object": {}`), 400, `not "Pod"`},
		{"application/json", reviewOf("Eviction", "DELETE", "a-0", `"object": {}`), 400, "not of a CREATE"},
		{"application/json", evictionOf(""), 400, "names a pod"},
		{"application/json", reviewOf("Eviction", "CREATE", "a-0", `"object": null`), 400, "not an Eviction"},
		{"application/json", reviewOf("Eviction", "CREATE", "a-0", `"object": {"deleteOptions": {"dryRun": true}}`), 400, "not an Eviction"},
	} {
		w := &world{}
		if got := post(t.Context(), w.handler(), tc.contentType, tc.body); got.Code != tc.code || !strings.Contains(got.Body.String(), tc.want) || w.writes > 0 {
			t.Errorf("%.200q: got %d %s after %d writes, want %d with %q", tc.body, got.Code, got.Body, w.writes, tc.code, tc.want)
		}
	}
}
