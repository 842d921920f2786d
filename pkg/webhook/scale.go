package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/scaledown"
)

// trinoPatience leaves time to mark the pods, and to answer.
const trinoPatience = 5 * time.Second

// ScaleOptions is what the scale webhook needs.
type ScaleOptions struct {
	World controller.World
	Sets  func() []*model.SetObject
	// DropFirst makes a pod the first that its ReplicaSet drops.
	DropFirst func(ctx context.Context, pod model.Key) error
	Logger    log.Logger
	Events    controller.Events
}

// Scaling returns the handler that refuses to scale a busy cluster to zero, and has the least busy workers go first.
func Scaling(opts ScaleOptions) http.Handler {
	return reviewer{kinds: []string{"Scale", model.KindDeployment, model.KindStatefulSet}, maxSize: maxSetReview, decide: opts.review}
}

// scalable is what the three kinds share. A Scale leaves out a zero, and a set has had its default by now.
type scalable struct {
	Spec autoscalingv1.ScaleSpec `json:"spec"`
}

func (s ScaleOptions) review(ctx context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	old, next, err := readWrite[scalable](request)
	if err != nil || old == nil || next.Spec.Replicas >= old.Spec.Replicas {
		return allow(), err
	}
	snap, set := s.find(request)
	if set == nil {
		return allow(), nil
	}
	cut := scaledown.New(snap, set, int(next.Spec.Replicas))
	asking, cancel := context.WithTimeout(ctx, trinoPatience)
	defer cancel()
	no, unknown := cut.Refusal(asking)
	switch dryRun := ptr.Deref(request.DryRun, false); {
	case !no.None() && s.World.DryRun:
		return would(s.Logger, request, "would refuse a write: "+no.String()), nil
	case !no.None():
		if !dryRun {
			s.tell(set, "ScaleRefused", no.Text)
		}
		return deny(http.StatusForbidden, metav1.StatusReasonForbidden, fmt.Sprintf("%s: %s", no.Code, no)), nil
	case dryRun || s.World.DryRun:
		return allow(), nil
	}
	pods, err := cut.LeastBusy(asking)
	var marks errgroup.Group
	marks.SetLimit(16)
	for _, pod := range pods {
		marks.Go(func() error { return s.DropFirst(ctx, model.Key{Namespace: set.Namespace, Name: pod.Name}) })
	}
	response := allow()
	if err = errors.Join(unknown, err, marks.Wait()); err != nil {
		response.Warnings = []string{fmt.Sprintf("%s is scaled down unguarded: %v", set.Name, strings.ReplaceAll(err.Error(), "\n", "; "))}
		s.tell(set, "ScaleUnguarded", response.Warnings[0])
	}
	return response, nil
}

// find returns no set for a workload outside the groups, and while the caches cannot be trusted.
func (s ScaleOptions) find(request *admissionv1.AdmissionRequest) (*model.Snapshot, *model.Set) {
	key, sets := model.Key{Namespace: request.Namespace, Name: request.Name}, s.Sets()
	i := slices.IndexFunc(sets, func(set *model.SetObject) bool {
		return set.Key == key && set.Group() != "" && strings.EqualFold(set.Kind()+"s", request.Resource.Resource)
	})
	if i < 0 {
		return nil, nil
	}
	snap := s.World.Observer.Cached(s.World.Config(), sets[i].Group())
	return snap, snap.Set(key)
}

func (s ScaleOptions) tell(set *model.Set, reason, text string) {
	_ = level.Warn(s.Logger).Log("msg", "scale-down", "group", set.Group(), "cluster", set.Cluster.Name, "set", set.Name, "reason", text)
	s.Events.Warning(set.Object(), reason, text)
}
