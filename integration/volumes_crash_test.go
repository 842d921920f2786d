package integration

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/development/cluster/storage"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// volumesStopAt asks for 2Gi, and kills the daemon as it sends one kind of write on the set, which it returns unsent.
func volumesStopAt(env *harness.Volumes, method string) (*harness.Daemon, *harness.Write) {
	env.T.Helper()
	gate := env.Gate()
	gate.HoldOn(method, "statefulsets")
	env.Change("a-worker", fleet.Annotation(volumesSizes, "data=2Gi"))
	d := env.NewDaemon(daemon.Options{Config: harness.Quick, API: gate.Config})
	d.Run()
	write := gate.WaitHeld()
	d.Kill()
	gate.Hold(nil)
	return d, write
}

func TestVolumesResizeSurvivesAKillBetweenEveryTwoWrites(t *testing.T) {
	env := volumesEnv(t)
	owner := volumesOwn(env, fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Online)))
	env.WaitRolledOut()
	before, gate := env.PodsAndClaims(), env.Gate()
	hooks := env.InstallWebhooks(harness.Quick)
	d := hooks.NewDaemon(daemon.Options{API: gate.Config})
	d.Run()
	hooks.Route(d)
	gate.Hold(func(_, path string) bool {
		return strings.Contains(path, "/statefulsets") || strings.Contains(path, "/persistentvolumeclaims") || strings.Contains(path, "ledger")
	})
	env.Must(owner.apply(volumesSize("2Gi")))

	var writes []string
	env.Timeout *= 3
	env.WaitFor("the resize to finish", func() bool {
		write := gate.Held()
		if write == nil {
			return env.Resized("a-worker", "2Gi") == nil && volumesIntents(env) == nil
		}
		// The write passes through the webhook, so a process must be there: but not the one that knows of it.
		d.Kill()
		d.Run()
		env.Eventually(env.WebhooksAnswer)
		if code := write.Deliver(); code < 300 {
			writes = append(writes, write.Method+" "+write.Path[strings.LastIndexByte(write.Path, '/')+1:])
		}
		env.Must(env.Kept(before))
		return false
	})
	for _, want := range []string{"PATCH data-a-worker-0", "PATCH data-a-worker-1", "PUT trino-rollout-ledger-trino", "DELETE a-worker", "POST statefulsets", "PATCH a-worker"} {
		if !slices.Contains(writes, want) {
			t.Errorf("it was never killed at %s, only at %q", want, writes)
		}
	}
	volumesWantKept(env, before)
	env.Must(owner.apply(fleet.Replicas(1)))
}

func TestVolumesAbsentSetStillCountsInTheRule(t *testing.T) {
	env := volumesEnv(t)
	env.Create(fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Online)), fleet.Set("b", fleet.Worker, 2, env.Template("data", storage.Online)))
	before, gate := env.PodsAndClaims(), env.Gate()
	hooks := env.InstallWebhooks(harness.Quick)
	d := hooks.NewDaemon(daemon.Options{API: gate.Config})
	d.Run()
	hooks.Route(d)
	gate.HoldOn(http.MethodPost, "statefulsets")
	env.Change("a-worker", fleet.Annotation(volumesSizes, "data=2Gi"))
	gate.WaitHeld()
	// From now on the create is refused, so that the daemon goes on planning while the set stays absent.
	_, err := env.Kubectl("create", "quota", "sets", "--hard=count/statefulsets.apps=0")
	env.Must(err)
	d.Kill()
	gate.Hold(nil)
	d.Run()
	d.WaitLog("msg=warning", "cannot create a-worker again")
	env.Eventually(func() error {
		return env.Fleet.Change(env.Ctx, "b-worker", fleet.Image(fleet.NewImage), fleet.Annotation(volumesSizes, "data=2Gi"))
	})

	env.WaitRefused("a-worker-0", "a-worker is being re-created")
	env.WaitRefused("b-worker-0", "a-worker")
	d.WaitLog("msg=waiting", "set=b-worker", "a-worker to be re-created")
	env.Consistently(time.Second, func() error { return env.Kept(before) })
	env.Must(volumesAbsent(env, "a-worker"))
	if size := env.Claim("data-b-worker-0").Spec.Resources.Requests.Storage().String(); size != "1Gi" {
		t.Errorf("the second set's claim grew to %s meanwhile", size)
	}

	_, err = env.Kubectl("delete", "quota", "sets")
	env.Must(err)
	volumesWaitResized(env, "a-worker", "2Gi")
	volumesWaitResized(env, "b-worker", "2Gi")
	env.WantOrder("b-worker-1", "b-worker-0")
}

func TestVolumesOwnerCreatesTheSetFirst(t *testing.T) {
	t.Parallel()
	for owners, want := range map[string]string{"1Gi": "2Gi", "2Gi": "2Gi", "3Gi": "3Gi"} {
		t.Run("with "+owners, func(t *testing.T) {
			env := volumesEnv(t)
			// The group and the strategy are not the owner's, so its new set has neither.
			set := fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Online), fleet.Label(fleet.GroupLabel, ""))
			set.Spec.UpdateStrategy.Type = ""
			owner := volumesOwn(env, set)
			_, err := env.Kubectl("patch", "statefulset", "a-worker", "--type=merge", "-p", `{"metadata":{"labels":{"rollout-group":"trino"}},"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
			env.Must(err)
			env.WaitRolledOut()
			before := env.PodsAndClaims()
			d, create := volumesStopAt(env, http.MethodPost)
			env.Must(owner.apply(volumesSize(owners)))
			if code := create.Deliver(); code != http.StatusConflict {
				t.Errorf("the late create got %d", code)
			}
			d.Run()
			volumesWaitResized(env, "a-worker", want)
			volumesWantKept(env, before)
			if set := env.Set("a-worker"); set.Labels[fleet.GroupLabel] != fleet.Group || set.Spec.UpdateStrategy.Type != "OnDelete" {
				t.Errorf("the new set has the labels %v and is %s", set.Labels, set.Spec.UpdateStrategy.Type)
			}
		})
	}
}

func TestVolumesLateDeleteOfAFrozenLeaderHitsNothing(t *testing.T) {
	t.Parallel()
	for name, asked := range map[string]string{"after the resize": "data=2Gi", "after it was called off": ""} {
		t.Run(name, func(t *testing.T) {
			env := volumesEnv(t)
			env.Create(fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Online)))
			before := env.PodsAndClaims()
			d, late := volumesStopAt(env, http.MethodDelete)
			env.Change("a-worker", fleet.Annotation(volumesSizes, asked))
			d.Run()
			if asked != "" {
				volumesWaitResized(env, "a-worker", "2Gi")
			}
			env.Eventually(func() error { return volumesIntents(env) })
			if code := late.Deliver(); code != http.StatusConflict {
				t.Errorf("the late delete got %d", code)
			}
			volumesWantKept(env, before)
			env.WaitRolledOut("a-worker")
		})
	}
}

func TestVolumesSetThatIsReallyDeletedStaysDeleted(t *testing.T) {
	t.Parallel()
	for name, method := range map[string]string{"before our delete": http.MethodDelete, "after our create": http.MethodPatch} {
		t.Run(name, func(t *testing.T) {
			env := volumesEnv(t)
			env.Create(fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Online), volumesRetain))
			d, _ := volumesStopAt(env, method)
			env.WaitRolledOut("a-worker")
			env.Must(env.Client.AppsV1().StatefulSets(env.Namespace).Delete(env.Ctx, "a-worker", metav1.DeleteOptions{}))
			d.Run()
			env.Eventually(func() error { return volumesIntents(env) })
			env.Must(volumesAbsent(env, "a-worker"))
		})
	}
}

func TestVolumesSetReturnsThoughItsLastPodDiedMeanwhile(t *testing.T) {
	env := volumesEnv(t)
	env.Create(fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Online)))
	claims := env.Claims()
	d, _ := volumesStopAt(env, http.MethodPost)
	env.DeletePod("a-worker-0")
	d.Run()
	volumesWaitResized(env, "a-worker", "2Gi")
	volumesWantKept(env, claims)
}

// Ten rounds at a time: fifty owners applying at once swamp the API server that all tests share.
func TestVolumesLoseNothingInFiftySeededRounds(t *testing.T) {
	t.Parallel()
	for first := 0; first < 50; first += 10 {
		t.Run(fmt.Sprint("from seed ", first), func(t *testing.T) { volumesTenRounds(t, first) })
	}
}

// Each round is a group of its own, so that they run side by side under one daemon, which is killed at random.
func volumesTenRounds(t *testing.T, first int) {
	env := harness.New(t).WithVolumes()
	env.Timeout *= 3
	type round struct {
		*volumesOwner
		name, size string
		random     *rand.Rand
	}
	rounds := make([]round, 10)
	for i := range rounds {
		seed := first + i
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		cluster := fmt.Sprintf("seed%d", seed)
		set := fleet.Set(cluster, fleet.Worker, 1+random.IntN(2), env.Template("data", storage.Online), fleet.Label(fleet.GroupLabel, cluster))
		if random.IntN(5) == 0 {
			volumesRetain(set)
		}
		rounds[i] = round{volumesOwner: volumesOwn(env, set), name: set.Name, size: "2Gi", random: random}
	}
	env.WaitRolledOut()
	before := env.PodsAndClaims()
	d := env.InstallWebhooks(harness.Quick).StartDaemon()

	for i := range rounds {
		r := &rounds[i]
		changes := []fleet.Option{volumesSize("2Gi")}
		if r.random.IntN(3) == 0 {
			r.size, changes = "3Gi", append(changes, volumesSize("3Gi"))
		}
		if r.random.IntN(5) == 0 {
			changes = slices.Insert(changes, r.random.IntN(len(changes)+1), fleet.Replicas(3))
		}
		churns := r.random.IntN(3) == 0
		volumesRepeat(env, time.Duration(1500+r.random.IntN(2500))*time.Millisecond, func() {
			if len(changes) > 0 {
				r.want(changes[0])
				changes = changes[1:]
			}
			// An owner tries again later, whether the webhook was down or its apply met the set at a bad moment.
			_ = r.apply()
			if churns {
				patch := fmt.Appendf(nil, `{"status":{"message":"%d"}}`, r.random.Int())
				_, _ = env.Client.CoreV1().Pods(env.Namespace).Patch(env.Ctx, r.name+"-0", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			}
		})
	}
	kills := rand.New(rand.NewPCG(uint64(first), 1))
	for next := 1; next < len(rounds); next += 2 + kills.IntN(6) {
		env.WaitFor(fmt.Sprint(next, " sets to have been deleted"), func() bool {
			sets, err := env.Client.AppsV1().StatefulSets(env.Namespace).List(env.Ctx, metav1.ListOptions{})
			env.Must(err)
			untouched := slices.DeleteFunc(sets.Items, func(set appsv1.StatefulSet) bool {
				return set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String() != "1Gi"
			})
			return len(rounds)-len(untouched) >= next
		})
		d.Kill()
		d.Run()
	}
	for _, r := range rounds {
		env.Eventually(func() error { return env.Resized(r.name, r.size) })
	}
	env.Eventually(func() error { return volumesIntents(env) })
	volumesWantKept(env, before)
	t.Logf("%d pods and claims kept through %d starts of the daemon", len(before), len(d.Lines("msg=starting")))
}
