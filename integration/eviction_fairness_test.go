package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// evictionRetry asks until the answer is 201. Besides 429 it accepts only Kubernetes' own 404, between a pod and its successor.
func evictionRetry(ctx context.Context, env *harness.Env, pod string, every time.Duration) error {
	for {
		answer := env.EvictWith(ctx, pod, metav1.DeleteOptions{})
		switch answer.Code {
		case http.StatusCreated:
			return nil
		case http.StatusTooManyRequests, http.StatusNotFound:
		default:
			return fmt.Errorf("evicting %s: %v", pod, answer)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("evicting %s: still %v", pod, answer)
		case <-time.After(every):
		}
	}
}

func TestEvictionOfEveryPodThroughTwoReplicasDuringARollout(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(3, "a", "b", "c")
	hooks := env.InstallWebhooks(harness.Quick)
	replicas := []*harness.Daemon{hooks.StartDaemon(), hooks.StartDaemon()}
	pods, err := env.Client.CoreV1().Pods(env.Namespace).List(env.Ctx, metav1.ListOptions{})
	env.Must(err)
	// An eviction that was let through for a terminating pod can hit its successor up to a second later, and no
	// webhook is asked again. As docs/guarantees.md assumes, these pods take longer than that to get Ready.
	env.ChangeAll(fleet.Image(fleet.NewImage), fleet.Delays(2500*time.Millisecond, 200*time.Millisecond))
	env.WaitDeleted("a-worker-2")

	ctx, cancel := context.WithTimeout(env.Ctx, 3*env.Timeout)
	defer cancel()
	var evictions errgroup.Group
	for _, pod := range pods.Items {
		evictions.Go(func() error { return evictionRetry(ctx, env, pod.Name, 300*time.Millisecond) })
	}
	env.Must(evictions.Wait())
	env.WaitRolledOut()
	env.WantMostDown(1)
	for i, d := range replicas {
		if len(d.Lines(`msg="eviction `)) == 0 {
			t.Errorf("replica %d answered no eviction", i)
		}
	}
}

func TestEvictionRetriedSlowlyGetsThroughALongRollout(t *testing.T) {
	t.Parallel()
	const workers = 10
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, workers), fleet.Set("b", fleet.Worker, 2))
	env.InstallWebhooks(harness.Quick).StartDaemon()
	env.Change("a-worker", fleet.Image(fleet.NewImage), fleet.Delays(2*time.Second, 0))
	env.WaitDeleted("a-worker-9")

	ctx, cancel := context.WithTimeout(env.Ctx, env.Timeout)
	defer cancel()
	env.Must(evictionRetry(ctx, env, "b-worker-0", 5*time.Second))
	env.WaitFor("the rollout to go on", func() bool {
		order := env.Recorder.History().Order()
		return slices.Contains(order[:len(order)-1], "b-worker-0")
	})
	if order := env.History().Order(); slices.Index(order, "b-worker-0") > workers/2 {
		t.Errorf("the eviction waited for most of the rollout: %v", order)
	}
	env.WantMostDown(1)
}

func TestEvictionStreamLetsARolloutEnd(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 4), fleet.Set("b", fleet.Worker, 3))
	env.InstallWebhooks(harness.Quick).StartDaemon()
	ctx, stop := context.WithCancel(env.Ctx)
	defer stop()
	var stream sync.WaitGroup
	for _, pod := range []string{"b-worker-0", "b-worker-1", "b-worker-2"} {
		stream.Go(func() {
			for ctx.Err() == nil {
				// A pod that is not up passes without a hold, and evicting it again and again would keep it down.
				if current, err := env.Client.CoreV1().Pods(env.Namespace).Get(ctx, pod, metav1.GetOptions{}); err == nil && fleet.Up(current) {
					env.EvictUID(pod, current.UID)
				}
				time.Sleep(100 * time.Millisecond)
			}
		})
	}
	env.WaitFor("the stream to begin", func() bool { return len(env.Recorder.History().Deletions) > 0 })
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.WaitRolledOut("a-worker")
	stop()
	stream.Wait()

	order := env.History().Order()
	if between := order[slices.Index(order, "a-worker-3"):slices.Index(order, "a-worker-0")]; len(between) <= 3 {
		t.Errorf("no eviction got through during the rollout: %v", order)
	}
	env.WantMostDown(1)
}
