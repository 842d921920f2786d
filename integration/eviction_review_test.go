package integration

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// reviewClient sends reviews straight to one replica, as an API server would. No pod is evicted by that.
type reviewClient struct {
	env     *harness.Env
	address string
	tls     *tls.Config
	// voucherPath is where it gets its evictions vouched for, if anywhere.
	voucherPath string
}

func reviewServerName(env *harness.Env) string { return "trino-rollout." + env.Namespace + ".svc" }

// reviewClientFor knows what the API server has been told.
func reviewClientFor(env *harness.Env, hooks *harness.Webhooks, d *harness.Daemon) reviewClient {
	env.T.Helper()
	client := reviewClientTrusting(env, hooks.Address(d), certificateBundle(env, hooks))
	client.voucherPath = hooks.VoucherPath()
	return client
}

func reviewClientTrusting(env *harness.Env, address string, bundle []byte) reviewClient {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return reviewClient{env: env, address: address, tls: &tls.Config{RootCAs: roots, ServerName: reviewServerName(env)}}
}

// post makes a connection of its own, so that each call checks the certificate.
func (c reviewClient) post(path, body string) harness.Answer {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: c.tls, DisableKeepAlives: true}, Timeout: c.env.Timeout}
	response, err := client.Post("https://"+c.address+path, "application/json", strings.NewReader(body))
	if err != nil {
		return harness.Answer{Message: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return harness.Answer{Code: response.StatusCode, Message: string(text)}
}

// evict gives the answer that the API server would make of the verdict.
func (c reviewClient) evict(pod string) harness.Answer {
	return c.review("/admission/eviction", "Eviction", pod)
}

func (c reviewClient) review(path, kind, name string) harness.Answer {
	send := func(path, voucher string) harness.Answer {
		return c.post(path, fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "kind": {"kind": %q},
			"operation": "CREATE", "namespace": %q, "name": %q, "object": {"metadata": {"selfLink": %q}}}}`, kind, c.env.Namespace, name, voucher))
	}
	var vouching, review admissionv1.AdmissionReview
	var patch [1]struct{ Value string }
	if c.voucherPath != "" && json.Unmarshal([]byte(send(c.voucherPath, "").Message), &vouching) == nil {
		_ = json.Unmarshal(vouching.Response.Patch, &patch) // Without a voucher, the answer says so.
	}
	answer := send(path, patch[0].Value)
	switch {
	case json.Unmarshal([]byte(answer.Message), &review) != nil:
		return answer
	case review.Response.Allowed:
		return harness.Answer{Code: http.StatusCreated}
	}
	return harness.Answer{Code: int(review.Response.Result.Code), Message: review.Response.Result.Message}
}

// evictionBurst evicts the workers of the clusters all at once, and counts the answers by code.
func evictionBurst(clusters []string, workers int, evict func(pod string) harness.Answer) map[int]int {
	var mu sync.Mutex
	var burst sync.WaitGroup
	codes := map[int]int{}
	for i := range 200 {
		burst.Go(func() {
			answer := evict(fmt.Sprintf("%s-worker-%d", clusters[i%len(clusters)], i/len(clusters)%workers))
			mu.Lock()
			defer mu.Unlock()
			codes[answer.Code]++
		})
	}
	burst.Wait()
	return codes
}

func TestEvictionBurstKeepsTheBudgetAndJamsNothing(t *testing.T) {
	t.Parallel()
	const workers = 5
	env := harness.New(t)
	env.CreateClusters(workers, "a", "b")
	hooks := env.InstallWebhooks(harness.Quick + "defaults: {maxUnavailable: 2}\n")
	client := reviewClientFor(env, hooks, hooks.StartDaemon())
	env.WaitFor("the first pass", func() bool { return len(evictionLedger(env).Scales) > 0 })

	codes := evictionBurst([]string{"a", "b"}, workers, client.evict)
	holds := evictionLedger(env).Holds
	// Each pod is asked for 20 times, and a held one's repeats pass.
	if len(holds) != 2 || holds[0].Pod.Name[0] != holds[1].Pod.Name[0] || codes[http.StatusCreated] > 40 || codes[http.StatusCreated]+codes[http.StatusTooManyRequests] != 200 {
		t.Fatalf("got the answers %v and the holds %v, want two holds in one set and 429 for the rest", codes, holds)
	}
	for _, hold := range holds {
		env.DeletePod(hold.Pod.Name)
	}
	env.WaitEvicted("b-coordinator-0")
	env.WantOneSetAtATime()
}

func TestEvictionRefusalsAskNothingOfTheAPIServer(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	hooks.StartDaemon()
	evictionTakeDown(env, "a-worker-0", "b-worker-0")
	before := len(env.Requests())
	for range 50 {
		evictionWant(env, env.Evict("b-worker-0"), http.StatusTooManyRequests, "a-worker-0")
	}
	env.WaitFor("the waiting note", func() bool { return len(evictionLedger(env).Evictions) == 1 })
	ledgerCalls := 0
	for _, request := range env.Requests()[before:] {
		if request.Name == "b-worker-0" {
			t.Errorf("a refusal led to %v", request)
		}
		if request.Name == evictionLedgerName {
			ledgerCalls++
		}
	}
	if ledgerCalls > 10 {
		t.Errorf("50 refusals made %d calls for the ledger, want only those of the note", ledgerCalls)
	}
}

func TestEvictionIsRefusedWhileTheLedgerIsOutOfReach(t *testing.T) {
	env, hooks, d, proxy := evictionBehindProxy(t)
	proxy.Close()
	evictionWant(env, env.Evict("a-worker-0"), http.StatusTooManyRequests, "")
	env.WaitRefused("a-worker-0", "cannot reach the API server")
	evictionWant(env, reviewClientFor(env, hooks, d).evict("trino-rollout-5d9c7b8f6d-24567"), http.StatusCreated, "")
	env.Must(proxy.Open())
	env.WaitEvicted("a-worker-0")
	env.WaitRestarted("a-worker-0")

	damage := `{"data":{"ledger.json":"{"}}`
	_, err := env.Kubectl("patch", "configmap", evictionLedgerName, "--patch", damage)
	env.Must(err)
	env.WaitRefused("b-worker-0", "the ledger of group trino cannot be read")
	env.WantOrder("a-worker-0")
}

func TestEvictionWhileNoReplicaAnswers(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	hooks.StartDaemon().Stop()
	evictionWant(env, env.Evict("a-worker-0"), http.StatusInternalServerError, "failed calling webhook")
	if err := env.Fleet.Change(env.Ctx, "a-worker", fleet.RollingUpdate); err == nil {
		t.Error("a set of the group was made RollingUpdate behind the daemon's back")
	}
	// 404 is past the webhook. The daemon's own pods must be, even one whose name ends like an ordinal.
	for _, pod := range []string{"trino-rollout-5d9c7b8f6d-24567", "trino-rollout-5d9c7b8f6d-x2x7z", "web-abcde"} {
		evictionWant(env, env.Evict(pod), http.StatusNotFound, "")
	}
	_, err := env.Kubectl("set", "image", "deployment/trino-rollout", "trino-rollout=trino-rollout:next")
	env.Must(err)
	env.Create(fleet.Set("other", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "")))

	_, err = env.Kubectl("delete", "validatingwebhookconfiguration,mutatingwebhookconfiguration", hooks.Name())
	env.Must(err)
	env.WaitFor("evictions to pass unguarded", func() bool { return env.Evict("a-worker-0").Code == http.StatusCreated })
}

func TestEvictionGoesOnWhenTheLeaderGoes(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	leader := hooks.StartDaemon()
	leader.WaitLog("msg=leading")
	hooks.StartDaemon()
	env.Inject("a-worker-0", kubelet.StuckTerminating)
	leader.Stop()
	evictionWant(env, env.Evict("a-worker-0"), http.StatusCreated, "")
	evictionWant(env, env.Evict("b-worker-0"), http.StatusTooManyRequests, "a-worker-0")

	budget, err := env.Client.PolicyV1().PodDisruptionBudgets(env.Namespace).Get(env.Ctx, daemon.Name, metav1.GetOptions{})
	env.Must(err)
	if spec := budget.Spec; spec.MaxUnavailable == nil || spec.MaxUnavailable.IntValue() != 1 {
		t.Errorf("the daemon's own budget is %v, want one replica down at most", spec)
	}
}

func TestEvictionReviewsThatAreMalformedChangeNothing(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	client := reviewClientFor(env, hooks, hooks.StartDaemon())
	for _, path := range []string{"/admission/eviction", "/admission/statefulset"} {
		evictionWant(env, client.post(path, `{"request": `), http.StatusBadRequest, "cannot be read")
	}
	evictionWant(env, client.post("/admission/eviction", strings.Repeat(" ", 1<<20+1)), http.StatusRequestEntityTooLarge, "1 MiB")
	evictionWantNothingReserved(env)
}

// BenchmarkEvictionBurst times the slowest of 200 evictions of 200 pods, sent at once, each on a new TLS connection.
func BenchmarkEvictionBurst(b *testing.B) {
	const workers = 50
	clusters := []string{"a", "b", "c", "d"}
	env := harness.New(b)
	env.CreateClusters(workers, clusters...)
	hooks := env.InstallWebhooks(harness.Quick + "defaults: {maxUnavailable: 50%}\n")
	d := hooks.StartDaemon()
	client := reviewClientFor(env, hooks, d)
	var slowest time.Duration
	for b.Loop() {
		began := time.Now()
		codes := evictionBurst(clusters, workers, client.evict)
		slowest = max(slowest, time.Since(began))
		if codes[http.StatusCreated] != workers/2 || codes[http.StatusTooManyRequests] != 200-workers/2 {
			b.Fatalf("got the answers %v, want half of one set allowed", codes)
		}
		// Each round starts with nothing held.
		b.StopTimer()
		d.Stop()
		env.Must(env.Client.CoreV1().ConfigMaps(env.Namespace).Delete(env.Ctx, evictionLedgerName, metav1.DeleteOptions{}))
		d.Run()
		b.StartTimer()
	}
	b.ReportMetric(slowest.Seconds(), "s-slowest")
	if slowest > time.Second {
		b.Errorf("the last answer took %s, want at most 1s", slowest)
	}
}
