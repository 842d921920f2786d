package doctor

import (
	"context"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// checkAdmission sends dry runs, which pass through every webhook and policy: a delete for each set, and an eviction for each namespace.
func (e *exam) checkAdmission(ctx context.Context) {
	evicted := map[string]bool{}
	for _, set := range e.sets() {
		i := slices.IndexFunc(set.Slots, func(pod *model.Pod) bool { return pod != nil && !pod.Terminating })
		if i < 0 {
			continue
		}
		pod := model.Key{Namespace: set.Namespace, Name: set.Slots[i].Name}
		switch err := e.tryDelete(ctx, pod, set.Slots[i].UID); {
		case err != nil && strings.Contains(err.Error(), `cannot delete resource "pods"`):
			e.add(Skipped, "admission", rerunWithRight, "you may not delete pods in namespace %s, so no dry run shows whether a policy would stop the daemon", set.Namespace)
		case err != nil:
			// The policy may know the daemon better than it knows us.
			e.add(Warn, string(model.CodeDeleteRefused), "Exempt the daemon's service account from that policy or webhook.", "a dry run of a delete in %s was refused: %v", e.name(set.Key), err)
		}
		if evicted[set.Namespace] {
			continue
		}
		evicted[set.Namespace] = true
		if err := e.tryEviction(ctx, pod); err != nil && strings.Contains(err.Error(), "failed calling webhook") {
			e.add(Fail, "webhooks", "Check the webhook's Service, its certificate, and any firewall or NetworkPolicy between the API server and it.",
				"a dry run of an eviction in namespace %s failed, as a node drain would: %v", set.Namespace, err)
		}
	}
}

func (e *exam) tryEviction(ctx context.Context, pod model.Key) error {
	// This outlasts a webhook's timeout, and cuts short client-go's retries of a budget's refusal.
	ctx, cancel := context.WithTimeout(ctx, api.Timeout)
	defer cancel()
	return e.api.PolicyV1().Evict(ctx, &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	})
}
