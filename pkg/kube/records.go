package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	labelManagedBy  = "app.kubernetes.io/managed-by"
	ledgerPrefix    = model.Name + "-ledger-"
	ledgerDataKey   = "ledger.json"
	releasesDataKey = "releases.json"
	verdictsDataKey = "verdicts.json"
	// ownRecords selects the ledgers and the statuses.
	ownRecords = labelManagedBy + "=" + model.Name + ",!" + labelHistory
)

// record is one of the daemon's own ConfigMaps.
type record struct {
	name, group, resourceVersion string
	data                         map[string]string
}

func recordOf(in *corev1.ConfigMap) *record {
	return &record{name: in.Name, group: in.Labels[model.LabelGroup], resourceVersion: in.ResourceVersion, data: in.Data}
}

func (r *record) ledger() model.Record {
	if r == nil {
		return model.Record{}
	}
	return model.Record{Name: r.name, ResourceVersion: r.resourceVersion, Data: r.data[ledgerDataKey], Releases: r.data[releasesDataKey], Verdicts: r.data[verdictsDataKey]}
}

func recordConcerns(before, after *record) []string {
	switch {
	case before == nil && after == nil, before != nil && after != nil && before.resourceVersion == after.resourceVersion:
		return nil
	case after == nil:
		after = before
	}
	if !strings.HasPrefix(after.name, ledgerPrefix) {
		return nil
	}
	return []string{after.group}
}

// recordTable also takes what this process reads and writes live, so a late watch event must not undo that.
type recordTable struct{ byKey[record] }

func (t recordTable) put(key model.Key, value *record) []string {
	if known := t.items[key]; known != nil {
		if order, err := resourceversion.CompareResourceVersion(value.resourceVersion, known.resourceVersion); err == nil && order < 0 {
			return nil
		}
	}
	return t.byKey.put(key, value)
}

// recordName makes a ConfigMap's name from a group's, which may have capitals and underscores.
func recordName(prefix, group string) string {
	if name := prefix + group; len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	sum := sha256.Sum256([]byte(group))
	return fmt.Sprintf("%s%s-%x", prefix, strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(group)), sum[:4])
}

// ownConfigMap is one of the daemon's own. group may be empty.
func (c *Client) ownConfigMap(name, group string, data map[string]string) *corev1.ConfigMap {
	labels := map[string]string{labelManagedBy: model.Name, model.LabelGroup: group}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name, Labels: labels}, Data: data}
}

func (c *Client) ledgerKey(group string) model.Key {
	return model.Key{Namespace: c.Namespace, Name: recordName(ledgerPrefix, group)}
}

// ReadLedger reads a group's ledger live.
func (c *Cache) ReadLedger(ctx context.Context, group string) (model.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := c.client.ledgerKey(group)
	stored, err := c.client.API.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		c.change(func() []string { return c.records.drop(key) })
		return model.Record{}, nil
	}
	if err != nil {
		return model.Record{}, c.client.Explain("get configmap "+key.String(), err)
	}
	return c.remember(stored).ledger(), nil
}

func (c *Cache) remember(stored *corev1.ConfigMap) *record {
	record := recordOf(stored)
	c.change(func() []string { return c.records.put(keyOf(stored), record) })
	return record
}
