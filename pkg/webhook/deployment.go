package webhook

import (
	"context"
	"net/http"

	"github.com/go-kit/log"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/internal/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/internal/membership"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Deployments returns the handler that sees Deployments into and out of their groups, and pauses those of a group when their template changes.
func Deployments(current func() *config.Config, dryRun bool, logger log.Logger) http.Handler {
	return amender[appsv1.Deployment]{kind: model.KindDeployment, dryRun: dryRun, logger: logger,
		amend: func(_ context.Context, request *admissionv1.AdmissionRequest, old, next *appsv1.Deployment) error {
			manager := fieldManager(request)
			membership.Deployment(current(), old, next, manager)
			// One that is born paused gets no pods.
			if old != nil {
				deployment.Admit(old, next, manager)
			}
			return nil
		},
	}.handler()
}
