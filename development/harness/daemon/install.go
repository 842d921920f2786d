package daemon

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
)

// Name is that of the shipped ServiceAccount, Service and Lease.
const Name = "trino-rollout"

// Install applies the shipped manifests, and returns their ServiceAccount's credentials once its rights are in force.
func Install(ctx context.Context, plane *controlplane.Plane, params manifests.Params) (*rest.Config, error) {
	if err := manifests.Install(ctx, plane.Config, params); err != nil {
		return nil, fmt.Errorf("install the manifests: %w", err)
	}
	rights := []authorizationv1.ResourceAttributes{{Verb: "list", Resource: "configmaps", Namespace: params.Namespace}}
	watched := params.Namespaces
	if len(watched) == 0 {
		watched = []string{params.Namespace}
	}
	for _, namespace := range watched {
		if namespace == "*" {
			namespace = metav1.NamespaceAll
		}
		rights = append(rights, authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods", Namespace: namespace})
	}
	// The API server authorizes from a cache.
	for _, right := range rights {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + params.Namespace + ":" + Name, ResourceAttributes: &right,
		}}
		err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			answer, err := plane.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			return err == nil && answer.Status.Allowed, err
		})
		if err != nil {
			return nil, fmt.Errorf("wait for the right to list %s in %q: %w", right.Resource, right.Namespace, err)
		}
	}
	return plane.ServiceAccount(ctx, params.Namespace, Name)
}
