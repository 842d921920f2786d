// Package realtrino runs real Trino clusters as the pods of the stand-in kubelet, each process on its pod's loopback
// address, behind the real Trino Gateway, with real clients that never retry.
package realtrino

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/clients"
	"github.com/trino-rollout/trino-rollout/development/fleet"
	"github.com/trino-rollout/trino-rollout/development/jvm"
	"github.com/trino-rollout/trino-rollout/development/kubelet"
	"github.com/trino-rollout/trino-rollout/development/process"
	"github.com/trino-rollout/trino-rollout/development/realgateway"
)

// Cluster is a coordinator and its workers.
type Cluster struct {
	Name    string
	Workers int
}

// Options describes a site.
type Options struct {
	Namespace string
	Clusters  []Cluster
	// From is what pods of fleet.OldImage run, and To what those of any other image run. Both are Current if empty.
	From, To Release
	// Secure makes the coordinators require HTTPS and a password, and the gateway HTTPS. The file-based access rules
	// apply either way.
	Secure bool
	// Gateway chooses the gateway's monitor. The site fills in its certificate.
	Gateway realgateway.Options
	// Impersonation has rules by which the daemon may rehearse as anybody. It does not go with Secure.
	Impersonation bool
	// Shop adds the catalog shop, and Impersonation. Every pod then runs Oldest, since Maven has no PostgreSQL connector for Current.
	Shop bool
	// Customize, if set, changes what a pod's node starts with.
	Customize func(pod *corev1.Pod, setup *Setup)
}

// Site is a kubelet.Runtime for some clusters, with their Services, their gateway and their users' clients.
// It knows a pod by fleet.ClusterLabel, fleet.RoleLabel and its image, whatever owns it.
type Site struct {
	Gateway      *realgateway.Gateway
	JDBC, Python *clients.Client

	opts     Options
	from, to *installation
	dir      string
	password string
	services map[string]*service

	mu      sync.Mutex
	closers []func()
	nodes   []*node
}

// New prepares a site. Attach it to a kubelet and create its Sets to start Trino.
func New(ctx context.Context, opts Options) (*Site, error) {
	if opts.Shop {
		opts.From, opts.To, opts.Impersonation = Oldest, Oldest, true
	}
	opts.From, opts.To = cmp.Or(opts.From, Current), cmp.Or(opts.To, Current)
	s := &Site{opts: opts, services: map[string]*service{}}
	if err := s.prepare(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("prepare real Trino: %w", err)
	}
	return s, nil
}

func (s *Site) prepare(ctx context.Context) (err error) {
	if _, err := exec.LookPath("curl"); err != nil {
		return fmt.Errorf("the workers' preStop hook needs curl: %w", err)
	}
	var remove func()
	if s.dir, remove, err = process.TempDir("trino"); err != nil {
		return err
	}
	s.onClose(remove)
	if err := s.writeAccess(); err != nil {
		return err
	}
	_, port := s.endpoint()
	for _, cluster := range s.opts.Clusters {
		if s.services[cluster.Name], err = startService(port); err != nil {
			return err
		}
		s.onClose(s.services[cluster.Name].close)
	}
	var parts errgroup.Group
	parts.Go(func() error { return s.installReleases(ctx) })
	parts.Go(func() error { return s.startGateway(ctx) })
	parts.Go(func() error { return s.startClients(ctx) })
	return parts.Wait()
}

func (s *Site) installReleases(ctx context.Context) (err error) {
	for _, want := range []struct {
		release Release
		into    **installation
	}{{s.opts.From, &s.from}, {s.opts.To, &s.to}} {
		if *want.into, err = install(ctx, want.release, s.opts); err != nil {
			return err
		}
		if err := s.ensureArchive(ctx, *want.into); err != nil {
			return err
		}
	}
	return nil
}

func (s *Site) startGateway(ctx context.Context) (err error) {
	opts, login := s.opts.Gateway, s.login()
	opts.ServerPEM, opts.CAFile = login.ServerPEM, login.CAFile
	if s.Gateway, err = realgateway.Start(ctx, opts); err != nil {
		return err
	}
	s.onClose(s.Gateway.Close)
	for _, cluster := range s.opts.Clusters {
		if err := s.Gateway.Add(ctx, realgateway.Backend{Name: cluster.Name, ProxyTo: s.ClusterURL(cluster.Name)}); err != nil {
			return err
		}
	}
	if s.opts.Shop {
		return s.stockShop(ctx)
	}
	return nil
}

func (s *Site) startClients(ctx context.Context) (err error) {
	if s.Python, err = clients.StartPython(ctx, s.login()); err != nil {
		return err
	}
	s.onClose(s.Python.Close)
	if s.JDBC, err = clients.StartJDBC(ctx, s.login()); err != nil {
		return err
	}
	s.onClose(s.JDBC.Close)
	return nil
}

// Clients returns both clients.
func (s *Site) Clients() []*clients.Client { return []*clients.Client{s.JDBC, s.Python} }

func (s *Site) onClose(closer func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, closer)
}

// Close removes the site. Detach it from the kubelet first.
func (s *Site) Close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func (s *Site) endpoint() (scheme, port string) {
	if s.opts.Secure {
		return "https", httpsPort
	}
	return "http", httpPort
}

// ClusterURL is the address of a coordinator's Service.
func (s *Site) ClusterURL(cluster string) string {
	scheme, _ := s.endpoint()
	return scheme + "://" + s.services[cluster].clients.Addr().String()
}

// PreStop is the manual's hook, which workers need.
func PreStop() []string { return []string{"sh", "-c", preStopHook} }

// Sets returns the clusters' StatefulSets.
func (s *Site) Sets(opts ...fleet.Option) []*appsv1.StatefulSet {
	hook := func(set *appsv1.StatefulSet) {
		set.Spec.Template.Spec.Containers[0].Lifecycle.PreStop.Exec.Command = PreStop()
	}
	opts = append([]fleet.Option{fleet.Grace(180), fleet.Only(fleet.Worker, hook)}, opts...)
	var sets []*appsv1.StatefulSet
	for _, cluster := range s.opts.Clusters {
		sets = append(sets, fleet.Cluster(cluster.Name, cluster.Workers, opts...)...)
	}
	return sets
}

// DaemonConfig returns the daemon's configuration file for this site. It ends inside defaults.trino.
func (s *Site) DaemonConfig() string {
	scheme, port := s.endpoint()
	config := fmt.Sprintf(`settle: 3s
repairAfter: 10m
defaults:
  trino:
    scheme: %s
    port: %s
    idleFor: 3s
    probe: SELECT count(name) FROM tpch.tiny.nation
    gateway: %s
`, scheme, port, s.Gateway.DaemonConfig())
	if s.opts.Secure {
		config += fmt.Sprintf("    passwordFile: %q\n    caFile: %q\n", filepath.Join(s.dir, "password"), filepath.Join(s.dir, "ca.pem"))
	}
	return config
}

// Start runs a pod as a Trino process.
func (s *Site) Start(_ context.Context, pod *corev1.Pod) (kubelet.Container, error) {
	service := s.services[pod.Labels[fleet.ClusterLabel]]
	if service == nil {
		return nil, nil
	}
	spec := nodeSpec{
		name: fmt.Sprintf("%s-%.8s", pod.Name, pod.UID), ip: pod.Status.PodIP, port: httpPort,
		cluster:     pod.Labels[fleet.ClusterLabel],
		coordinator: pod.Labels[fleet.RoleLabel] == fleet.Coordinator,
		discovery:   service.discovery.Addr().String(),
		secure:      s.opts.Secure,
		install:     s.installationOf(pod),
	}
	if hooks := pod.Spec.Containers[0].Lifecycle; hooks != nil && hooks.PreStop != nil && hooks.PreStop.Exec != nil {
		spec.preStop = hooks.PreStop.Exec.Command
	}
	setup := spec.setup(s.dir)
	if s.opts.Shop {
		setup.Files[shopCatalog] = s.shopProperties(shopDatabase)
	}
	if s.opts.Impersonation && spec.coordinator {
		setup.Files[accessControl] = fileAccess(s.dir, shopRules)
	}
	s.spoil(&setup, FaultOf(pod), spec.coordinator)
	if s.opts.Customize != nil {
		s.opts.Customize(pod, &setup)
	}
	n, err := s.launch(spec, setup, "-XX:SharedArchiveFile="+spec.install.archive)
	if err != nil {
		return nil, err
	}
	if spec.coordinator {
		service.add(n)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.nodes {
		if other.cluster != n.cluster && other.inService.Load() {
			other.giveWay()
		}
	}
	s.nodes = append(s.nodes, n)
	return n, nil
}

func (s *Site) installationOf(pod *corev1.Pod) *installation {
	if pod.Spec.Containers[0].Image == fleet.OldImage {
		return s.from
	}
	return s.to
}

// ReleaseOf returns what a pod's image stands for.
func (s *Site) ReleaseOf(pod *corev1.Pod) Release { return s.installationOf(pod).release }

// Routed returns nil if the gateway sends queries to every cluster.
func (s *Site) Routed() error {
	for _, cluster := range s.opts.Clusters {
		if !s.Gateway.Routed(cluster.Name) {
			return fmt.Errorf("the gateway does not route to %s", cluster.Name)
		}
	}
	return nil
}

// Running returns the release that a cluster's nodes say that they run. It is an error if they differ.
func (s *Site) Running(ctx context.Context, cluster string) (Release, error) {
	s.mu.Lock()
	nodes := slices.Clone(s.nodes)
	s.mu.Unlock()
	var releases []Release
	for _, n := range nodes {
		if n.cluster == cluster && n.inService.Load() {
			info, err := n.info(ctx)
			if err != nil {
				return "", err
			}
			// conda-forge's build calls itself 434-dirty.
			releases = append(releases, Release(strings.TrimSuffix(info.NodeVersion.Version, "-dirty")))
		}
	}
	if releases = slices.Compact(releases); len(releases) != 1 {
		return "", fmt.Errorf("the nodes of %s run %v", cluster, releases)
	}
	return releases[0], nil
}

// Logs returns the end of the gateway's log, and of that of every node that has run.
func (s *Site) Logs() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var logs strings.Builder
	fmt.Fprintf(&logs, "--- gateway\n%s\n", s.Gateway.Log())
	for _, n := range s.nodes {
		fmt.Fprintf(&logs, "--- %s\n%s\n", n.name, jvm.LogTail(n.logFile()))
	}
	return logs.String()
}
