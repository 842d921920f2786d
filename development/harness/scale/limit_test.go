//go:build linux

package scale

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

const original = "original"

var copies = flag.Int("copies", 500, "how many clusters of 100 pods the stand-in lists")

// BenchmarkLimit has the largest group: 1,000 sets and 50,000 pods. The local control plane cannot hold those, so a
// stand-in lists 500 copies of one real cluster, and passes every other request on. The target is 200 peak-MiB.
func BenchmarkLimit(b *testing.B) {
	env := harness.NewIsolated(b, controlplane.Options{})
	env.Timeout = 10 * time.Minute
	create(env, fleet.Cluster(original, workers, bulky, fleet.Delays(0, 0)))
	api := multiply(env, *copies)
	measure(b, env, "idle", func(env *harness.Env) figures { return idle(env, api, 2) })
}

func multiply(env *harness.Env, copies int) *rest.Config {
	sets, err := env.Client.AppsV1().StatefulSets(env.Namespace).List(env.Ctx, metav1.ListOptions{})
	env.Must(err)
	pods, err := env.Client.CoreV1().Pods(env.Namespace).List(env.Ctx, metav1.ListOptions{})
	env.Must(err)
	api := env.Install()
	target, err := url.Parse(api.Host)
	env.Must(err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	forward.Transport, err = rest.TransportFor(api)
	env.Must(err)

	encoder := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var list runtime.Object
		switch resource, watches := path.Base(r.URL.Path), r.URL.Query().Has("watch"); {
		case resource == "pods" && !watches:
			out := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: pods.ListMeta}
			out.Items, out.Continue = page(r, pods.Items, copies, func(pod *corev1.Pod) *metav1.ObjectMeta { return &pod.ObjectMeta })
			list = out
		case resource == "statefulsets" && !watches:
			out := &appsv1.StatefulSetList{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSetList"}, ListMeta: pods.ListMeta}
			out.Items, out.Continue = page(r, sets.Items, copies, func(set *appsv1.StatefulSet) *metav1.ObjectMeta { return &set.ObjectMeta })
			list = out
		default:
			forward.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		_ = encoder.Encode(list, w) // The daemon may have stopped.
	}))
	env.T.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

// page returns the copies that a list asks for, each moved into a cluster of its own, and the token for the next.
func page[T any](r *http.Request, originals []T, copies int, metadata func(*T) *metav1.ObjectMeta) (items []T, next string) {
	first, _ := strconv.Atoi(r.URL.Query().Get("continue"))
	end := copies * len(originals)
	if limit, err := strconv.Atoi(r.URL.Query().Get("limit")); err == nil && first+limit < end {
		end, next = first+limit, strconv.Itoa(first+limit)
	}
	for i := first; i < end; i++ {
		item, cluster := originals[i%len(originals)], fmt.Sprintf("c%03d", i/len(originals))
		own := metadata(&item)
		own.Name, own.UID, own.Labels = strings.Replace(own.Name, original, cluster, 1), types.UID(cluster)+own.UID[4:], maps.Clone(own.Labels)
		own.Labels[fleet.ClusterLabel] = cluster
		if len(own.OwnerReferences) > 0 {
			owner := own.OwnerReferences[0]
			owner.UID = types.UID(cluster) + owner.UID[4:]
			own.OwnerReferences = []metav1.OwnerReference{owner}
		}
		items = append(items, item)
	}
	return items, next
}
