package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/development/cluster/storage"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

const volumesQuick = harness.Quick + "volumes: {releaseAfter: 1s}\n"

// volumesOnOneNode puts a set's pods and volumes on one node, whose name it returns, and then adds a spare one.
func volumesOnOneNode(env *harness.Volumes, replicas int, opts ...fleet.Option) string {
	env.T.Helper()
	node := env.AddNode("first")
	env.Create(fleet.Set("a", fleet.Worker, replicas, append(opts, env.OnOwnNodes)...))
	env.AddNode("spare")
	return node
}

func volumesKubectl(env *harness.Volumes, args ...string) {
	env.T.Helper()
	_, err := env.Kubectl(args...)
	env.Must(err)
}

// volumesWantKeptPastRelease waits for the daemon's reason, and then for well over releaseAfter.
func volumesWantKeptPastRelease(env *harness.Volumes, claims harness.Identities, reason ...string) {
	env.T.Helper()
	env.WaitEvent("Warning", reason...)
	env.ThroughTimers(3*time.Second, func() error { return env.Kept(claims) })
}

func volumesWaitMoved(env *harness.Volumes, pod string) {
	env.T.Helper()
	env.WaitFor(pod+" to be up on the spare node", func() bool {
		found, err := env.Client.CoreV1().Pods(env.Namespace).Get(env.Ctx, pod, metav1.GetOptions{})
		return err == nil && fleet.Up(found) && found.Spec.NodeName == env.Namespace+"-spare"
	})
}

func TestVolumesNodeGoneWaitsForTheNodesDeletion(t *testing.T) {
	env := volumesEnv(t)
	node := volumesOnOneNode(env, 1, env.Template("data", storage.Local), env.Template("shared", storage.Online), fleet.Annotation(volumesRelease, "node-gone"))
	claims, volume := env.Claims(), env.Claim("data-a-worker-0").Spec.VolumeName
	env.InstallWebhooks(volumesQuick).StartDaemon()
	volumesKubectl(env, "drain", node)
	volumesWantKeptPastRelease(env, claims, "pod a-worker-0 is Pending", node, "kept until the node is deleted")

	volumesKubectl(env, "delete", "node", node)
	volumesWaitMoved(env, "a-worker-0")
	env.WaitEvent("VolumeStep", "delete claim data-a-worker-0")
	delete(claims, "data-a-worker-0")
	env.Must(env.Kept(claims))
	volumesKubectl(env, "get", "persistentvolume", volume)
}

func TestVolumesCordonedDoesNotWait(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*harness.Volumes, string){
		"drain": func(env *harness.Volumes, node string) { volumesKubectl(env, "drain", node) },
		"taint": func(env *harness.Volumes, node string) {
			volumesKubectl(env, "taint", "node", node, "karpenter.sh/disrupted:NoSchedule")
			env.DeletePod("a-worker-0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := volumesEnv(t)
			node := volumesOnOneNode(env, 1, env.Template("data", storage.HostPath), fleet.Annotation(volumesRelease, "cordoned"))
			env.StartDaemon(volumesQuick)
			leave(env, node)
			volumesWaitMoved(env, "a-worker-0")
		})
	}
}

func TestVolumesAreKeptWithoutConsentOrOnTheNetwork(t *testing.T) {
	env := volumesEnv(t)
	node := env.AddNode("first")
	env.Create(
		fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Local), env.OnOwnNodes),
		fleet.Set("b", fleet.Worker, 1, env.Template("data", storage.Pinned), env.OnOwnNodes, fleet.Annotation(volumesRelease, "cordoned")),
	)
	env.AddNode("spare")
	claims := env.Claims()
	env.StartDaemon(volumesQuick)
	volumesKubectl(env, "drain", node)
	volumesKubectl(env, "delete", "node", node)
	volumesWantKeptPastRelease(env, claims, "pod a-worker-0 is Pending", "no longer exists", "annotate a-worker with "+volumesRelease+"=node-gone")
}

func TestVolumesUncordoningInTimeSavesTheClaim(t *testing.T) {
	env := volumesEnv(t)
	node := volumesOnOneNode(env, 1, env.Template("data", storage.Local), fleet.Annotation(volumesRelease, "cordoned"))
	claims := env.Claims()
	d := env.StartDaemon(harness.Quick + "volumes: {releaseAfter: 1h}\n")
	volumesKubectl(env, "drain", node)
	env.WaitEvent("Warning", "the claim is deleted after 1h0m0s")
	volumesKubectl(env, "uncordon", node)
	env.WaitRolledOut()
	// Whatever it remembers of the drain has now lasted long enough.
	env.Must(d.WriteConfig(volumesQuick))
	d.WaitLog("config reloaded")
	env.ThroughTimers(4*time.Second, func() error { return env.Kept(claims) })
}

// volumesKeptOnNotReadyNode strands two pods on a node whose hostname label has this prefix, and returns the node.
func volumesKeptOnNotReadyNode(env *harness.Volumes, prefix string) (string, harness.Identities) {
	node := env.AddNode("first")
	volumesKubectl(env, "label", "--overwrite", "node", node, corev1.LabelHostname+"="+prefix+node)
	env.Create(fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Local), env.OnOwnNodes, fleet.Annotation(volumesRelease, "cordoned")))
	claims := env.Claims()
	env.StartDaemon(harness.Quick + "volumes: {releaseAfter: 1s, maintenanceTaints: [node.kubernetes.io/not-ready]}\n")
	_, err := env.Client.CoreV1().Nodes().Patch(env.Ctx, node, types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`), metav1.PatchOptions{}, "status")
	env.Must(err)
	volumesKubectl(env, "taint", "node", node, corev1.TaintNodeNotReady+":NoSchedule")
	env.DeletePod("a-worker-0")
	env.DeletePod("a-worker-1")
	volumesWantKeptPastRelease(env, claims, "pod a-worker-1 is Pending", "cannot take it now")
	return node, claims
}

func TestVolumesOfNotReadyNodesAreKept(t *testing.T) {
	env := volumesEnv(t)
	node, claims := volumesKeptOnNotReadyNode(env, "")
	volumesKubectl(env, "taint", "node", node, corev1.TaintNodeNotReady+"-")
	env.WaitRolledOut()
	env.Must(env.Kept(claims))
}

// Several clouds label nodes so, and a lookup by name would find the node gone. The scheduler of 1.30 never places such a pod again.
func TestVolumesOfANodeWhoseHostnameIsNotItsNameAreKept(t *testing.T) {
	volumesKeptOnNotReadyNode(volumesEnv(t), "host-of-")
}

func TestVolumesAreReleasedOnePodAtATime(t *testing.T) {
	env := volumesEnv(t)
	node := volumesOnOneNode(env, 3, env.Template("data", storage.Local), fleet.Annotation(volumesRelease, "node-gone"), fleet.Delays(time.Second, 0))
	claims, old := env.Claims(), map[string]types.UID{}
	for name, uid := range claims {
		old[env.Claim(name).Spec.VolumeName] = uid
	}
	volumesKubectl(env, "drain", node)
	volumesKubectl(env, "delete", "node", node)
	env.StartDaemon(volumesQuick)
	env.Eventually(func() error {
		// The claims are read first, so that a slow test can only count too few.
		now, inFlight := env.Claims(), []string{}
		for ordinal := range 3 {
			name := fmt.Sprint("a-worker-", ordinal)
			pod, err := env.Client.CoreV1().Pods(env.Namespace).Get(env.Ctx, name, metav1.GetOptions{})
			if now["data-"+name] != claims["data-"+name] && (err != nil || !fleet.Up(pod)) {
				inFlight = append(inFlight, name)
			}
		}
		if len(inFlight) > 1 {
			t.Fatalf("%q are without their claims together", inFlight)
		}
		return env.Fleet.RolledOut(env.Ctx)
	})
	for name, uid := range old {
		volume, err := env.Client.CoreV1().PersistentVolumes().Get(env.Ctx, name, metav1.GetOptions{})
		if err != nil || volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != uid {
			t.Errorf("volume %s has gone, or is open to another claim: %v", name, err)
		}
	}
	if writes := volumesWrites(env, "persistentvolumes"); len(writes) > 0 {
		t.Errorf("it wrote to volumes: %q", writes)
	}
}

func volumesFinalizers(env *harness.Volumes, claim, finalizers string) {
	env.T.Helper()
	volumesKubectl(env, "patch", "pvc", claim, "--type=merge", "-p", `{"metadata":{"finalizers":`+finalizers+`}}`)
}

func TestVolumesPodGetsAFreshClaimAfterTheOldOneLingered(t *testing.T) {
	env := volumesEnv(t)
	node := volumesOnOneNode(env, 1, env.Template("data", storage.Local), fleet.Annotation(volumesRelease, "cordoned"))
	volumesFinalizers(env, "data-a-worker-0", `["example.com/backup"]`)
	d := env.StartDaemon(volumesQuick)
	volumesKubectl(env, "drain", node)
	d.WaitLog("msg=waiting", "pod a-worker-0 waits for its old claim", "example.com/backup")
	volumesFinalizers(env, "data-a-worker-0", "null")
	volumesWaitMoved(env, "a-worker-0")
}

func TestVolumesClaimThatAnotherPodUsesIsKept(t *testing.T) {
	env := volumesEnv(t)
	node := volumesOnOneNode(env, 1, env.Template("data", storage.Local), fleet.Annotation(volumesRelease, "cordoned"))
	backup := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "backup"}, Spec: fleet.Set("backup", fleet.Coordinator, 1).Spec.Template.Spec}
	backup.Spec.NodeName = node
	backup.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-a-worker-0"}}}}
	_, err := env.Client.CoreV1().Pods(env.Namespace).Create(env.Ctx, backup, metav1.CreateOptions{})
	env.Must(err)
	claims := env.Claims()
	env.StartDaemon(volumesQuick)
	volumesKubectl(env, "cordon", node)
	env.DeletePod("a-worker-0")
	volumesWantKeptPastRelease(env, claims, "claim data-a-worker-0 is kept: pod backup uses it")
}

func TestVolumesReleaseNamesTheRightItLacks(t *testing.T) {
	env := volumesEnv(t)
	env.Params.Volumes.ReleaseLocal = false
	node := volumesOnOneNode(env, 1, env.Template("data", storage.Local), fleet.Annotation(volumesRelease, "cordoned"))
	claims := env.Claims()
	env.StartDaemon(volumesQuick)
	volumesKubectl(env, "drain", node)
	volumesWantKeptPastRelease(env, claims, "no permission to get persistentvolumes")
}

func TestVolumesStaleEphemeralClaim(t *testing.T) {
	env := volumesEnv(t)
	env.Params.Volumes.Resize, env.Params.Volumes.ReleaseLocal = false, false
	env.Create(fleet.Set("a", fleet.Worker, 2, env.Ephemeral("spill")))
	// Pod 0 gets the leftover of its predecessor, pod 1 a claim that a finalizer holds, and pod 2 one that a person made.
	volumesFinalizers(env, "a-worker-1-spill", `["example.com/backup"]`)
	byHand := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "a-worker-2-spill"}, Spec: env.ClaimSpec(storage.Online)}
	byHand, err := env.Client.CoreV1().PersistentVolumeClaims(env.Namespace).Create(env.Ctx, byHand, metav1.CreateOptions{})
	env.Must(err)
	leftover := env.Claim("a-worker-0-spill").UID
	env.Must(env.Client.CoreV1().Pods(env.Namespace).Delete(env.Ctx, "a-worker-0", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	env.DeletePod("a-worker-1")
	env.Change("a-worker", fleet.Replicas(3))
	env.StartDaemon(volumesQuick)

	env.WaitEvent("StaleClaim", "a-worker-0-spill is the leftover of an earlier pod")
	env.WaitEvent("StaleClaim", "a-worker-1-spill", "example.com/backup")
	env.WaitEvent("StaleClaim", "a-worker-2-spill", "did not make it from a template")
	env.WaitFor("pod 0 to be up with a new claim", func() bool {
		now := env.Claims()["a-worker-0-spill"]
		return now != "" && now != leftover && fleet.Up(env.Pod("a-worker-0"))
	})
	env.Must(env.Kept(harness.Identities{byHand.Name: byHand.UID}))
	if writes := volumesWrites(env, "persistentvolumeclaims"); !slices.Equal(writes, []string{"delete a-worker-0-spill"}) {
		t.Errorf("it wrote %q", writes)
	}
}
