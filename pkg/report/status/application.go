package status

import (
	"context"
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// ClustersBeside names the clusters of the Argo CD Application that made a Job in the client's namespace.
// An operator's sets belong where their owner does.
func ClustersBeside(ctx context.Context, client *kube.Client, job string) (clusters []string, err error) {
	hook := model.Object{APIVersion: "batch/v1", Kind: "Job", Key: model.Key{Namespace: client.Namespace, Name: job}}
	application, err := client.ApplicationOf(ctx, hook)
	if err != nil {
		return nil, err
	} else if application == "" {
		return nil, fmt.Errorf("nothing on Job %s says which Application of Argo CD it is from; name the clusters instead", hook.Key)
	}
	current, err := Read(ctx, client)
	if err != nil {
		return nil, err
	}
	sets, err := LiveSets(ctx, client, current.Daemon)
	if err != nil {
		return nil, err
	}
	owners := map[model.Object]string{}
	for _, set := range sets {
		from := set.Application
		if set.Owner != nil {
			if _, read := owners[*set.Owner]; !read {
				if owners[*set.Owner], err = client.ApplicationOf(ctx, *set.Owner); err != nil {
					return nil, err
				}
			}
			from = owners[*set.Owner]
		}
		if name := ClusterOf(set).String(); from == application && !slices.Contains(clusters, name) {
			clusters = append(clusters, name)
		}
	}
	return clusters, nil
}
