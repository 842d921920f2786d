package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// application names the Argo CD Application that an object is from. Before its version 3, Argo CD said so in a label.
func application(in metav1.Object) string {
	name, _, _ := strings.Cut(in.GetAnnotations()[model.AnnotationApplication], ":")
	return cmp.Or(name, in.GetLabels()["argocd.argoproj.io/instance"], in.GetLabels()[model.LabelInstance])
}

// ApplicationOf reads an object of any kind, and names its Application.
func (c *Client) ApplicationOf(ctx context.Context, object model.Object) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(object.APIVersion, object.Kind))
	request := c.API.CoreV1().RESTClient().Get().SetHeader("Accept", "application/json")
	if resource.Group != "" {
		request = request.AbsPath("/apis", resource.Group, resource.Version)
	}
	var found metav1.PartialObjectMetadata
	result := request.Namespace(object.Key.Namespace).Resource(resource.Resource).Name(object.Key.Name).Do(ctx)
	data, _ := result.Raw()
	if err := result.Error(); err != nil {
		return "", c.Explain("get "+strings.ToLower(object.Kind)+" "+object.Key.String(), err)
	}
	err := json.Unmarshal(data, &found)
	return application(&found), err
}
