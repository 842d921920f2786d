package simulation

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/standby"
)

// The daemon's own code makes a standby's requests too, since a handover is several.

func (t *task) StandbyPods() []*model.StandbyPod {
	return slices.Clone(t.world.spareVersions[t.replica.version(kindStandbys)])
}

func (t *task) ReadStandbyPods(context.Context) (pods []*model.StandbyPod, err error) {
	err = t.request(getPod, func() error { pods = slices.Clone(latest(t.world.spareVersions)); return nil })
	return pods, err
}

func (t *task) Write(ctx context.Context, write model.StandbyWrite, quiet func(context.Context) bool) (bool, error) {
	return standby.API{
		Client: deployments.Client, Owner: "webhooks", Template: t.templateIn, ConfigMap: t.GetConfigMap,
		Trino: func(spec *corev1.PodSpec) (*corev1.Container, config.Ports) {
			return &spec.Containers[0], config.Ports{}
		},
	}.Write(t.sending(ctx), write, quiet)
}

// AwaitLull takes no time. A schedule's queries last for seconds, so to wait longer would show no more.
func (s *servers) AwaitLull(_ context.Context, q model.Question) bool {
	w := s.task.world
	c := first(w.clusters, func(c *cluster) bool { return c.head() != nil && c.head().uid == q.UID })
	if c == nil || w.now < w.trinoDown || w.load(c).Unfinished > 0 {
		return false
	}
	s.task.lull = w.moment()
	return true
}

func (t *task) servePod(method, name string, body []byte) (answer any, code int) {
	w, sent := t.world, &corev1.Pod{}
	if method == http.MethodPost {
		if decode(body, sent); w.spareNamed(sent.Name) != nil {
			return nil, http.StatusConflict
		}
		w.makeSpare(sent)
		return nil, http.StatusOK
	}
	var options metav1.DeleteOptions
	if method == http.MethodDelete {
		if decode(body, &options); options.Preconditions.UID != nil {
			if old := w.podNamed(keyOf(name)); old.alive() && old.uid == string(*options.Preconditions.UID) {
				w.judge.endsPredecessor(t, old)
			}
			return nil, http.StatusOK
		}
	}
	p := w.spareNamed(name)
	if p == nil {
		return nil, http.StatusNotFound
	}
	live := p.asStored()
	switch {
	case method == http.MethodGet:
		return live, http.StatusOK
	case method == http.MethodPatch:
		return nil, t.patchSpare(p, live, body)
	case *options.Preconditions.ResourceVersion != live.ResourceVersion:
		return nil, http.StatusConflict
	}
	w.logf("%s removes %s", t, p)
	if w.judge.dropsSpare(t, p, options.GracePeriodSeconds == nil); p.joined {
		w.terminate(p)
	} else {
		w.stopSpare(p, either(options.GracePeriodSeconds == nil, w.Fleet.Stop.duration(), time.Second))
	}
	return nil, http.StatusOK
}

// asStored has a version that moves with all that the daemon reads of it.
func (p *pod) asStored() *corev1.Pod {
	live := &corev1.Pod{ObjectMeta: p.object.ObjectMeta}
	if p.owner != "" {
		live.OwnerReferences = []metav1.OwnerReference{{Name: p.owner}}
	}
	if p.terminating {
		live.DeletionTimestamp = &metav1.Time{Time: epoch}
	}
	live.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: either(p.ready, corev1.ConditionTrue, corev1.ConditionFalse)}}
	live.ResourceVersion = fmt.Sprintln(p.uid, p.owner, p.joined, p.terminating, p.since.tick)
	return live
}

func (t *task) patchSpare(p *pod, live *corev1.Pod, body []byte) int {
	w, patch := t.world, corev1.Pod{}
	if decode(body, &patch); patch.ResourceVersion != live.ResourceVersion {
		return http.StatusConflict
	}
	next := *p.object
	if next.Labels = merged(maps.Clone(next.Labels), patch.Labels, body); patch.OwnerReferences != nil {
		next.OwnerReferences = nil
	}
	p.object, p.shown, p.marked = &next, nil, next.Labels[model.LabelStandby] != ""
	if !p.joined && next.Labels[hashLabel] != "" {
		w.logf("%s has %s take over", t, p)
		w.judge.handsOver(t, p)
		w.join(p)
	}
	w.publishPods(p.set)
	w.publishSpares()
	return http.StatusOK
}
