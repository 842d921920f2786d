package webhook

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/go-kit/log"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/adopt"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/internal/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Deployments returns the handler that adopts Deployments, and pauses those of a group when their template changes.
func Deployments(current func() *config.Config, dryRun bool, logger log.Logger) http.Handler {
	return amender[appsv1.Deployment]{kind: model.KindDeployment, dryRun: dryRun, logger: logger,
		amend: func(_ context.Context, request *admissionv1.AdmissionRequest, old, next *appsv1.Deployment) error {
			if group := adopt.GroupOf(current(), model.KindDeployment, next.Labels, next.Annotations); group != "" {
				metav1.SetMetaDataLabel(&next.ObjectMeta, model.LabelGroup, group)
			}
			// One that is born paused gets no pods.
			if old != nil {
				var options metav1.UpdateOptions
				// Without options the write is taken for the owner's, which is the careful reading.
				_ = json.Unmarshal(request.Options.Raw, &options)
				deployment.Admit(old, next, options.FieldManager)
			}
			return nil
		},
	}.handler()
}
