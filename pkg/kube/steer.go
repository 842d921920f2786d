package kube

import (
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// FindSets reads the StatefulSets that match a label selector live. A namespace of "" is all.
func (c *Client) FindSets(ctx context.Context, namespace, selector string) ([]*model.SetObject, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.API.AppsV1().StatefulSets(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, c.Explain("list statefulsets"+in(namespace), err)
	}
	sets := make([]*model.SetObject, len(list.Items))
	for i := range list.Items {
		sets[i] = StatefulSet(&list.Items[i])
	}
	return sets, nil
}

// FindPods reads the pods of a namespace's StatefulSets live, by their set's UID.
func (c *Client) FindPods(ctx context.Context, namespace string) (map[string][]*model.Pod, error) {
	var converter PodConverter
	pods := map[string][]*model.Pod{}
	for options := (metav1.ListOptions{LabelSelector: model.LabelPodName, Limit: 500}); ; {
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := c.API.CoreV1().Pods(namespace).List(request, options)
		cancel()
		if err != nil {
			return nil, c.Explain("list pods"+in(namespace), err)
		}
		for i := range page.Items {
			pod := converter.Convert(&page.Items[i])
			pods[pod.OwnerUID] = append(pods[pod.OwnerUID], pod)
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return pods, nil
		}
	}
}

// User returns who the API server takes the client for, or "" if it does not say.
func (c *Client) User(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	const version = "authentication.k8s.io/v1"
	body, _ := json.Marshal(metav1.TypeMeta{APIVersion: version, Kind: "SelfSubjectReview"}) // Strings always marshal.
	data, err := c.API.CoreV1().RESTClient().Post().AbsPath("/apis", version, "selfsubjectreviews").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body(body).DoRaw(ctx)
	var review struct {
		Status struct{ UserInfo struct{ Username string } }
	}
	if err != nil || json.Unmarshal(data, &review) != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}

// metadataEdit is a merge patch, in which nil removes a key.
type metadataEdit struct {
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

func (e metadataEdit) patch() []byte {
	// Strings always marshal.
	data, _ := json.Marshal(map[string]metadataEdit{"metadata": e})
	return data
}

// AnnotateSet sets a StatefulSet's annotations, and removes those whose value is nil.
func (c *Client) AnnotateSet(ctx context.Context, set model.Key, annotations map[string]*string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := c.API.AppsV1().StatefulSets(set.Namespace).Patch(ctx, set.Name, types.MergePatchType, metadataEdit{Annotations: annotations}.patch(), metav1.PatchOptions{})
	return c.Explain("patch statefulset "+set.String(), err)
}

// Annotate is AnnotateSet for a set of any kind.
func (c *Client) Annotate(ctx context.Context, set *model.SetObject, annotations map[string]*string) error {
	if set.Kind() == model.KindDeployment {
		return c.editDeployment(ctx, set, metadataEdit{Annotations: annotations})
	}
	return c.AnnotateSet(ctx, set.Key, annotations)
}

// Mark is Annotate for a set that is still as it was read. Otherwise it fails with model.ErrConflict.
func (c *Client) Mark(ctx context.Context, set *model.SetObject, annotations map[string]*string) error {
	edit := metadataEdit{ResourceVersion: set.ResourceVersion, Annotations: annotations}
	if set.Kind() == model.KindDeployment {
		return c.editDeployment(ctx, set, edit)
	}
	return c.patchMembership(ctx, set.Key, edit, appsv1.StatefulSetUpdateStrategy{})
}

// RequestRestart labels a pod for deletion. It reports false if that pod has gone, and never labels its successor.
func (c *Client) RequestRestart(ctx context.Context, key model.Key, uid string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	api := c.API.CoreV1().Pods(key.Namespace)
	for {
		pod, err := api.Get(ctx, key.Name, metav1.GetOptions{})
		if gone(err) || err == nil && (string(pod.UID) != uid || pod.DeletionTimestamp != nil) {
			return false, nil
		}
		if err != nil {
			return false, c.Explain("get pod "+key.String(), err)
		}
		edit := metadataEdit{ResourceVersion: pod.ResourceVersion, Labels: map[string]*string{model.RequestKey: new(model.RequestValue)}}
		if _, err = api.Patch(ctx, key.Name, types.MergePatchType, edit.patch(), metav1.PatchOptions{}); !gone(err) {
			return err == nil, c.Explain("patch pod "+key.String(), err)
		}
	}
}
