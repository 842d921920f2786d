// Package kubelet stands in for the nodes of a local control plane. It makes scheduled pods Ready and finishes
// terminating ones, after set delays. No container runs unless a Runtime supplies one.
//
// A pod whose image has "broken" in its name never gets Ready: it shows ImagePullBackOff if the name also has
// "pull", else CrashLoopBackOff. A terminating pod stays Ready until it is gone, as a draining Trino worker does.
package kubelet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// Pod annotations that hold durations. Both default to 200ms. The grace period cuts a stop delay short.
const (
	StartDelay = "development.trino-rollout/start-delay"
	StopDelay  = "development.trino-rollout/stop-delay"
)

// CrashAfter is a pod annotation. Its container then crashes whenever it has run that long, and is started again.
const CrashAfter = "development.trino-rollout/crash-after"

// Runtime makes the pods of a namespace real things, such as a process that listens on the pod's IP.
type Runtime interface {
	// Start is called once for each pod, with Status.PodIP set, and may block. The context ends when the pod is gone.
	// A nil Container leaves the pod an empty stand-in. An error leaves it in CrashLoopBackOff.
	Start(ctx context.Context, pod *corev1.Pod) (Container, error)
}

// Container is what a Runtime runs for one pod.
type Container interface {
	// Ready is the readiness probe. It is asked a few times a second, after the start delay, until the pod terminates.
	Ready(ctx context.Context) bool
	// Stop is called once, after the stop delay, and returns when the thing has ended. It should end it gracefully
	// while the context lasts, which is for the pod's grace period, and then at once.
	Stop(ctx context.Context)
}

// Kubelet runs the pods of every Node of a control plane.
type Kubelet struct {
	client  kubernetes.Interface
	cancel  context.CancelFunc
	stopped sync.WaitGroup
	// writes bounds the requests in flight, so that thousands of new pods do not swamp the API server.
	writes chan struct{}

	mu       sync.Mutex
	pods     map[types.UID]*worker
	runtimes map[string]*attachedRuntime
	faults   map[*injection]struct{}
	lastIP   netip.Addr
}

type attachedRuntime struct {
	Runtime
	detached   context.Context
	containers sync.WaitGroup
}

// Start makes the Nodes node-1 to node-3 and runs pods until Stop. The context bounds only the start.
func Start(ctx context.Context, client kubernetes.Interface) (*Kubelet, error) {
	k := &Kubelet{
		client:   client,
		writes:   make(chan struct{}, 32),
		pods:     map[types.UID]*worker{},
		runtimes: map[string]*attachedRuntime{},
		faults:   map[*injection]struct{}{},
		// A random start keeps the pods of two control planes on one machine apart.
		lastIP: netip.AddrFrom4([4]byte{127, byte(16 + rand.IntN(200)), byte(rand.IntN(256)), 0}),
	}
	for i := 1; i <= 3; i++ {
		if err := k.AddNode(ctx, fmt.Sprintf("node-%d", i), nil); err != nil {
			return nil, err
		}
	}
	ctx = klog.NewContext(ctx, klog.Logger{}) // client-go logs the end of every watch as an error.
	ctx, k.cancel = context.WithCancel(context.WithoutCancel(ctx))
	scheduled := fields.OneTermNotEqualSelector("spec.nodeName", "")
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, scheduled),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(pod any) { k.update(ctx, pod.(*corev1.Pod)) },
			UpdateFunc: func(old, pod any) {
				// After a gap in the watch, a replacement arrives as an update.
				if old.(*corev1.Pod).UID != pod.(*corev1.Pod).UID {
					k.forget(old)
				}
				k.update(ctx, pod.(*corev1.Pod))
			},
			DeleteFunc: k.forget,
		},
	})
	k.stopped.Go(func() { informer.RunWithContext(ctx) })
	return k, nil
}

// Stop ends every Container and leaves the pods as they are.
func (k *Kubelet) Stop() {
	k.cancel()
	k.stopped.Wait()
}

// AddNode makes a Ready Node with room for any fleet. It gets the kubernetes.io/hostname label too.
func (k *Kubelet) AddNode(ctx context.Context, name string, labels map[string]string, taints ...corev1.Taint) error {
	room := corev1.ResourceList{
		corev1.ResourcePods:   resource.MustParse("20k"),
		corev1.ResourceCPU:    resource.MustParse("20k"),
		corev1.ResourceMemory: resource.MustParse("100Ti"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Spec:       corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}},
		},
	}
	for key, value := range labels {
		node.Labels[key] = value
	}
	if _, err := k.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("add node %s: %w", name, err)
	}
	return nil
}

// Attach has a Runtime run the namespace's pods from now on. detach stops its Containers at once and waits for them.
func (k *Kubelet) Attach(namespace string, runtime Runtime) (detach func()) {
	detached, cancel := context.WithCancel(context.Background())
	attached := &attachedRuntime{Runtime: runtime, detached: detached}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.runtimes[namespace] = attached
	return func() {
		k.mu.Lock()
		delete(k.runtimes, namespace)
		k.mu.Unlock()
		cancel()
		attached.containers.Wait()
	}
}

func (k *Kubelet) update(ctx context.Context, pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w, known := k.pods[pod.UID]; known {
		if pod.DeletionTimestamp != nil {
			w.terminate(pod)
		}
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	w := newWorker(k, pod, k.nextIP(), cancel)
	k.pods[pod.UID] = w
	runtime := k.runtimes[pod.Namespace]
	if runtime == nil {
		k.stopped.Go(func() { w.run(ctx, nil) })
		return
	}
	runtime.containers.Add(1)
	k.stopped.Go(func() {
		defer runtime.containers.Done()
		defer context.AfterFunc(runtime.detached, cancel)()
		w.run(ctx, runtime)
	})
}

func (k *Kubelet) forget(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	uid := object.(*corev1.Pod).UID
	k.mu.Lock()
	defer k.mu.Unlock()
	if w, known := k.pods[uid]; known {
		w.cancel()
		delete(k.pods, uid)
	}
}

func (k *Kubelet) nextIP() string {
	for {
		k.lastIP = k.lastIP.Next()
		if last := k.lastIP.As4()[3]; last != 0 && last != 255 {
			return k.lastIP.String()
		}
	}
}
