package site

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	trinoPort            = 8080
	probeErrorAnnotation = "development.trino-rollout/probe-error"
)

// ProbeError makes a template whose pods fail every query of their cluster with this message, as a missing catalog
// does. An empty message mends it.
func ProbeError(message string) fleet.Option {
	return fleet.PodAnnotation(probeErrorAnnotation, message)
}

// Uncounted is the script of a coordinator that lists every worker as inactive.
func Uncounted(script *coordinator.Script) {
	for i := range script.Workers {
		script.Workers[i].Active = false
	}
}

// AllCounted is the script of a coordinator that takes workers of any image, as when two images hold one Trino version.
func AllCounted(script *coordinator.Script) {
	for i := range script.Workers {
		script.Workers[i].Active, script.Workers[i].Version = true, ""
	}
}

// instance is the coordinator of one pod.
type instance struct {
	*coordinator.Coordinator
	pod *corev1.Pod
	// joined is when it has taken over from another, if it has.
	started, joined time.Time
	// running counts users' queries. Site.mu guards it.
	running int
	// Its catalogs and its failure go with it. Site.mu guards them.
	catalogs []string
	failure  string
}

func (*instance) Ready(context.Context) bool { return true }
func (c *instance) Stop(context.Context)     { c.Close() }

type runtime struct{ *Site }

func (s runtime) Start(ctx context.Context, pod *corev1.Pod) (kubelet.Container, error) {
	if others := s.opts.Others; others != nil {
		if container, err := others.Start(ctx, pod); container != nil || err != nil {
			return container, err
		}
	}
	if err := s.read(ctx, pod); err != nil || !coordinates(pod) {
		return nil, err
	}
	c := &instance{pod: pod, started: time.Now()}
	var err error
	c.Coordinator, err = coordinator.Start(coordinator.Options{
		Address: net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(pod.Spec.Containers[0].Ports[0].ContainerPort))),
		Before: func(server *coordinator.Coordinator, r *http.Request) {
			server.Set(func(script *coordinator.Script) { *script = s.script(c) })
			if !strings.HasPrefix(r.Host, clusterOf(pod)+":") {
				s.mu.Lock()
				s.asked++
				s.mu.Unlock()
			}
		},
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.instances[pod.UID] = c; !hidden(pod) {
		s.coordinators[clusterOf(pod)] = c
	}
	return c, nil
}

func clusterOf(pod *corev1.Pod) string { return pod.Labels[fleet.ClusterLabel] }

// versionOf gives each image a version of its own.
func versionOf(pod *corev1.Pod) string {
	_, tag, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
	return "434-" + tag
}

// script is what a coordinator says now. It counts a worker late, and never one of another version.
func (s *Site) script(c *instance) coordinator.Script {
	s.mu.Lock()
	defer s.mu.Unlock()
	script := coordinator.Script{Version: versionOf(c.pod), ProbeError: s.probeError(c.pod)}
	for _, pod := range s.workersOf(c) {
		if !s.announced(pod, c) {
			continue
		}
		script.Workers = append(script.Workers, coordinator.Worker{
			ID: string(pod.UID), Host: pod.Status.PodIP, Version: versionOf(pod), Active: fleet.Up(pod) && versionOf(pod) == script.Version,
		})
		if message := s.probeError(pod); message != "" {
			script.ProbeError = message
		}
	}
	script.ProbeError = cmp.Or(c.failure, script.ProbeError)
	if s.dynamic {
		script.Catalogs = append([]string{"tpch"}, c.catalogs...)
	}
	if change := s.scripts[clusterOf(c.pod)]; change != nil {
		change(&script)
	}
	return script
}

func (s *Site) announced(worker *corev1.Pod, c *instance) bool {
	since, ok := s.readySince[worker.UID]
	if !hidden(worker) {
		since = model.Later(since, c.joined)
	}
	return ok && min(time.Since(since), time.Since(c.started)) >= s.opts.CountDelay
}

func (s *Site) workers(cluster string) []*corev1.Pod {
	var workers []*corev1.Pod
	for _, object := range s.pods.List() {
		if pod := object.(*corev1.Pod); clusterOf(pod) == cluster && !coordinates(pod) && !hidden(pod) {
			workers = append(workers, pod)
		}
	}
	slices.SortFunc(workers, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return workers
}

// Script changes every answer of a cluster's coordinator, and of its successors, until the next call. nil ends that.
// The function must not call the Site.
func (s *Site) Script(cluster string, change func(*coordinator.Script)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[cluster] = change
}

// BeginQuery starts a user's query on a cluster's coordinator. It runs until end is called.
func (s *Site) BeginQuery(cluster string) (end func()) {
	s.T.Helper()
	c := s.coordinator(cluster)
	if c == nil {
		s.T.Fatalf("cluster %s has no coordinator", cluster)
		return nil
	}
	return s.begin(c)
}

func (s *Site) begin(c *instance) (end func()) {
	count := func(n int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.running += n
	}
	id := c.Begin(coordinator.Query{User: "analyst"})
	count(1)
	return sync.OnceFunc(func() {
		count(-1)
		c.End(id)
	})
}

// CreateCatalog gives a cluster's present coordinator a catalog, as CREATE CATALOG does with a store in memory.
func (s *Site) CreateCatalog(cluster, name string) {
	c := s.coordinator(cluster)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dynamic, c.catalogs = true, append(c.catalogs, name)
}

// Fail has a cluster's present coordinator fail its queries with this message.
func (s *Site) Fail(cluster, message string) {
	c := s.coordinator(cluster)
	s.mu.Lock()
	defer s.mu.Unlock()
	c.failure = message
}

// Asked counts the requests that coordinators have had from anybody but the gateway.
func (s *Site) Asked() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked
}

// Probed reports whether a cluster's present coordinator has been sent the default probe.
func (s *Site) Probed(cluster string) bool {
	c := s.coordinator(cluster)
	return c != nil && slices.Contains(c.Statements(), "SELECT 1")
}

func (s *Site) coordinator(cluster string) *instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.coordinators[cluster]
}

// dialService is the Service in front of each coordinator: the gateway knows a cluster by its name alone.
func (s *Site) dialService(ctx context.Context, network, address string) (net.Conn, error) {
	cluster, _, _ := net.SplitHostPort(address)
	if net.ParseIP(cluster).IsLoopback() {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	c := s.coordinator(cluster)
	if c == nil {
		return nil, fmt.Errorf("cluster %s has no coordinator", cluster)
	}
	return new(net.Dialer).DialContext(ctx, network, c.Addr().String())
}
