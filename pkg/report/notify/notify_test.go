package notify

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

const secret = "hunter2"

// bench is a drawn fleet, the stored record and what the receivers have got.
type bench struct {
	*picture.Fleet
	t       *testing.T
	seen    model.Seen
	leaders []*Notifier

	mu       sync.Mutex
	record   model.Record
	bodies   map[string][]string
	troubles []string
}

func newBench(t *testing.T, fleet, settings string) *bench {
	b := &bench{Fleet: picture.Draw(fleet), t: t, bodies: map[string][]string{}}
	var err error
	if b.Config, err = config.Parse([]byte("settle: 0s\ndefaults: {" + settings + "}")); err != nil {
		t.Fatal(err)
	}
	b.Now = time.Now()
	// An API server would number each write of the record after the ledger's that it tells of.
	b.record.ResourceVersion = strings.Repeat("1", 200)
	return b
}

// receiver adds one that answers as told; with no answer, it takes everything.
func (b *bench) receiver(name string, receiver config.Receiver, answer func(http.ResponseWriter, *http.Request) (taken bool)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if answer == nil || answer(w, r) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.bodies[name] = append(b.bodies[name], string(body))
		}
	}))
	b.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	receiver.URLFile = filepath.Join(b.t.TempDir(), name)
	if err := os.WriteFile(receiver.URLFile, []byte("\ufeff"+server.URL+"/"+secret+"\r\n"), 0o600); err != nil {
		b.t.Fatal(err)
	}
	b.Config.Notify = append(b.Config.Notify, receiver)
}

// lead starts a leader that knows nothing, beside any earlier one.
func (b *bench) lead() (stop func()) {
	n := New(Options{
		Config: func() *config.Config { return b.Config }, Groups: b.LedgerGroups, Count: func(string) {}, Namespace: "ops", Tick: time.Millisecond,
		Read: func(context.Context) (model.Record, error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			return b.record, nil
		},
		Write: func(_ context.Context, next model.Record) error {
			b.mu.Lock()
			defer b.mu.Unlock()
			if next.ResourceVersion != b.record.ResourceVersion {
				return model.ErrConflict
			}
			b.record = model.Record{ResourceVersion: next.ResourceVersion + "1", Data: next.Data}
			return nil
		},
		Rejected: func() error { return nil },
		Trouble: func(_ string, err error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			if err != nil {
				b.troubles = append(b.troubles, err.Error())
			}
		},
	})
	ctx, cancel := context.WithCancel(b.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { n.Run(ctx) })
	b.leaders, b.seen = []*Notifier{n}, nil
	stop = func() { cancel(); wg.Wait() }
	b.t.Cleanup(stop)
	return stop
}

// step plans until nothing more is to be done now.
func (b *bench) step() {
	for pending := true; pending; {
		snap := b.Snapshot()
		p := plan.Next(snap, b.seen)
		b.seen, pending = p.Seen, ledger.Pending(snap, p.Change)
		b.Store(p.Ledger)
		for _, restart := range p.Restarts {
			_, _ = b.DeletePod(b.t.Context(), restart.Key(), restart.Pod.UID)
		}
		for _, n := range b.leaders {
			n.Passed(controller.Result{Plan: p, Acted: pending})
		}
	}
}

func (b *bench) until(holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		b.mu.Lock()
		done, state := holds(), b.record.Data
		b.mu.Unlock()
		if done {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("gave up with the record %s", state)
		}
	}
}

// hears waits for as many notices as there are events, and compares them.
func (b *bench) hears(name string, events ...config.Event) (notices []Notice) {
	b.t.Helper()
	var bodies []string
	b.until(func() bool { bodies = b.bodies[name]; return len(bodies) >= len(events) })
	notices = make([]Notice, len(bodies))
	for i, body := range bodies {
		if err := json.Unmarshal([]byte(body), &notices[i]); err != nil {
			b.t.Fatal(err)
		}
	}
	var got []config.Event
	for _, notice := range notices {
		got = append(got, notice.Event)
	}
	if len(b.leaders) > 1 {
		// What one sends can overtake what the other does.
		got, events = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(events))
	}
	if !slices.Equal(got, events) {
		b.t.Fatalf("%s got %q, want %q", name, bodies, events)
	}
	return notices
}

func TestEachEventIsToldOnceThoughTheLeaderChangesAfterEach(t *testing.T) {
	b := newBench(t, "dev:/oo prod:/o", "stages: [{clusters: [dev]}, {clusters: [prod], approve: manual}]")
	b.receiver("all", config.Receiver{}, nil)
	b.receiver("few", config.Receiver{Events: []config.Event{config.EventFinished}}, nil)
	var want []config.Event
	stop := b.lead()
	then := func(event config.Event) Notice {
		t.Helper()
		b.step()
		want = append(want, event)
		notices := b.hears("all", want...)
		stop()
		stop = b.lead()
		b.step()
		return notices[len(notices)-1]
	}
	if got := then(config.EventStarted).Text; got != "Group trino has started a rollout: dev, prod. Change: trino:old -> trino:new." {
		t.Error(got)
	}
	b.Put("dev-worker-1", 'P')
	b.step()
	b.Now = b.Now.Add(b.Config.Defaults.ProgressDeadline)
	if got := then(config.EventStalled); !strings.Contains(got.Text, "pod dev-worker-1 has not come up") || got.Next == "" {
		t.Error(got)
	}
	b.Put("dev-worker-1", 'N')
	b.step()
	b.Put("dev-worker-0", 'N')
	if got := then(config.EventApproval); !strings.HasSuffix(got.Text, "prod. Change: trino:old -> trino:new.") || !strings.HasSuffix(got.Next, "`trino-rollout promote ns/prod -n ops`.") {
		t.Error(got)
	}
	b.Set("prod-worker").Annotations[model.AnnotationApproved] = b.Snapshot().Cluster(picture.Key("prod")).ReleaseID()
	b.step()
	b.Put("prod-worker-0", 'N')
	if got := then(config.EventFinished).Text; got != "Group trino has finished its rollout after 15m: dev, prod. Change: trino:old -> trino:new. Checks: passed start." {
		t.Error(got)
	}
	b.hears("few", config.EventFinished)
	b.Retemplate("dev-worker", "newer")
	then(config.EventStarted)
}

func TestAStageThatIsHalfApprovedDoesNotAskAgain(t *testing.T) {
	b := newBench(t, "a:/o b:/o", "stages: [{clusters: [a, b], approve: manual}]")
	r, _ := decode(model.Record{})
	if got := r.news(see(plan.Next(b.Snapshot(), nil), "ops")); len(got) != 1 || got[0].Event != config.EventApproval {
		t.Fatalf("got %+v", got)
	}
	b.Set("b-worker").Annotations[model.AnnotationApproved] = b.Snapshot().Cluster(picture.Key("b")).ReleaseID()
	if got := r.news(see(plan.Next(b.Snapshot(), nil), "ops")); len(got) > 0 {
		t.Errorf("then got %+v", got[0])
	}
}

func TestABadReleaseIsToldOnce(t *testing.T) {
	b := newBench(t, "a:/N", "")
	r, _ := decode(model.Record{})
	snap := b.Snapshot()
	p := plan.Next(snap, nil)
	snap.Ledger.Clusters = p.Ledger.Clusters
	snap.Ledger.Refusals = []model.Refusal{{By: picture.Key("a"), Release: model.Release{ID: "1"}, Why: "it fails its probe"}}
	if got := r.news(see(p, "ops")); len(got) != 1 || got[0].Event != config.EventBadRelease || !strings.Contains(got[0].Text, "it fails its probe") || got[0].Next == "" {
		t.Fatalf("got %+v", got)
	}
	if got := r.news(see(p, "ops")); len(got) > 0 {
		t.Errorf("then got %+v", got[0])
	}
}

func TestTwoLeadersTellItOnce(t *testing.T) {
	b := newBench(t, "a:/o", "")
	b.receiver("all", config.Receiver{}, nil)
	b.lead()
	first := b.leaders[0]
	b.lead()
	b.leaders = append(b.leaders, first)
	b.step()
	b.Put("a-worker-0", 'N')
	b.step()
	b.hears("all", config.EventStarted, config.EventFinished)
	b.Now = b.Now.Add(time.Minute)
	b.Retemplate("a-worker", "newer")
	b.step()
	b.hears("all", config.EventStarted, config.EventFinished, config.EventStarted)
}

func TestASlowReceiverDelaysNoOther(t *testing.T) {
	b := newBench(t, "a:/o", "")
	release := make(chan struct{})
	b.receiver("slow", config.Receiver{}, func(http.ResponseWriter, *http.Request) bool { <-release; return true })
	b.receiver("quick", config.Receiver{}, nil)
	b.lead()
	b.step()
	b.Put("a-worker-0", 'N')
	b.step()
	b.hears("quick", config.EventStarted, config.EventFinished)
	close(release)
	b.hears("slow", config.EventStarted, config.EventFinished)
}

func TestOnlyWhatWasCertainlyNotTakenIsSentAgain(t *testing.T) {
	b := newBench(t, "a:/o", "")
	busy, mute := 3, 1
	b.receiver("busy", config.Receiver{}, func(w http.ResponseWriter, _ *http.Request) bool {
		if busy--; busy >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return busy < 0
	})
	b.receiver("mute", config.Receiver{}, func(w http.ResponseWriter, _ *http.Request) bool {
		if mute--; mute >= 0 {
			conn, _, _ := http.NewResponseController(w).Hijack()
			time.AfterFunc(10*time.Millisecond, func() { conn.Close() })
		}
		return true
	})
	b.lead()
	b.step()
	b.hears("mute", config.EventStarted)
	b.Put("a-worker-0", 'N')
	b.step()
	b.hears("busy", config.EventStarted, config.EventFinished)
	b.hears("mute", config.EventStarted, config.EventFinished)
	b.until(func() bool {
		if all := strings.Join(b.troubles, "\n"); strings.Contains(all, secret) || !strings.Contains(all, "HTTP 503") || !strings.Contains(all, "not sent again") {
			t.Errorf("the log has %s", all)
		}
		return true
	})
}

func TestNoErrorHoldsTheURL(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	file := filepath.Join(t.TempDir(), "url")
	for _, url := range []string{closed.URL + "/" + secret, secret, "http://127.0.0.1/\n" + secret, "ftp://127.0.0.1/" + secret, ""} {
		if err := os.WriteFile(file, []byte(url), 0o600); err != nil {
			t.Fatal(err)
		}
		if again, err := send(t.Context(), config.Receiver{URLFile: file}, Notice{}); !again || err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q gives %t, %v", url, again, err)
		}
	}
}

func TestNamesStayTextInSlack(t *testing.T) {
	data, err := body(config.Receiver{Slack: true}, Notice{Text: `<!channel> & "*bold*"`, Next: "Mend it."})
	var got struct {
		Text   string
		Mrkdwn *bool
	}
	if err != nil || json.Unmarshal(data, &got) != nil || got.Text != "&lt;!channel&gt; &amp; \"*bold*\"\nMend it." || got.Mrkdwn == nil || *got.Mrkdwn {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestASightingOlderThanTheRecordIsNoNews(t *testing.T) {
	for version, want := range map[string]bool{"": false, "9": false, "11": true} {
		r := record{Groups: map[string]told{"trino": {Ledger: "10"}}}
		if got := r.news(sighting{group: "trino", ledger: version, now: time.Now(), rolling: []model.Key{picture.Key("a")}}); len(got) > 0 != want {
			t.Errorf("version %s of the ledger gave %d notices", version, len(got))
		}
	}
}

func TestARecordRestoredElsewhereStillGivesNews(t *testing.T) {
	for version, want := range map[string]int{"7": 1, "9001": 0} {
		r, err := decode(model.Record{ResourceVersion: version, Data: `{"version":1,"groups":{"trino":{"ledger":"9000"}}}`})
		if err != nil {
			t.Fatal(err)
		}
		a := []model.Key{picture.Key("a")}
		if got := r.news(sighting{group: "trino", ledger: "8", now: time.Now(), rolling: a, pending: a}); len(got) != want {
			t.Errorf("version %s of the record gave %d notices", version, len(got))
		}
	}
}
