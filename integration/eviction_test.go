package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/apiproxy"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const evictionLedgerName = "trino-rollout-ledger-" + fleet.Group

// evictionFleet is the clusters a and b, of two workers each, with the webhooks installed and no replica yet.
func evictionFleet(t *testing.T, config string) (*harness.Env, *harness.Webhooks) {
	t.Helper()
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	return env, env.InstallWebhooks(harness.Quick + config)
}

// evictionBehindProxy is evictionFleet with a replica that reaches the API server through a proxy.
func evictionBehindProxy(t *testing.T) (*harness.Env, *harness.Webhooks, *harness.Daemon, *apiproxy.Proxy) {
	t.Helper()
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	proxy := env.Proxy()
	hooks := env.InstallWebhooks(harness.Quick)
	d := hooks.NewDaemon(daemon.Options{API: proxy.Config})
	d.Run()
	hooks.Route(d)
	return env, hooks, d, proxy
}

func evictionLedger(env *harness.Env) model.Ledger {
	env.T.Helper()
	stored, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Get(env.Ctx, evictionLedgerName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return model.Ledger{}
	}
	env.Must(err)
	state, err := ledger.Decode(model.Record{ResourceVersion: stored.ResourceVersion, Data: stored.Data["ledger.json"]})
	env.Must(err)
	return state
}

func evictionWantNothingReserved(env *harness.Env) {
	env.T.Helper()
	env.Throughout(func() error {
		if state := evictionLedger(env); len(state.Holds)+len(state.Evictions) > 0 {
			return fmt.Errorf("the ledger has the holds %v and the notes %v", state.Holds, state.Evictions)
		}
		return nil
	})
}

func evictionWant(env *harness.Env, got harness.Answer, code int, part string) {
	env.T.Helper()
	if got.Code != code || !strings.Contains(got.Message, part) {
		env.T.Fatalf("got %v, want %d with %q", got, code, part)
	}
}

// evictionTakeDown makes a pod unready, and waits until the webhook refuses another for its sake.
func evictionTakeDown(env *harness.Env, pod, other string) (undo func()) {
	env.T.Helper()
	undo = env.Inject(pod, kubelet.SlotUnready)
	env.WaitFor("the webhook to see "+pod+" down", func() bool {
		return strings.Contains(env.EvictWith(env.Ctx, other, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}).Message, pod)
	})
	return undo
}

func TestEvictionHoldOutlivesPodUpdatesAndTheDaemon(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	d := hooks.StartDaemon()
	// A bare review is an approval that the API server has not acted on yet.
	client := reviewClientFor(env, hooks, d)
	evictionWant(env, client.evict("a-worker-0"), http.StatusCreated, "")
	first := evictionLedger(env).Holds

	env.LabelPods("still", "running", "a-worker-0")
	evictionWant(env, env.Evict("b-worker-0"), http.StatusTooManyRequests, "a-worker-0")
	evictionWant(env, client.evict("a-worker-0"), http.StatusCreated, "")
	if again := evictionLedger(env).Holds; len(again) != 1 || again[0] != first[0] {
		t.Fatalf("a retry changed the holds from %v to %v", first, again)
	}
	d.Kill()
	d.Run()
	env.Eventually(env.WebhooksAnswer)
	evictionWant(env, env.Evict("b-worker-0"), http.StatusTooManyRequests, "other-set-down")
	env.WantOrder()
}

func TestEvictionDryRunsGetTheVerdictAndReserveNothing(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	hooks.StartDaemon()
	inBody := func(pod string) harness.Answer {
		return env.EvictWith(env.Ctx, pod, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	}
	inURL := func(pod string) (answer harness.Answer) {
		result := env.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1/namespaces", env.Namespace, "pods", pod, "eviction").
			Param("dryRun", metav1.DryRunAll).Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod}}).Do(env.Ctx)
		return harness.Answer{Message: fmt.Sprint(result.StatusCode(&answer.Code).Error()), Code: answer.Code}
	}
	evictionWant(env, inBody("a-worker-0"), http.StatusCreated, "")
	evictionWant(env, inURL("b-worker-0"), http.StatusCreated, "")
	evictionWantNothingReserved(env)

	evictionTakeDown(env, "a-worker-0", "b-worker-0")
	evictionWant(env, inBody("b-worker-1"), http.StatusTooManyRequests, "a-worker-0")
	evictionWant(env, inURL("b-worker-1"), http.StatusTooManyRequests, "a-worker-0")
	evictionWantNothingReserved(env)
	env.WantOrder()
}

func TestEvictionPassesAtOnceWhereNothingIsLost(t *testing.T) {
	env, hooks := evictionFleet(t, "defaults: {paused: true}\n")
	hooks.StartDaemon()
	env.Create(fleet.Set("other", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "")))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.Inject("a-worker-0", kubelet.StuckTerminating)
	env.WaitEvicted("a-worker-0") // The pause blocks no drain.
	evictionWant(env, env.Evict("b-worker-0"), http.StatusTooManyRequests, "a-worker-0")

	evictionWant(env, env.Evict("a-worker-0"), http.StatusCreated, "")
	evictionWant(env, env.Evict("other-worker-0"), http.StatusCreated, "")
	if holds := evictionLedger(env).Holds; len(holds) != 1 {
		t.Errorf("the holds are %v, want only that of a-worker-0", holds)
	}
	env.Inject("b-worker-1", kubelet.Unready)
	env.WaitEvicted("b-worker-1")
}

func TestEvictionIsNotBlockedByAHaltedRollout(t *testing.T) {
	env, hooks := evictionFleet(t, "defaults: {progressDeadline: 2s, maxStalledClusters: 0}\n")
	d := hooks.StartDaemon()
	env.Change("b-worker", fleet.Image(fleet.NewImage), fleet.Annotation("trino-rollout/paused", "true"))
	env.Change("a-worker", fleet.Image(fleet.BrokenImage))
	env.WaitDeleted("a-worker-1")
	env.Change("b-worker", fleet.Annotation("trino-rollout/paused", ""))
	d.WaitLog("code=halted")
	env.WaitEvicted("b-worker-0")
}

func TestEvictionRepeatedRestartsThePodOnce(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	client := reviewClientFor(env, hooks, hooks.StartDaemon())
	uid := env.Pod("a-worker-0").UID
	release := env.Inject("a-worker-0", kubelet.StuckTerminating)
	for range 20 {
		evictionWant(env, env.Evict("a-worker-0"), http.StatusCreated, "")
	}
	release()
	env.WaitRestarted("a-worker-0")
	for range 20 {
		evictionWant(env, env.EvictUID("a-worker-0", uid), http.StatusConflict, "")
	}
	env.WaitFor("the hold to end", func() bool { return len(evictionLedger(env).Holds) == 0 })
	evictionWantNothingReserved(env)
	// The daemon itself never deletes a pod on a review's account.
	for range 20 {
		evictionWant(env, client.evict("a-worker-0"), http.StatusCreated, "")
	}
	env.WantStill("a-worker-0")
}

func TestEvictionRacesARolloutAndOneWins(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	hooks.StartDaemon()
	standby := reviewClientFor(env, hooks, hooks.StartDaemon())
	env.Change("a-worker", fleet.Image(fleet.NewImage), fleet.Annotation("trino-rollout/paused", "true"))
	env.Inject("a-worker-1", kubelet.StuckTerminating)
	env.WaitObserved("a-worker")
	env.WantStill() // Past settle, so that resuming deletes at once.

	var resumed error
	var race sync.WaitGroup
	race.Go(func() { resumed = env.Fleet.Change(env.Ctx, "a-worker", fleet.Annotation("trino-rollout/paused", "")) })
	answer := standby.evict("b-worker-0")
	race.Wait()
	env.Must(resumed)
	if answer.Code == http.StatusCreated {
		env.WaitEvent("Waiting", "b-worker-0")
		env.WantStill()
	} else {
		env.WaitDeleted("a-worker-1")
		evictionWant(env, standby.evict("b-worker-0"), http.StatusTooManyRequests, "a-worker-1")
	}
	if holds := evictionLedger(env).Holds; len(holds) != 1 {
		t.Errorf("the holds are %v, want one", holds)
	}
}

func TestEvictionIsNeverAllowedFromAStaleCache(t *testing.T) {
	env, hooks, lagging, proxy := evictionBehindProxy(t)
	fresh := reviewClientFor(env, hooks, hooks.StartDaemon())
	for _, resource := range []string{"configmaps", "pods", "statefulsets"} {
		proxy.Lag(resource, time.Hour)
	}
	evictionWant(env, fresh.evict("a-worker-0"), http.StatusCreated, "")
	evictionWant(env, reviewClientFor(env, hooks, lagging).evict("b-worker-0"), http.StatusTooManyRequests, "a-worker-0")
}

func TestEvictionOfWorkersBySetSkipsOnlyTheOtherSets(t *testing.T) {
	env, hooks := evictionFleet(t, "defaults: {evictions: {workers: set}}\n")
	hooks.StartDaemon()
	for _, pod := range []string{"a-worker-0", "b-worker-0"} {
		env.Inject(pod, kubelet.StuckTerminating)
		evictionWant(env, env.Evict(pod), http.StatusCreated, "")
	}
	evictionWant(env, env.Evict("a-worker-1"), http.StatusTooManyRequests, "max-unavailable")
	evictionWant(env, env.Evict("a-coordinator-0"), http.StatusTooManyRequests, "other-set-down")
}

func TestEvictionPassesAfterMaxWaitWithAWarning(t *testing.T) {
	const maxWait = 3 * time.Second
	env, hooks := evictionFleet(t, fmt.Sprintf("defaults: {evictions: {maxWait: %s}}\n", maxWait))
	d := hooks.StartDaemon()
	evictionTakeDown(env, "a-worker-0", "b-worker-0")
	began := time.Now()
	env.WaitEvicted("b-worker-0")
	if waited := time.Since(began); waited < maxWait {
		t.Errorf("it passed after %s", waited)
	}
	env.WaitEvent("MaxWait", "b-worker-0", "a-worker-0")
	d.WaitLog("msg=warning", "code=max-wait", "pod=b-worker-0")
	evictionWant(env, env.Evict("b-coordinator-0"), http.StatusTooManyRequests, "")
}
