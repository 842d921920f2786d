package harness

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// Webhooks is the shipped webhook configurations, with their Service.
//
//	env.CreateClusters(2, "a", "b")
//	hooks := env.InstallWebhooks(harness.Quick)
//	hooks.StartDaemon()
//	env.WaitEvicted("a-worker-0")
type Webhooks struct {
	env       *Env
	config    string
	service   *daemon.Service
	addresses map[*Daemon]string
}

// InstallWebhooks installs Params with the webhooks on. Until a replica is ready, writes of sets in a group fail, as
// they would anywhere. Call Proxy before it: another Install would undo what daemon.ExposeWebhooks changes.
func (e *Env) InstallWebhooks(config string) *Webhooks {
	e.T.Helper()
	e.Params.Webhooks, e.Params.Config = true, config
	e.Install()
	service, err := daemon.ExposeWebhooks(e.Ctx, e.Client, e.Params)
	e.Must(err)
	e.T.Cleanup(service.Close)
	return &Webhooks{env: e, config: config, service: service, addresses: map[*Daemon]string{}}
}

// Name is that of both webhook configurations.
func (w *Webhooks) Name() string { return daemon.Name + "-" + w.env.Namespace }

// VoucherPath returns the secret path that the API server has been given, or "".
func (w *Webhooks) VoucherPath() string {
	w.env.T.Helper()
	configuration, err := w.env.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(w.env.Ctx, w.Name(), metav1.GetOptions{})
	w.env.Must(err)
	return ptr.Deref(configuration.Webhooks[0].ClientConfig.Service.Path, "")
}

// StartDaemon starts a replica behind the Service, and waits until the API server gets answers.
func (w *Webhooks) StartDaemon(flags ...string) *Daemon {
	w.env.T.Helper()
	d := w.NewDaemon(daemon.Options{Flags: flags})
	d.Run()
	w.Route(d)
	return d
}

// NewDaemon prepares a replica with a webhook address, and the installed config unless opts has one. Run and Route it.
func (w *Webhooks) NewDaemon(opts daemon.Options) *Daemon {
	w.env.T.Helper()
	address, err := process.FreeAddress()
	w.env.Must(err)
	opts.Flags = append([]string{"-webhook.listen-address=" + address}, opts.Flags...)
	if w.env.Params.Deployments {
		opts.Flags = append(opts.Flags, "-kubernetes.deployments")
	}
	if opts.Config == "" {
		opts.Config = w.config
	}
	d := w.env.NewDaemon(opts)
	w.addresses[d] = address
	return d
}

// Address returns the host:port of a replica's own webhook.
func (w *Webhooks) Address(d *Daemon) string { return w.addresses[d] }

// Route puts a ready replica behind the Service, and waits until the API server gets answers. One that has ended is passed over.
func (w *Webhooks) Route(d *Daemon) {
	w.env.T.Helper()
	w.service.Route(w.addresses[d])
	nudge := time.AfterFunc(15*time.Second, w.service.Touch)
	defer nudge.Stop()
	w.env.Eventually(w.env.WebhooksAnswer)
}

// WebhooksAnswer returns nil if dry runs of an eviction and of a set's creation get past the webhooks.
func (e *Env) WebhooksAnswer() error {
	dryRun := []string{metav1.DryRunAll}
	if answer := e.EvictWith(e.Ctx, "no-such-pod-0", metav1.DeleteOptions{DryRun: dryRun}); answer.Code != http.StatusNotFound {
		return fmt.Errorf("evicting a pod that does not exist: %v", answer)
	}
	_, err := e.Client.AppsV1().StatefulSets(e.Namespace).Create(e.Ctx, fleet.Set("no-such", fleet.Worker, 0), metav1.CreateOptions{DryRun: dryRun})
	return err
}

// Answer is what the API server said to an eviction. Code is 0 where it was not reached.
type Answer struct {
	Code    int
	Message string
}

func (a Answer) String() string { return strconv.Itoa(a.Code) + " " + a.Message }

// Evict asks once for a pod's eviction, as kubectl drain does. Any goroutine may call it.
func (e *Env) Evict(pod string) Answer { return e.EvictWith(e.Ctx, pod, metav1.DeleteOptions{}) }

// EvictUID is Evict for that one pod, and not a later one of its name.
func (e *Env) EvictUID(pod string, uid types.UID) Answer {
	return e.EvictWith(e.Ctx, pod, *metav1.NewPreconditionDeleteOptions(string(uid)))
}

// EvictWith is Evict with options.
func (e *Env) EvictWith(ctx context.Context, pod string, options metav1.DeleteOptions) Answer {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: pod}, DeleteOptions: &options}
	// A budget's 429 has a Retry-After, which client-go would follow in silence.
	err := e.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(e.Namespace).Resource("pods").Name(pod).
		SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
	if err == nil {
		return Answer{Code: http.StatusCreated}
	}
	if status, ok := err.(apierrors.APIStatus); ok {
		return Answer{Code: int(status.Status().Code), Message: err.Error()}
	}
	return Answer{Message: err.Error()}
}

// WaitEvicted retries an eviction until it is allowed. Any other answer than 429 fails the test.
func (e *Env) WaitEvicted(pod string) {
	e.T.Helper()
	e.waitAnswer(pod, http.StatusCreated, nil)
}

// WaitRefused retries an eviction until its refusal contains all the parts. Any other answer than 429 fails the test.
func (e *Env) WaitRefused(pod string, parts ...string) {
	e.T.Helper()
	e.waitAnswer(pod, http.StatusTooManyRequests, parts)
}

func (e *Env) waitAnswer(pod string, code int, parts []string) {
	e.T.Helper()
	e.Eventually(func() error {
		answer := e.Evict(pod)
		if answer.Code == code && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(answer.Message, part) }) {
			return nil
		}
		err := fmt.Errorf("evicting %s: got %v, want %d with %q", pod, answer, code, parts)
		if answer.Code != http.StatusTooManyRequests {
			e.T.Fatal(err)
		}
		return err
	})
}
