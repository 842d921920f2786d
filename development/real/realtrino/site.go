// Package realtrino runs real Trino clusters from a Helm chart on the real node, behind the real Trino Gateway, with
// real clients that never retry, and with the daemon from its own image and chart.
package realtrino

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
	"github.com/trino-rollout/trino-rollout/development/real/clients"
	"github.com/trino-rollout/trino-rollout/development/real/jvm"
	"github.com/trino-rollout/trino-rollout/development/real/realgateway"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

const (
	httpPort  = "8080"
	httpsPort = "8443"
	trinoPods = "app.kubernetes.io/name=trino"
)

// Cluster is a coordinator and its workers, as one Helm release of that name.
type Cluster struct {
	Name    string
	Workers int
	// StatefulSets take the place of Deployments, which the official chart cannot do.
	StatefulSets bool
	// Values are this cluster's alone, and come after those of Options.
	Values []Values
}

// Options describes a site.
type Options struct {
	// Namespace exists, and Close deletes it.
	Namespace string
	Clusters  []Cluster
	// From is what the pods run at first, Current if empty. To is another release that they may be given.
	From, To Release
	// Plain is the README's set-up: the chart's own hook, no access rules, no login at the gateway and no group's label.
	// Otherwise the clusters have the label, and the rules and the hook of docs/trino.md.
	Plain bool
	// Secure makes the coordinators require HTTPS and a password, and the gateway HTTPS. Every pod then runs WithPasswords.
	Secure bool
	// Impersonation has rules by which the daemon may rehearse as anybody. It does not go with Secure.
	Impersonation bool
	// Shop adds the catalog shop, and Impersonation. Every pod then runs Oldest, since Maven has no PostgreSQL connector for Current.
	Shop bool
	// StopAtOnce saves each worker's stop 18 s. A cluster that has been drained needs no grace period.
	StopAtOnce bool
	// NoGateway has users query the first cluster's Service. It needs Plain.
	NoGateway bool
	// Gateway chooses the gateway's monitor. The site fills in the rest.
	Gateway realgateway.Options
	// Values are added to every cluster's, for good.
	Values []Values
}

// Site is some clusters, with their gateway and their users' clients.
type Site struct {
	Gateway      *realgateway.Gateway
	JDBC, Python *clients.Client

	node     *node.Node
	opts     Options
	dir      string
	password string
	shared   map[string][]byte

	mu      sync.Mutex
	closers []func()
}

// Prepare fetches and builds all that sites of these releases need. Give it to node.Enter.
func Prepare(releases ...Release) error {
	ctx := context.Background()
	var parts errgroup.Group
	parts.Go(func() error {
		for _, release := range releases {
			if _, err := image(ctx, release); err != nil {
				return err
			}
		}
		return nil
	})
	parts.Go(func() error {
		_, err := daemonBinary()
		return errors.Join(err, chart.Prepare(), realgateway.Prepare(ctx), clients.Prepare(ctx))
	})
	return parts.Wait()
}

// New installs the clusters, and does not wait for their pods.
func New(ctx context.Context, n *node.Node, opts Options) (*Site, error) {
	switch {
	case opts.Shop:
		opts.From, opts.Impersonation = Oldest, true
	case opts.Secure:
		opts.From = WithPasswords
	}
	opts.From = cmp.Or(opts.From, Current)
	s := &Site{node: n, opts: opts, shared: map[string][]byte{}}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("start real Trino: %w", err)
	}
	return s, nil
}

func (s *Site) start(ctx context.Context) (err error) {
	var remove func()
	if s.dir, remove, err = process.TempDir("trino"); err != nil {
		return err
	}
	s.onClose(remove)
	s.onClose(func() { _ = s.node.DeleteNamespace(context.Background(), s.opts.Namespace) })
	if err := s.writeAccess(ctx); err != nil {
		return err
	}
	if err := s.loadImages(ctx); err != nil {
		return err
	}
	gatewayUp := make(chan struct{})
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.startClients(ctx) })
	parts.Go(func() error {
		defer close(gatewayUp)
		return s.startGateway(ctx)
	})
	parts.Go(func() error {
		if s.opts.Shop { // The catalog names the gateway's database.
			if <-gatewayUp; s.Gateway == nil {
				return nil
			}
		}
		return s.Upgrade(ctx)
	})
	return parts.Wait()
}

func (s *Site) loadImages(ctx context.Context) error {
	var images []node.Image
	for _, release := range slices.Compact([]Release{s.opts.From, cmp.Or(s.opts.To, s.opts.From)}) {
		built, err := image(ctx, release)
		if err != nil {
			return err
		}
		images = append(images, built)
	}
	return s.node.Load(ctx, images...)
}

func (s *Site) startGateway(ctx context.Context) (err error) {
	if s.opts.NoGateway {
		return nil
	}
	opts, login := s.opts.Gateway, s.login()
	opts.ServerPEM, opts.CAFile, opts.Open = login.ServerPEM, login.CAFile, s.opts.Plain
	if s.Gateway, err = realgateway.StartPod(ctx, s.node, s.gatewayNamespace(), opts); err != nil {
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

func (s *Site) gatewayNamespace() string { return s.opts.Namespace + "-gateway" }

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

// Upgrade runs Helm for every cluster at once, with these values over the site's. Those of an earlier Upgrade are dropped.
func (s *Site) Upgrade(ctx context.Context, values ...Values) error {
	var releases errgroup.Group
	for _, cluster := range s.opts.Clusters {
		releases.Go(func() error {
			return s.helmUpgrade(ctx, cluster.Name, chart.Path, slices.Concat(s.values(cluster), cluster.Values, values))
		})
	}
	return releases.Wait()
}

func (s *Site) helmUpgrade(ctx context.Context, release, path string, values []Values, flags ...string) error {
	args := append([]string{"upgrade", "--install", release, path}, flags...)
	if !s.opts.Plain {
		args = append(args, "--force-conflicts") // With the tests' own changes.
	}
	for _, text := range values {
		file, err := os.CreateTemp(s.dir, "values-*.yaml")
		if err != nil {
			return err
		}
		_, err = file.WriteString(string(text))
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		args = append(args, "--values", file.Name())
	}
	_, err := chart.Helm(ctx, s.node.Plane, s.opts.Namespace, args...)
	return err
}

// Clients returns both clients.
func (s *Site) Clients() []*clients.Client { return []*clients.Client{s.JDBC, s.Python} }

func (s *Site) onClose(closer func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, closer)
}

// Close removes the site, with its namespace.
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
	scheme, port := s.endpoint()
	return fmt.Sprintf("%s://%s-trino.%s.svc.cluster.local:%s", scheme, cluster, s.opts.Namespace, port)
}

// URL is where users send their queries.
func (s *Site) URL() string {
	if s.Gateway == nil {
		return s.ClusterURL(s.opts.Clusters[0].Name)
	}
	return s.Gateway.URL()
}

// Routed returns nil if the gateway sends queries to every cluster, or there is none.
func (s *Site) Routed() error {
	for _, cluster := range s.opts.Clusters {
		if s.Gateway != nil && !s.Gateway.Routed(cluster.Name) {
			return fmt.Errorf("the gateway does not route to %s", cluster.Name)
		}
	}
	return nil
}

// Pods lists a cluster's pods.
func (s *Site) Pods(ctx context.Context, cluster string) ([]corev1.Pod, error) {
	return s.node.Pods(ctx, s.opts.Namespace, trinoPods+","+fleet.ClusterLabel+"="+cluster)
}

// Running returns the release that a cluster's nodes say that they run. It is an error if they differ.
func (s *Site) Running(ctx context.Context, cluster string) (Release, error) {
	pods, err := s.Pods(ctx, cluster)
	if err != nil {
		return "", err
	}
	var releases []Release
	for i := range pods {
		release, err := releaseAt(ctx, pods[i].Status.PodIP)
		if err != nil {
			return "", err
		}
		releases = append(releases, release)
	}
	if releases = slices.Compact(releases); len(releases) != 1 {
		return "", fmt.Errorf("the nodes of %s run %v", cluster, releases)
	}
	return releases[0], nil
}

func releaseAt(ctx context.Context, ip string) (Release, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(ip, httpPort)+"/v1/info", nil)
	if err != nil {
		return "", err
	}
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var info struct{ NodeVersion struct{ Version string } }
	err = json.NewDecoder(resp.Body).Decode(&info)
	// conda-forge's build calls itself 434-dirty.
	return Release(strings.TrimSuffix(info.NodeVersion.Version, "-dirty")), err
}

// Logs returns the end of the gateway's log, and of that of every node that runs.
func (s *Site) Logs(ctx context.Context) string {
	var logs string
	if s.Gateway != nil {
		logs = fmt.Sprintf("--- gateway\n%s\n", s.Gateway.Log())
	}
	pods, _ := s.node.Pods(ctx, s.opts.Namespace, trinoPods) // It serves a report of another error.
	for i, pod := range pods {
		logs += fmt.Sprintf("--- %s\n%s\n", pod.Name, jvm.LogTail(s.node.PodLog(ctx, &pods[i])))
	}
	return logs
}
