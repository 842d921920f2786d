package webhook

import (
	"bytes"
	"context"
	"encoding/json"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/workload/membership"
)

// Adoption is the Step that keeps a set in its group and OnDelete: for good under adopt:, and else until its last rollout is over.
func Adoption(current func() *config.Config) Step {
	return func(_ context.Context, request *admissionv1.AdmissionRequest, old, set *appsv1.StatefulSet) error {
		membership.StatefulSet(current(), old, set, fieldManager(request), !bytes.Equal(rawTemplate(request.OldObject.Raw), rawTemplate(request.Object.Raw)))
		return nil
	}
}

// rawTemplate has the fields of a newer Kubernetes too. The API server writes like templates alike.
func rawTemplate(set []byte) []byte {
	var parsed struct {
		Spec struct {
			Template json.RawMessage `json:"template"`
		} `json:"spec"`
	}
	_ = json.Unmarshal(set, &parsed) // It has been read once already, or is absent.
	return parsed.Spec.Template
}
