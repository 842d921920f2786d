package webhook

import (
	"context"
	"net/http"

	"github.com/go-kit/log"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Step changes set in place, or returns why the write is refused. old is nil when the set is created.
type Step func(ctx context.Context, request *admissionv1.AdmissionRequest, old, set *appsv1.StatefulSet) (refusal error)

// StatefulSetOptions is what the StatefulSet webhook needs.
type StatefulSetOptions struct {
	// Steps run in order, and each sees the changes of those before it.
	Steps  []Step
	DryRun bool
	Logger log.Logger
}

// StatefulSets returns the handler that amends or refuses writes of StatefulSets.
func StatefulSets(opts StatefulSetOptions) http.Handler {
	return amender[appsv1.StatefulSet]{kind: model.KindStatefulSet, dryRun: opts.DryRun, logger: opts.Logger,
		amend: func(ctx context.Context, request *admissionv1.AdmissionRequest, old, set *appsv1.StatefulSet) error {
			for _, step := range opts.Steps {
				if refusal := step(ctx, request, old, set); refusal != nil {
					return refusal
				}
			}
			return nil
		},
	}.handler()
}
