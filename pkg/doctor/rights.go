package doctor

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// right is some verbs on one resource, and the install's parameter that grants them.
type right struct {
	namespace, group, resource, name, verbs, parameter string
}

// needs lists what the daemon must be allowed, for this fleet and this config.
func (e *exam) needs() []right {
	rights := []right{
		{e.namespace, "", "configmaps", "", "get list watch create update delete", "namespace"},
		{e.namespace, "coordination.k8s.io", "leases", "", "create", "namespace"},
		{e.namespace, "coordination.k8s.io", "leases", model.Name, "get update", "namespace"},
	}
	for _, namespace := range e.inUse("") {
		rights = append(rights,
			right{namespace, "", "pods", "", "get list watch delete", "namespaces"},
			right{namespace, "", "events", "", "create patch", "namespaces"},
			right{namespace, "apps", "statefulsets", "", "get list watch", "namespaces"},
			right{namespace, "policy", "poddisruptionbudgets", "", "list watch", "namespaces"})
	}
	for _, namespace := range e.inUse(model.KindStatefulSet) {
		if len(e.config.Adopt) > 0 {
			rights = append(rights, right{namespace, "apps", "statefulsets", "", "patch", "adopt"})
		}
	}
	for _, namespace := range e.inUse(model.KindDeployment) {
		rights = append(rights,
			right{namespace, "apps", "deployments", "", "get list watch patch", "deployments"},
			right{namespace, "apps", "replicasets", "", "get list watch patch delete", "deployments"})
	}
	return rights
}

// checkRights has the API server say what the daemon's service account may do.
func (e *exam) checkRights(ctx context.Context) {
	if e.install == nil || e.install.DryRun {
		return
	}
	for _, r := range e.needs() {
		var denied []string
		for verb := range strings.FieldsSeq(r.verbs) {
			review, err := e.api.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + e.namespace + ":" + e.install.account,
				Groups:             []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + e.namespace},
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: r.namespace, Group: r.group, Resource: r.resource, Name: r.name, Verb: verb},
			}}, metav1.CreateOptions{})
			if err != nil {
				e.add(Skipped, "rights", rerunWithRight, "the daemon's rights cannot be looked up: %v", err)
				return
			}
			if !review.Status.Allowed {
				denied = append(denied, verb)
			}
		}
		if len(denied) > 0 {
			e.add(Fail, "rights", "Apply the install again: its parameter `"+r.parameter+"` grants this.",
				"service account %s may not %s %s in namespace %s", e.install.account, strings.Join(denied, ", "), r.resource, r.namespace)
		}
	}
}
