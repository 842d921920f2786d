package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// Writer deletes pods, and writes the ledgers, the statuses and the objects of sets.
type Writer struct {
	client *Client
	cache  *Cache
}

// NewWriter returns a Writer. cache may be nil; otherwise it learns of each write at once, and not only from its watch.
func NewWriter(client *Client, cache *Cache) *Writer { return &Writer{client: client, cache: cache} }

func (w *Writer) stored(written *corev1.ConfigMap) {
	if w.cache != nil {
		w.cache.remember(written)
	}
}

// DeletePod deletes a pod with its own grace period. It reports false if that pod was gone already.
func (w *Writer) DeletePod(ctx context.Context, key model.Key, uid string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := w.client.API.CoreV1().Pods(key.Namespace).Delete(ctx, key.Name, only(uid))
	if gone(err) {
		return false, nil
	}
	return err == nil, w.client.Explain("delete pod "+key.String(), err)
}

// only keeps a delete from hitting a newer object of the same name, which a StatefulSet makes all the time.
func only(uid string) metav1.DeleteOptions {
	precondition := types.UID(uid)
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &precondition}}
}

func gone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

// WriteSet reports false, and no error, if the objects have changed since the write was decided.
func (w *Writer) WriteSet(ctx context.Context, write model.SetWrite) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if write.Action == model.ActionLetGo && write.Set.Kind() == model.KindStatefulSet {
		return w.client.letGo(ctx, write)
	}
	if kind := write.Target.Kind; kind == copies.KindConfigMap || kind == copies.KindTemplate {
		return w.writeCopy(ctx, write)
	}
	return w.client.alone().Write(ctx, write)
}

// WriteLedger is a compare-and-swap.
func (w *Writer) WriteLedger(ctx context.Context, group string, next model.Record) error {
	wanted := w.client.ownConfigMap(w.client.ledgerKey(group).Name, group, map[string]string{ledgerDataKey: next.Data})
	if wanted.ResourceVersion = next.ResourceVersion; next.Releases != "" {
		wanted.Data[releasesDataKey] = next.Releases
	}
	stored, err := w.client.swap(ctx, wanted)
	if err == nil {
		w.stored(stored)
	}
	return err
}

// DeleteLedger reports false if the ledger has changed or gone since it had this version.
func (w *Writer) DeleteLedger(ctx context.Context, group, resourceVersion string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := w.client.ledgerKey(group)
	err := w.client.API.CoreV1().ConfigMaps(key.Namespace).Delete(ctx, key.Name, *metav1.NewRVDeletionPrecondition(resourceVersion))
	if gone(err) {
		return false, nil
	}
	return err == nil, w.client.Explain("delete configmap "+key.String(), err)
}

// WriteStatus needs no compare-and-swap: nothing is decided from a status, and the leader mends one that is not its own.
func (w *Writer) WriteStatus(ctx context.Context, group, data string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := w.client.statusKey(group)
	api := w.client.API.CoreV1().ConfigMaps(key.Namespace)
	wanted := w.client.ownConfigMap(key.Name, group, map[string]string{statusDataKey: data})
	stored, err := api.Update(ctx, wanted, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		stored, err = api.Create(ctx, wanted, metav1.CreateOptions{})
	}
	if err != nil {
		return w.client.Explain("write configmap "+key.String(), err)
	}
	w.stored(stored)
	return nil
}

// DeleteStatus removes the status of a group that has gone.
func (w *Writer) DeleteStatus(ctx context.Context, group string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := w.client.statusKey(group)
	if err := w.client.API.CoreV1().ConfigMaps(key.Namespace).Delete(ctx, key.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return w.client.Explain("delete configmap "+key.String(), err)
	}
	return nil
}

// swap stores a ConfigMap if the stored one still has its ResourceVersion, where "" stands for none.
func (c *Client) swap(ctx context.Context, wanted *corev1.ConfigMap) (stored *corev1.ConfigMap, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	api := c.API.CoreV1().ConfigMaps(wanted.Namespace)
	if wanted.ResourceVersion == "" {
		stored, err = api.Create(ctx, wanted, metav1.CreateOptions{})
	} else {
		stored, err = api.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	if apierrors.IsAlreadyExists(err) || wanted.ResourceVersion != "" && gone(err) {
		err = model.ErrConflict
	}
	return stored, c.Explain("write configmap "+keyOf(wanted).String(), err)
}
