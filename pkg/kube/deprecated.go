package kube

import (
	"context"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// DeletePod passes the call to a Writer.
//
// Deprecated: use NewWriter.
func (c *Cache) DeletePod(ctx context.Context, key model.Key, uid string) (bool, error) {
	return NewWriter(c.client, c).DeletePod(ctx, key, uid)
}

// WriteLedger passes the call to a Writer.
//
// Deprecated: use NewWriter.
func (c *Cache) WriteLedger(ctx context.Context, group string, next model.Record) error {
	return NewWriter(c.client, c).WriteLedger(ctx, group, next)
}

// WriteStatus passes the call to a Writer.
//
// Deprecated: use NewWriter.
func (c *Cache) WriteStatus(ctx context.Context, group, data string) error {
	return NewWriter(c.client, c).WriteStatus(ctx, group, data)
}

// DeleteStatus passes the call to a Writer.
//
// Deprecated: use NewWriter.
func (c *Cache) DeleteStatus(ctx context.Context, group string) error {
	return NewWriter(c.client, c).DeleteStatus(ctx, group)
}
