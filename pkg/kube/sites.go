package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const annotationQueue = model.Name + "/queue"

// ConnectSite reads a site's kubeconfig, and sends no request. Unlike Connect it never falls back to the pod's own
// cluster, where the daemon would take itself for the site.
func ConnectSite(site config.Site) (*Client, error) {
	file, err := clientcmd.LoadFromFile(site.KubeconfigFile)
	if _, unopened := errors.AsType[*fs.PathError](err); err != nil && !unopened {
		// The parser's own words can quote the credentials.
		err = errors.New("it is no valid kubeconfig; `kubectl config view --kubeconfig FILE` says why")
	}
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig %s: %w", site.KubeconfigFile, err)
	}
	if file.CurrentContext == "" {
		return nil, fmt.Errorf("the kubeconfig %s has no current-context", site.KubeconfigFile)
	}
	// client-go would go on with no credentials.
	if current := file.Contexts[file.CurrentContext]; current != nil && current.AuthInfo != "" && file.AuthInfos[current.AuthInfo] == nil {
		return nil, fmt.Errorf("the kubeconfig %s lacks the user %q of its current context", site.KubeconfigFile, current.AuthInfo)
	}
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = site.Namespace
	client, err := connect(clientcmd.NewNonInteractiveClientConfig(*file, "", overrides, nil), errors.New("its current context names no cluster with a server"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", site.KubeconfigFile, err)
	}
	return client, nil
}

// ReadStatus reads one published status by its name, which takes no right to list. It is "" if there is none.
func (c *Client) ReadStatus(ctx context.Context, group string) (string, error) {
	key := c.statusKey(group)
	stored, err := c.API.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", c.Explain("get configmap "+key.String(), err)
	}
	return stored.Data[statusDataKey], nil
}

// ReadLease reads a Lease of the client's namespace, and says when its holder's clock last renewed it.
func (c *Client) ReadLease(ctx context.Context, name string) (model.Lease, time.Time, error) {
	stored, err := c.API.CoordinationV1().Leases(c.Namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return model.Lease{}, time.Time{}, nil
	}
	if err != nil {
		return model.Lease{}, time.Time{}, c.Explain("get lease "+name+in(c.Namespace), err)
	}
	lease := model.Lease{ResourceVersion: stored.ResourceVersion, Holder: ptr.Deref(stored.Spec.HolderIdentity, ""), Queue: stored.Annotations[annotationQueue]}
	return lease, cmp.Or(stored.Spec.RenewTime, &metav1.MicroTime{}).Time, nil
}

// WriteLease is a compare-and-swap.
func (c *Client) WriteLease(ctx context.Context, name string, lease model.Lease) error {
	// An update makes a Lease that is missing, and RBAC can limit that to one name, as it cannot a create.
	_, err := c.API.CoordinationV1().Leases(c.Namespace).Update(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, ResourceVersion: lease.ResourceVersion,
			Labels: map[string]string{labelManagedBy: model.Name}, Annotations: map[string]string{annotationQueue: lease.Queue},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &lease.Holder, RenewTime: new(metav1.NowMicro())},
	}, metav1.UpdateOptions{})
	// With no version, it is invalid once somebody else has made the Lease.
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) && lease.ResourceVersion == "" {
		err = model.ErrConflict
	}
	return c.Explain("write lease "+name+in(c.Namespace), err)
}
