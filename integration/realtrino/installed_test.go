//go:build realtrino

package realtrino

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
	"github.com/trino-rollout/trino-rollout/pkg/doctor"
)

const (
	probe      = "    probe: SELECT count(name) FROM tpch.tiny.nation\n"
	hookFailed = "prestop-failed"
)

// Helm rewrites the catalog's ConfigMap of every release at once, and a new pod mounts what is there.
func TestARefusedCatalogDoesNotReachTheHeldClusterThroughANewWorker(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoClusters, Plain: true, StopAtOnce: true})
	s.installDaemon(s.site.PlainConfig() + probe)
	s.startLoad(realtrino.Short, realtrino.Short)

	s.upgrade(realtrino.NoTPCH)
	s.waitUndone("a")
	first := s.PodsOf(bWorker)[0].Name
	_, err := s.Kubectl("scale", "deployment", bWorker, "--replicas=2")
	s.Must(err)
	s.WaitFor("b to have two workers up", func() bool { return s.Deployment(bWorker).Status.ReadyReplicas == 2 })

	added := slices.DeleteFunc(s.PodsOf(bWorker), func(pod corev1.Pod) bool { return pod.Name == first })[0].Name
	if catalogs, err := s.Kubectl("exec", added, "--", "ls", "/etc/trino/catalog"); strings.TrimSpace(catalogs) != "tpch.properties" {
		t.Errorf("%s has the catalogs %q, %v; want only the old one", added, catalogs, err)
	}
	s.waitQueries(2 * leastQueries)
	s.wantNoneFailed(s.load.Stop())
	s.WantSetOrder(aWorker, aCoordinator, aWorker, aCoordinator)
	s.wantSwitches("deactivate a", "activate a")
}

// The label is on the pods too, so the write that drops it changes every template.
func TestDroppingTheGroupsLabelFailsNoQuery(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoClusters, Plain: true, StopAtOnce: true, Values: []realtrino.Values{realtrino.InGroup}})
	s.installDaemon(s.site.GatewayConfig())
	s.startLoad(realtrino.Short, realtrino.Long, realtrino.SlowReader)

	s.upgrade("commonLabels: null")

	s.waitRestarting(bCoordinator)
	s.wantNoFailedQuery()
	s.WantSetOrder(aWorker, aCoordinator, bWorker, bCoordinator)
	s.wantSwitches(oneTurnEach...)
	s.Eventually(func() error {
		for _, name := range []string{aWorker, aCoordinator, bWorker, bCoordinator} {
			d := s.Deployment(name)
			marks := fmt.Sprint(d.Labels, d.Annotations, d.Spec.Template.Labels, d.Spec.Template.Annotations)
			if d.Spec.Paused || strings.Contains(marks, fleet.GroupLabel) || strings.Contains(marks, "trino-rollout/") {
				return fmt.Errorf("the daemon has not let go of %s: paused: %t, %s", name, d.Spec.Paused, marks)
			}
		}
		return nil
	})
	s.WantSetOrder(aWorker, aCoordinator, bWorker, bCoordinator)
}

// The chart's hook waits until it is killed with Java, so the kubelet calls every good shutdown a failure.
func TestDoctorBlamesNoGoodShutdown(t *testing.T) {
	s := newScene(t, realtrino.Options{
		Clusters: []realtrino.Cluster{{Name: "a", Workers: 2}, {Name: "b", Workers: 1}}, Plain: true,
		Values: []realtrino.Values{"worker: {terminationGracePeriodSeconds: 3600}"},
	})
	s.installDaemon(s.site.PlainConfig() + probe)
	s.startLoad(realtrino.Short, realtrino.Long)

	s.upgrade("worker: {annotations: {example.com/release: next}}")

	s.wantNoFailedQuery()
	if len(s.Events("FailedPreStopHook")) == 0 {
		t.Error("no shutdown left a FailedPreStopHook Event, so this shows nothing")
	}
	if log := s.daemon.Log(s.Ctx); strings.Contains(log, hookFailed) {
		t.Errorf("the daemon has warned of %s", hookFailed)
	}
	if findings := s.doctor(); len(findings) > 0 {
		t.Errorf("doctor finds %+v", findings)
	}
}

// Without rules of their own, workers refuse to be shut down, and the hook hangs until the grace period ends.
func TestAHookThatTrinoRefusesIsReported(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: []realtrino.Cluster{{Name: "a", Workers: 2}}, Plain: true, Values: []realtrino.Values{
		"worker: {additionalJVMConfig: [-Daccess-control.config-files=/etc/trino/refusing.properties], terminationGracePeriodSeconds: 60}",
		"worker: {additionalConfigFiles: {refusing.properties: access-control.name=default}}",
	}})
	s.installDaemon(s.site.PlainConfig())

	s.WaitEvicted(s.PodsOf(aWorker)[0].Name)

	s.WaitFor("doctor to blame the hook", func() bool {
		return slices.ContainsFunc(s.doctor(), func(f doctor.Finding) bool { return f.Check == hookFailed })
	})
}

func (s *scene) doctor() []doctor.Finding {
	s.T.Helper()
	out, err := s.daemon.Run(s.Ctx, "doctor", "--output=json")
	var report doctor.Report
	if unread := json.Unmarshal([]byte(out), &report); unread != nil {
		s.T.Fatal(err, unread)
	}
	return report.Findings
}
