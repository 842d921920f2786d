package webhook

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps/objects"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// PodOptions is what Pods needs.
type PodOptions struct {
	World  controller.World
	Cache  *kube.Cache
	Client *kube.Client
	Logger log.Logger
}

// Pods returns the handler that has a Deployment's new pods use copies of their ConfigMaps. It refuses no pod: one that
// it cannot serve uses the originals, and the loop warns of that.
func Pods(opts PodOptions) http.Handler {
	return amender[corev1.Pod]{kind: "Pod", dryRun: opts.World.DryRun, logger: opts.Logger,
		amend: func(ctx context.Context, request *admissionv1.AdmissionRequest, old, pod *corev1.Pod) error {
			if set := opts.setOf(request.Namespace, pod); set != nil && old == nil {
				if err := opts.pin(ctx, set, pod); err != nil {
					_ = level.Warn(opts.Logger).Log("msg", "a new pod uses no copies", "set", set.Name, "code", model.CodeConfigNotKept, "err", err)
				}
			}
			return nil
		},
	}.handler()
}

// setOf returns the Deployment that makes a pod, if its ConfigMaps are kept.
func (o PodOptions) setOf(namespace string, pod *corev1.Pod) *model.Set {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return nil
	}
	key := model.Key{Namespace: namespace, Name: strings.TrimSuffix(owner.Name, "-"+pod.Labels[deployment.PodSelector])}
	sets := o.Cache.Sets()
	i := slices.IndexFunc(sets, func(set *model.SetObject) bool { return set.Key == key && set.Kind() == model.KindDeployment })
	if i < 0 || sets[i].Group() == "" {
		return nil
	}
	snap := o.World.Observer.Cached(o.World.Config(), sets[i].Group())
	if set := snap.Set(key); set != nil && set.Configs != nil && set.Configs.Keep {
		return set
	}
	return nil
}

func (o PodOptions) pin(ctx context.Context, set *model.Set, pod *corev1.Pod) error {
	// The leader may have moved the pin just before it deleted this pod's predecessor.
	record, err := o.Cache.ReadLedger(ctx, set.Group())
	if err != nil {
		return err
	}
	state, err := ledger.Decode(record)
	configs := state.Configs[set.Key]
	if err != nil || configs.Pinned == nil {
		return err
	}
	return objects.Pin(pod, set, configs, func(key model.Key) (string, error) { return o.Client.ConfigMapDigest(ctx, key) })
}
