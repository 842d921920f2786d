package kube

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	statusName    = model.Name + "-status"
	statusDataKey = "status.json"
	// renewalPatience covers several renewals, and another replica taking over a released lease.
	renewalPatience = 4 * retryPeriod
)

// statusKey names a group's status, or with "" the daemon's own.
func (c *Client) statusKey(group string) model.Key {
	if group == "" {
		return model.Key{Namespace: c.Namespace, Name: statusName}
	}
	return model.Key{Namespace: c.Namespace, Name: recordName(statusName+"-", group)}
}

// Statuses returns the published statuses by group; that of "" is the daemon's own.
func (c *Cache) Statuses() map[string]string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	statuses := map[string]string{}
	for key, record := range c.records.items {
		if key == c.client.statusKey(record.group) {
			statuses[record.group] = record.data[statusDataKey]
		}
	}
	return statuses
}

// Published is what a daemon keeps in its namespace, by group.
type Published struct {
	// Statuses has the daemon's own under "".
	Statuses map[string]string
	Ledgers  map[string]model.Record
}

// ReadPublished reads the statuses and the ledgers live, as of one moment.
func (c *Client) ReadPublished(ctx context.Context) (Published, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.API.CoreV1().ConfigMaps(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: ownRecords})
	if err != nil {
		return Published{}, c.Explain("list configmaps"+in(c.Namespace), err)
	}
	published := Published{Statuses: map[string]string{}, Ledgers: map[string]model.Record{}}
	for i := range list.Items {
		switch record := recordOf(&list.Items[i]); {
		case record.name == c.statusKey(record.group).Name:
			published.Statuses[record.group] = record.data[statusDataKey]
		case strings.HasPrefix(record.name, ledgerPrefix):
			published.Ledgers[record.group] = record.ledger()
		}
	}
	return published, nil
}

// Leading reports whether a daemon holds the lease. It takes three seconds to say no where one has run before.
func (c *Client) Leading(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	first := ""
	for deadline := time.Now().Add(renewalPatience); time.Now().Before(deadline); time.Sleep(retryPeriod / 3) {
		lease, err := c.API.CoordinationV1().Leases(c.Namespace).Get(ctx, model.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		if err != nil {
			return false, c.Explain("get lease "+model.Name+in(c.Namespace), err)
		}
		if first == "" {
			first = lease.ResourceVersion
		}
		// A laptop's clock may be far out, so a renewal that looks old proves nothing until the next one fails to come.
		recent := lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time).Abs() < renewalPatience
		if ptr.Deref(lease.Spec.HolderIdentity, "") != "" && (recent || lease.ResourceVersion != first) {
			return true, nil
		}
	}
	return false, nil
}
