package deployment

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// API reads and writes live.
type API struct {
	Client *api.Clientset
	Converter
	// Explain words a failed request, and passes nil through.
	Explain func(action string, err error) error
}

// List reads the Deployments that match a label selector. A namespace of "" is all.
func (a API) List(ctx context.Context, namespace, selector string) ([]*Deployment, error) {
	list, err := a.Deployments(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, a.Explain("list deployments", err)
	}
	found := make([]*Deployment, len(list.Items))
	for i := range list.Items {
		found[i] = a.Deployment(&list.Items[i])
	}
	return found, nil
}

// Rejoin is Join for the Deployment of a set that Join has made.
func Rejoin(set *model.SetObject, sets []*ReplicaSet) *model.SetObject {
	return Join(set.Workload.(*workload).Deployment, sets)
}

// Read returns a set that Join has made, joined anew with its live ReplicaSets, and all its pods.
func (a API) Read(ctx context.Context, set *model.SetObject) (*model.SetObject, []*model.Pod, error) {
	options := metav1.ListOptions{LabelSelector: set.Selector}
	// The ReplicaSets come first: once one is observed, the pods read after it include all of its earlier templates'.
	list, err := a.ReplicaSets(set.Namespace).List(ctx, options)
	if err != nil {
		return nil, nil, a.Explain(fmt.Sprintf("list the replicasets of %s", set.Key), err)
	}
	var sets []*ReplicaSet
	owners := map[string]bool{}
	for i := range list.Items {
		if r := a.ReplicaSet(&list.Items[i]); r.OwnerUID == set.UID {
			sets, owners[r.UID] = append(sets, r), true
		}
	}
	var pods []*model.Pod
	for options.Limit = 500; ; {
		page, err := a.Client.CoreV1().Pods(set.Namespace).List(ctx, options)
		if err != nil {
			return nil, nil, a.Explain(fmt.Sprintf("list the pods of %s", set.Key), err)
		}
		for i := range page.Items {
			if pod := a.ActivePod(&page.Items[i]); pod != nil && owners[pod.OwnerUID] {
				pods = append(pods, pod)
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return Rejoin(set, sets), pods, nil
		}
	}
}
