package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	recording "k8s.io/client-go/tools/record"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Events sends Kubernetes Events in the background. A nil *Events sends none, as a dry run must.
type Events struct {
	recorder recording.EventRecorder
	own      model.Object
}

// NewEvents sends until ctx ends.
func NewEvents(ctx context.Context, client *Client) *Events {
	// By default the 26th Event on an object is dropped and the tenth alike is merged, but each restart is to have its own.
	broadcaster := recording.NewBroadcaster(recording.WithContext(ctx), recording.WithCorrelatorOptions(recording.CorrelatorOptions{
		LRUCacheSize: 512, BurstSize: 10_000, QPS: 10,
		KeyFunc: func(event *corev1.Event) (string, string) {
			alike, message := recording.EventAggregatorByReasonFunc(event)
			return alike + message, message
		},
	}))
	broadcaster.StartRecordingToSink(eventSink{ctx, client.API.CoreV1()})
	return &Events{
		recorder: broadcaster.NewRecorder(api.Scheme, corev1.EventSource{Component: model.Name}),
		own:      model.Object{APIVersion: "apps/v1", Kind: "Deployment", Key: model.Key{Namespace: client.Namespace, Name: model.Name}},
	}
}

// eventSink is where the broadcaster writes.
type eventSink struct {
	ctx  context.Context
	core api.CoreV1
}

func (s eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	return s.core.Events(event.Namespace).Create(s.ctx, event, metav1.CreateOptions{})
}

func (s eventSink) Update(event *corev1.Event) (*corev1.Event, error) {
	return s.core.Events(event.Namespace).Update(s.ctx, event, metav1.UpdateOptions{})
}

func (s eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	return s.core.Events(event.Namespace).Patch(s.ctx, event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
}

// Normal reports on an object; the zero Object is the daemon's own Deployment.
func (e *Events) Normal(object model.Object, reason, message string) {
	e.send(object, corev1.EventTypeNormal, reason, message)
}

// Warning warns about an object; the zero Object is the daemon's own Deployment.
func (e *Events) Warning(object model.Object, reason, message string) {
	e.send(object, corev1.EventTypeWarning, reason, message)
}

func (e *Events) send(object model.Object, kind, reason, message string) {
	if e == nil {
		return
	}
	if object == (model.Object{}) {
		object = e.own
	}
	e.recorder.Event(&corev1.ObjectReference{
		APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Key.Namespace, Name: object.Key.Name, UID: types.UID(object.UID),
	}, kind, reason, message)
}
