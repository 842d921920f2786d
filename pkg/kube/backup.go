package kube

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// These start annotations on the daemon's Lease: whatever prunes or restores ConfigMaps leaves that alone.
const (
	switchedOffPrefix = "switched-off." + model.Name + "/"
	releasesPrefix    = "releases." + model.Name + "/"
)

// annotationsRoom leaves a quarter of what an object's annotations may hold to the backends that are switched off.
const annotationsRoom = 192 << 10

func size(annotations map[string]string) (n int) {
	for key, value := range annotations {
		n += len(key) + len(value)
	}
	return n
}

func backupOn(lease *coordinationv1.Lease, group string) model.BackupRecord {
	return model.BackupRecord{SwitchedOff: lease.Annotations[switchedOffPrefix+group], Releases: lease.Annotations[releasesPrefix+group]}
}

// ReadBackup returns what the Lease keeps of a group.
func (c *Client) ReadBackup(ctx context.Context, group string) (model.BackupRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease, err := c.API.CoordinationV1().Leases(c.Namespace).Get(ctx, model.Name, metav1.GetOptions{})
	if err != nil {
		return model.BackupRecord{}, c.Explain("get the lease", err)
	}
	return backupOn(lease, group), nil
}

// UpdateBackup replaces that by compare-and-swap, and may call change more than once.
func (c *Client) UpdateBackup(ctx context.Context, group string, change func(model.BackupRecord) model.BackupRecord) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	api := c.API.CoordinationV1().Leases(c.Namespace)
	return c.Explain("update the lease", retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := api.Get(ctx, model.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		next := change(backupOn(lease, group))
		for prefix, text := range map[string]string{switchedOffPrefix: next.SwitchedOff, releasesPrefix: next.Releases} {
			if text != "" {
				metav1.SetMetaDataAnnotation(&lease.ObjectMeta, prefix+group, text)
			}
		}
		if size(lease.Annotations) > annotationsRoom {
			delete(lease.Annotations, releasesPrefix+group)
		}
		_, err = api.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	}))
}
