package manifests

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Install renders the library and applies it. The namespaces must exist; nothing is pruned.
func Install(ctx context.Context, config *rest.Config, params Params) error {
	objects, err := Render(params)
	if err != nil {
		return err
	}
	return objects.Apply(ctx, config)
}

// Apply creates or updates the objects by server-side apply, as a GitOps tool would.
func (o Objects) Apply(ctx context.Context, config *rest.Config) error {
	return o.each(config, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		// The daemon runs as a process here. A Deployment that is born paused makes no pods.
		if object.GetKind() == "Deployment" {
			if err := unstructured.SetNestedField(object.Object, true, "spec", "paused"); err != nil {
				return err
			}
		}
		_, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "manifests", Force: true})
		return err
	})
}

// Delete removes the objects.
func (o Objects) Delete(ctx context.Context, config *rest.Config) error {
	return o.each(config, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		return client.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
	})
}

func (o Objects) each(config *rest.Config, do func(dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	unthrottled := rest.CopyConfig(config)
	unthrottled.QPS, unthrottled.RateLimiter = -1, nil
	client, err := dynamic.NewForConfig(unthrottled)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for name := range o {
		group.Go(func() error {
			var object unstructured.Unstructured
			if err := o.Decode(name, &object); err != nil {
				return err
			}
			// The library's kinds all have regular plurals, which saves a discovery per test.
			resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
			if err := do(client.Resource(resource).Namespace(object.GetNamespace()), &object); err != nil {
				return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
			}
			return nil
		})
	}
	return group.Wait()
}
