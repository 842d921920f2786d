package integration

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/storage"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestVolumesGrowThroughTheOwnersApply(t *testing.T) {
	env := volumesEnv(t)
	debug := func(vars ...corev1.EnvVar) fleet.Option {
		return func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Env = vars }
	}
	owner := volumesOwn(env, fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Online), debug(corev1.EnvVar{Name: "DEBUG", Value: "1"})))
	env.WaitRolledOut()
	env.Change("a-worker", fleet.Label("team", "data"), fleet.Annotation("note", "by hand"))
	old, before := env.Set("a-worker"), env.PodsAndClaims()
	env.InstallWebhooks(harness.Quick).StartDaemon()

	for range 3 {
		env.Must(owner.apply(volumesSize("2Gi")))
	}
	volumesWaitResized(env, "a-worker", "2Gi")
	volumesWantKept(env, before)
	env.WaitEvent("VolumeStep", "grow claim data-a-worker-0 to 2Gi")
	set := env.Set("a-worker")
	if !reflect.DeepEqual(set.OwnerReferences, old.OwnerReferences) || !reflect.DeepEqual(set.Labels, old.Labels) || set.Annotations["note"] != "by hand" {
		t.Errorf("the new set has %+v, the old had %+v", set.ObjectMeta, old.ObjectMeta)
	}
	managers := func(set *appsv1.StatefulSet) (names []string) {
		for _, entry := range set.ManagedFields {
			// The daemon owns the set's state, and nothing else.
			if entry.Manager != model.Name || strings.Contains(entry.FieldsV1.String(), "f:spec") {
				names = append(names, entry.Manager+"/"+string(entry.Operation))
			}
		}
		return slices.Sorted(slices.Values(names))
	}
	if !slices.Equal(managers(set), managers(old)) {
		t.Errorf("the field managers are %q, and were %q", managers(set), managers(old))
	}
	if owners := env.Claim("data-a-worker-0").OwnerReferences; len(owners) != 1 || owners[0].UID != set.UID {
		t.Errorf("the claim's owners are %+v, want the new set", owners)
	}

	env.Must(owner.apply(fleet.Replicas(3)))
	volumesWaitResized(env, "a-worker", "2Gi")
	if writes := volumesWrites(env, "persistentvolumeclaims"); slices.Contains(writes, "patch data-a-worker-2") {
		t.Errorf("the new replica's claim was not born with 2Gi: %q", writes)
	}
	env.WantOrder()
	// Only a manager that still owns a field can remove it.
	env.Must(owner.apply(debug()))
	if vars := env.Set("a-worker").Spec.Template.Spec.Containers[0].Env; len(vars) > 0 {
		t.Errorf("the variable that the owner dropped is still there: %v", vars)
	}
}

func TestAnApplyThatIsAmendedToWhatIsStoredWritesNothing(t *testing.T) {
	env := volumesEnv(t)
	owner := volumesOwn(env, fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Online), fleet.Annotation(model.AnnotationPaused, "true")))
	env.WaitRolledOut()
	env.InstallWebhooks(harness.Quick).StartDaemon()
	env.Must(owner.apply(volumesSize("2Gi")))
	applied := func() time.Time { return env.Set("a-worker").ManagedFields[0].Time.Time }
	first := applied()
	time.Sleep(time.Until(first.Add(time.Second)))
	env.Must(owner.apply())
	if again := applied(); !again.Equal(first) {
		t.Errorf("the same apply was stored at %s, and again at %s", first, again)
	}
}

func TestVolumesGrowTwiceAndRollInTheSameApply(t *testing.T) {
	env := volumesEnv(t)
	owner := volumesOwn(env, fleet.Set("a", fleet.Worker, 3, env.Template("data", storage.Online)))
	env.WaitRolledOut()
	claims := env.Claims()
	d := env.InstallWebhooks(harness.Quick).StartDaemon()
	owner.keepApplying(200 * time.Millisecond)

	owner.want(volumesSize("2Gi"), fleet.Image(fleet.NewImage))
	d.WaitLog("volume step", "action=orphan")
	owner.want(volumesSize("3Gi"))
	volumesWaitResized(env, "a-worker", "3Gi")
	volumesWantKept(env, claims)
	env.WantEachRestartedOnce(3)
	env.WantMostDown(1)
}

func TestVolumesGrowOneSetAtATimeByAnnotation(t *testing.T) {
	env := volumesEnv(t)
	env.Create(fleet.Cluster("a", 3, env.Template("data", storage.Online), env.Template("spill", storage.Fixed))...)
	env.Change("a-worker", fleet.Replicas(2))
	env.WaitRolledOut()
	before := env.PodsAndClaims()
	env.ChangeAll(fleet.Annotation(volumesSizes, "data=2Gi"))
	d := env.StartDaemon(harness.Quick)
	volumesWaitResized(env, "a-worker", "2Gi")
	volumesWaitResized(env, "a-coordinator", "2Gi")
	volumesWantKept(env, before)

	steps := d.Lines("volume step")
	first := slices.IndexFunc(steps, func(line string) bool { return strings.Contains(line, "set=a-coordinator") })
	if first < 0 || slices.ContainsFunc(steps[first:], func(line string) bool { return strings.Contains(line, "set=a-worker") }) {
		t.Errorf("the two sets were worked on together:\n%s", strings.Join(steps, "\n"))
	}
	for claim, want := range map[string]string{"data-a-worker-2": "2Gi", "spill-a-worker-0": "1Gi"} {
		if got := env.Claim(claim).Spec.Resources.Requests.Storage().String(); got != want {
			t.Errorf("claim %s asks for %s, want %s", claim, got, want)
		}
	}
}

func TestVolumesOfflineResizeRestartsThroughTheRule(t *testing.T) {
	env := volumesEnv(t)
	env.Create(fleet.Set("a", fleet.Worker, 3, env.Template("data", storage.Offline)))
	claims := env.Claims()
	env.Change("a-worker", fleet.Annotation(volumesSizes, "data=2Gi"))
	env.StartDaemon(harness.Quick + "repairAfter: 3s\n")
	volumesWaitResized(env, "a-worker", "2Gi")
	env.WaitEvent("Restarting", "(resize)")
	env.WantEachRestartedOnce(3)
	env.WantMostDown(1)
	volumesWantKept(env, claims)
}

func TestVolumesWebhookRefusesAloud(t *testing.T) {
	env := volumesEnv(t)
	owner := volumesOwn(env, fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Fixed)))
	env.WaitRolledOut()
	env.InstallWebhooks(harness.Quick).StartDaemon()
	send := func(change fleet.Option, dryRun ...string) error {
		set := owner.want()
		change(set)
		return owner.send(set, dryRun)
	}
	if err := send(volumesSize("100Mi"), metav1.DryRunAll); err == nil {
		t.Error("a dry run may shrink a volume")
	}
	const size = "spec.volumeClaimTemplates[0].spec.resources.requests.storage"
	for _, tc := range []struct {
		change fleet.Option
		parts  []string
	}{
		{volumesSize("500Mi"), []string{size, "cannot shrink from 1Gi to 500Mi", "keep 1Gi"}},
		{volumesSize("2Gi"), []string{size, "cannot grow from 1Gi to 2Gi", env.Namespace + ".fixed", "allowVolumeExpansion"}},
		{func(set *appsv1.StatefulSet) { set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("fast") }, []string{"spec.storageClassName", `.fixed" to "fast"`, "keep the old value"}},
		{func(set *appsv1.StatefulSet) { set.Spec.ServiceName = "other" }, []string{"spec.serviceName", `from "a-worker" to "other"`}},
	} {
		err := send(tc.change)
		for _, part := range tc.parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("got %v, want a denial with %q", err, part)
			}
		}
		volumesWantEventOn(env, "StatefulSet", "ResizeRefused", tc.parts...)
		volumesWantEventOn(env, "ConfigMap", "ResizeRefused", tc.parts...)
	}
	for _, event := range env.Events("ResizeRefused") {
		if strings.Contains(event.Message, "100Mi") {
			t.Errorf("the dry run left an Event: %s", event.Message)
		}
	}
}

func TestVolumesOwnerWithdrawsItsRequest(t *testing.T) {
	env := volumesEnv(t)
	owner := volumesOwn(env, fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Online), fleet.Annotation("trino-rollout/paused", "true")))
	env.WaitRolledOut()
	env.InstallWebhooks(harness.Quick).StartDaemon()
	wantAsked := func(when, want string) {
		t.Helper()
		if got := env.Set("a-worker").Annotations[volumesSizes]; got != want {
			t.Fatalf("%s, the annotation is %q, want %q", when, got, want)
		}
	}
	env.Must(owner.apply(volumesSize("2Gi")))
	env.WaitEvent("Waiting", "a-worker is paused")
	env.Change("a-worker", fleet.Label("team", "data"))
	wantAsked("after somebody else's write", "data=2Gi")
	env.Must(owner.apply(volumesSize("1Gi")))
	wantAsked("after the owner went back", "")
	env.Change("a-worker", fleet.Annotation(volumesSizes, "data=3Gi"))
	env.Must(owner.apply())
	wantAsked("after the owner's apply over a request by hand", "data=3Gi")
	if writes := volumesWrites(env, "persistentvolumeclaims"); len(writes) > 0 {
		t.Errorf("a paused set's claims were written: %q", writes)
	}
}

func TestVolumesRefusedResizeIsToldOnceAndRolloutsGoOn(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		kind    storage.Kind
		prepare func(*harness.Volumes)
		want    string
		patches int
	}{
		"class":  {kind: storage.Fixed, want: "does not allow it"},
		"driver": {kind: storage.Refusing, want: "the disk is at its largest size", patches: 1},
		"quota":  {kind: storage.Online, want: "exceeded quota", patches: 1, prepare: volumesQuota},
		"rights": {kind: storage.Online, want: "no permission to list persistentvolumeclaims", prepare: func(env *harness.Volumes) { env.Params.Volumes = manifests.Volumes{} }},
	} {
		t.Run(name, func(t *testing.T) {
			env := volumesEnv(t)
			volumesOwn(env, fleet.Set("a", fleet.Worker, 1, env.Template("data", tc.kind), fleet.Annotation(volumesSizes, "data=2Gi")))
			env.WaitRolledOut()
			uid := env.Set("a-worker").UID
			if tc.prepare != nil {
				tc.prepare(env)
			}
			d := env.StartDaemon(harness.Quick)
			d.WaitLog("msg=warning", tc.want)
			if name != "rights" {
				volumesWantEventOn(env, "ConfigMap", "ResizeRefused", tc.want)
			}
			env.Change("a-worker", fleet.Image(fleet.NewImage))
			env.WaitRolledOut()
			env.WantStill("a-worker-0")
			if told := d.Lines("msg=warning", tc.want); len(told) != 1 {
				t.Errorf("it was told %d times", len(told))
			}
			if writes := volumesWrites(env, "persistentvolumeclaims"); len(writes) != tc.patches || env.Set("a-worker").UID != uid {
				t.Errorf("it wrote %q, want %d writes and the set left alone", writes, tc.patches)
			}
		})
	}
}

func volumesQuota(env *harness.Volumes) {
	quotas := env.Client.CoreV1().ResourceQuotas(env.Namespace)
	_, err := quotas.Create(env.Ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "disks"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceRequestsStorage: resource.MustParse("1500Mi")}},
	}, metav1.CreateOptions{})
	env.Must(err)
	env.WaitFor("the quota to be in force", func() bool {
		quota, err := quotas.Get(env.Ctx, "disks", metav1.GetOptions{})
		return err == nil && len(quota.Status.Used) > 0
	})
}

func TestVolumesSetThatCouldNotBeCreatedAgainIsNotDeleted(t *testing.T) {
	env := volumesEnv(t)
	env.Create(fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Online), fleet.Annotation(volumesSizes, "data=2Gi")))
	uid := env.Set("a-worker").UID
	_, err := env.Kubectl("create", "quota", "sets", "--hard=count/statefulsets.apps=0")
	env.Must(err)
	env.WaitFor("the quota to be in force", func() bool {
		_, err := env.Client.AppsV1().StatefulSets(env.Namespace).Create(env.Ctx, fleet.Set("b", fleet.Worker, 0), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.Contains(err.Error(), "exceeded quota")
	})
	env.StartDaemon(harness.Quick)
	volumesWantEventOn(env, "StatefulSet", "ResizeRefused", "cannot re-create a-worker", "exceeded quota")
	if env.Set("a-worker").UID != uid {
		t.Error("the set was replaced")
	}
	env.Must(volumesIntents(env))
}

func TestVolumesDryRunSaysWhatItWouldGrow(t *testing.T) {
	env := volumesEnv(t)
	env.Create(fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Online), fleet.Annotation(volumesSizes, "data=2Gi")))
	d := env.StartDaemon(harness.Quick, "-dry-run")
	d.WaitLog("would grow claim data-a-worker-0 to 2Gi")
	d.Stop()
	for _, request := range env.Requests() {
		if request.Writes() {
			t.Errorf("a dry run sent %s", request)
		}
	}
}

func TestVolumesCostAPlainRolloutNoRequest(t *testing.T) {
	env := volumesEnv(t)
	env.Create(fleet.Set("a", fleet.Worker, 2, env.Template("data", storage.Online), fleet.Annotation(volumesSizes, "data=1Gi"), fleet.Annotation(volumesRelease, "cordoned")))
	env.StartDaemon(harness.Quick)
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.WaitRolledOut()
	env.WantEachRestartedOnce(2)
	for _, request := range env.Requests() {
		if slices.Contains([]string{"persistentvolumeclaims", "persistentvolumes", "nodes", "storageclasses"}, request.Resource) {
			t.Errorf("it sent %s", request)
		}
	}
}
