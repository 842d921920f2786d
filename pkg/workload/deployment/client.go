package deployment

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
)

// Resource lists and watches a RawDeployment or a RawReplicaSet.
type Resource[T any] struct {
	client          rest.Interface
	namespace, name string
}

// Deployments reaches those of a namespace; "" is all.
func (a API) Deployments(namespace string) Resource[RawDeployment] {
	return Resource[RawDeployment]{a.Client.AppsV1().RESTClient(), namespace, "deployments"}
}

// ReplicaSets reaches those of a namespace; "" is all.
func (a API) ReplicaSets(namespace string) Resource[RawReplicaSet] {
	return Resource[RawReplicaSet]{a.Client.AppsV1().RESTClient(), namespace, "replicasets"}
}

// List is one page of a Resource.
type List[T any] struct {
	metav1.TypeMeta
	metav1.ListMeta `json:"metadata"`
	Items           []T `json:"items"`
}

// DeepCopyObject implements runtime.Object. The items are never changed, and so may share what they point to.
func (l *List[T]) DeepCopyObject() runtime.Object {
	return &List[T]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
}

func (r Resource[T]) request() *rest.Request {
	return r.client.Get().Namespace(r.namespace).Resource(r.name).SetHeader("Accept", runtime.ContentTypeJSON)
}

func read(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	// Only this error has the API server's own words.
	data, _ := result.Raw()
	return data, result.Error()
}

// List reads a page.
func (r Resource[T]) List(ctx context.Context, options metav1.ListOptions) (*List[T], error) {
	data, err := read(ctx, r.request().VersionedParams(&options, api.ParameterCodec))
	if err != nil {
		return nil, err
	}
	list := &List[T]{}
	return list, json.Unmarshal(data, list)
}

// Watch follows the changes.
func (r Resource[T]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	body, err := r.request().VersionedParams(&options, api.ParameterCodec).Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(events[T]{body, json.NewDecoder(body)}, reporter), nil
}

// events is a watch.Decoder.
type events[T any] struct {
	body io.Closer
	from *json.Decoder
}

func (e events[T]) Close() { _ = e.body.Close() }

func (e events[T]) Decode() (watch.EventType, runtime.Object, error) {
	var event metav1.WatchEvent
	if err := e.from.Decode(&event); err != nil {
		return "", nil, err
	}
	object := any(new(T)).(runtime.Object)
	if watch.EventType(event.Type) == watch.Error {
		object = &metav1.Status{}
	}
	return watch.EventType(event.Type), object, json.Unmarshal(event.Object.Raw, object)
}
