package webhook

import (
	"context"
	"net/http"

	"github.com/go-kit/log"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/membership"
)

// Deployments returns the handler that sees Deployments into and out of their groups, and pauses those of a group when their template changes.
func Deployments(current func() *config.Config, dryRun bool, logger log.Logger) http.Handler {
	return amender[deployment.RawDeployment]{kind: model.KindDeployment, dryRun: dryRun, logger: logger,
		amend: func(_ context.Context, request *admissionv1.AdmissionRequest, old, next *deployment.RawDeployment) error {
			if manager := fieldManager(request); old != nil {
				membership.Deployment(current(), &old.Deployment, &next.Deployment, manager)
				deployment.Admit(old, next, manager)
			} else {
				// One that is born paused gets no pods.
				membership.Deployment(current(), nil, &next.Deployment, manager)
			}
			return nil
		},
	}.handler()
}
