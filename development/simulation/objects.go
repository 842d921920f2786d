package simulation

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// Here the true state becomes the objects that the daemon reads.

func (w *world) publishPods(s *set) {
	all, pods := latest(w.podVersions), s.pods()
	if s.deployed != nil {
		pods = append(pods, s.leaving...)
	}
	pods = slices.DeleteFunc(pods, func(p *pod) bool { return p.spare != nil && p.owner == "" })
	if len(w.spares) > 0 {
		w.publishSpares()
	}
	all[s.index] = make([]*model.Pod, len(pods))
	for i, p := range pods {
		all[s.index][i] = w.show(p)
	}
	w.podVersions = append(w.podVersions, all)
	w.published(kindPods)
}

func (w *world) show(p *pod) *model.Pod {
	shown := &model.Pod{
		Name: p.name, UID: p.uid, OwnerUID: p.owner, Ordinal: p.ordinal, Revision: p.object.Labels[appsv1.ControllerRevisionHashLabelKey], IP: p.ip,
		Ready: p.ready, Terminating: p.terminating, Since: epoch.Add(p.since.at), GraceEnds: epoch.Add(p.graceEnds),
		Created: stamp(p.created), Waited: p.waited, Pending: p.unschedulable || p.unmounted || p.flaw == noImage, Unschedulable: p.unschedulable,
	}
	if p.fails {
		shown.Failure = "container trino is in " + either(p.flaw == noImage, "ImagePullBackOff", "CrashLoopBackOff")
	}
	if p.shown != nil && (p.shown.Labels[model.RequestKey] != "") == p.labelled {
		shown.Shared = p.shown.Shared
	} else {
		object := *p.object
		if p.labelled {
			object.Labels = maps.Clone(object.Labels)
			object.Labels[model.RequestKey] = model.RequestValue
		}
		shown.Shared = podConverters[rank(w.Fleet.Hookless)].Convert(&object).Shared
	}
	p.shown = shown
	return shown
}

func (w *world) annotations(s *set) map[string]string {
	all := map[string]string{}
	note := func(holds bool, key, value string) {
		if holds {
			all[key] = value
		}
	}
	note(s.ruling != "", model.AnnotationVerdict, s.ruling)
	note(s.expedite != "", model.AnnotationExpedite, s.expedite)
	note(s.approved != "", model.AnnotationApproved, s.approved)
	note(s.limit > 0, model.AnnotationMaxUnavailable, strconv.Itoa(s.limit))
	note(s.paused, model.AnnotationPaused, "true")
	if s.after != nil {
		all[model.AnnotationAfter] = s.after.name
	}
	if w.hasClaims(s) {
		note(s.claims > 0, model.AnnotationVolumeSizes, claimTemplate+"="+strconv.FormatInt(s.claims, 10))
		note(w.Fleet.Releases, model.AnnotationReleaseVolumes, either(w.Fleet.Cordons, string(model.DisksOfCordonedNode), string(model.DisksOfGoneNode)))
	}
	return all
}

func (w *world) publishSet(s *set) {
	sets, deployments := latest(w.setVersions), latest(w.deployments)
	switch s.version++; {
	case s.deployed != nil:
		deployments[s.index] = converter.Deployment(sent(s.deployment))
	case s.exists == absent:
		sets[s.index] = nil
	default:
		sets[s.index] = w.statefulSet(s)
	}
	w.setVersions, w.deployments = append(w.setVersions, sets), append(w.deployments, deployments)
	w.published(kindSets)
}

// revision is Kubernetes' name for a StatefulSet's template.
func (s *set) revision(t template) string { return s.name + "-" + t.String() }

func (w *world) statefulSet(s *set) *model.SetObject {
	object := &model.SetObject{
		Workload: statefulset.Workload{},
		Key:      keyOf(s.name), UID: s.uid, ResourceVersion: strconv.Itoa(s.version), Deleting: s.exists == dying,
		Generation: int64(s.generation), StatusCurrent: s.status.generation == s.generation,
		Labels: s.labels(), Annotations: w.annotations(s),
		Replicas: s.replicas, Start: s.start, OnDelete: true, OrderedReady: s.ordered, MinReady: w.Fleet.MinReady.duration(),
		Template: w.manifestOf(s, s.template).converted, Revision: s.revision(s.status.template), ReadyReplicas: s.status.ready,
	}
	if s.outside {
		delete(object.Labels, model.LabelGroup)
	} else if s.departs {
		object.Labels[model.LabelLeaving] = ""
	}
	if w.hasClaims(s) {
		object.Volumes = []model.VolumeTemplate{{Name: claimTemplate, Size: s.size}}
	}
	if w.hasScratch(s) {
		object.Volumes = append(object.Volumes, model.VolumeTemplate{Name: ephemeralVolume, Ephemeral: true})
	}
	return object
}

func (w *world) publishReplicaSets(s *set) {
	all := latest(w.replicaSets)
	if s.deployed != nil {
		before := all[s.index]
		all[s.index] = make([]*deployment.ReplicaSet, len(s.replicaSets))
		for i, r := range s.replicaSets {
			if j := slices.IndexFunc(before, func(old *deployment.ReplicaSet) bool { return old.ResourceVersion == r.ResourceVersion }); j >= 0 {
				all[s.index][i] = before[j]
			} else {
				all[s.index][i] = converter.ReplicaSet(onTheWire(&deployment.RawReplicaSet{ReplicaSet: *r}, r.Spec.Template.Spec.SchedulerName))
			}
		}
	}
	w.replicaSets = append(w.replicaSets, all)
	w.published(kindReplicaSets)
}

var (
	// A converter takes pods with the same labels and images for alike, so fleets without a hook need their own.
	podConverters [2]kube.PodConverter
	converter     = kube.DeploymentConverter(&podConverters[0], true)
)
