package doctor

import (
	"context"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/gateway/lock"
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
	for _, snap := range e.groups {
		if trino := snap.Rules.Trino; trino != nil && trino.Gateway != nil && e.config.LockSite == "" {
			if r := (right{e.namespace, "coordination.k8s.io", "leases", lock.Name(trino.Gateway.URL), "get update", "gateways"}); !slices.Contains(rights, r) {
				rights = append(rights, r)
			}
		}
		for _, set := range snap.Sets {
			for _, r := range e.needsFor(set) {
				if r.namespace = set.Namespace; !slices.Contains(rights, r) {
					rights = append(rights, r)
				}
			}
		}
	}
	return rights
}

func (e *exam) needsFor(set *model.Set) (rights []right) {
	need := func(when bool, group, resource, verbs, parameter string) {
		if when {
			rights = append(rights, right{group: group, resource: resource, verbs: verbs, parameter: parameter})
		}
	}
	deployment := set.Kind() == model.KindDeployment
	need(true, "", "pods", "get list watch delete", "namespaces")
	need(true, "", "events", "create patch", "namespaces")
	need(true, "apps", "statefulsets", "get list watch", "namespaces")
	need(true, "policy", "poddisruptionbudgets", "list watch", "namespaces")
	need(deployment, "apps", "deployments", "get list watch patch", "deployments")
	need(deployment, "apps", "replicasets", "get list watch create patch delete", "deployments")
	need(!deployment, "apps", "statefulsets", "patch", "namespaces")
	need(true, "apps", "controllerrevisions", "get list watch create patch delete", "namespaces")
	need(set.Configs != nil, "", "configmaps", "get list watch", "configMaps")
	need(e.install.Webhook.On() && keepsConfigMaps(set), "", "configmaps", "create patch delete", "configMaps")
	standbys := e.install.Webhook.On() && set.Role == model.Coordinator
	need(standbys, "", "pods", "create patch", "webhooks")
	need(standbys, "", "services", "list", "webhooks")
	need(standbys, "networking.k8s.io", "networkpolicies", "list", "webhooks")
	need(standbys && deployment, "discovery.k8s.io", "endpointslices", "list patch", "deployments")
	return rights
}

func keepsConfigMaps(set *model.Set) bool { return set.Configs != nil && set.Configs.Keep }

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
				"service account %s may not %s %s in namespace %s", e.install.account, strings.Join(denied, ", "), strings.TrimSpace(r.resource+" "+r.name), r.namespace)
		}
	}
}
