// Package twosites puts a daemon on each of two control planes behind one gateway, sends queries through it, and fails
// the test if one fails or the routing group ever lacks a working backend. The coordinators are stand-ins.
package twosites

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
)

// PeerAccount is the shipped ServiceAccount of other sites' daemons.
const PeerAccount = daemon.Name + "-peer"

// Gateway is a Trino Gateway, real or a stand-in.
type Gateway struct {
	URL, User, PasswordFile string
	Add                     func(name, proxyTo, routingGroup string) error
	Active, Routed          func(name string) bool
}

// StandIn starts a stand-in gateway that ends with the test.
func StandIn(env *harness.Env) Gateway {
	env.T.Helper()
	g, err := gateway.NewTrinoGateway(gateway.Options{})
	env.Must(err)
	env.T.Cleanup(g.Close)
	g.SetLogin(site.GatewayUser, "gateway-secret")
	password := filepath.Join(env.T.TempDir(), "password")
	env.Must(os.WriteFile(password, []byte("gateway-secret"), 0o600))
	return Gateway{
		URL: g.URL(), User: site.GatewayUser, PasswordFile: password, Active: g.Active, Routed: g.Routed,
		Add: func(name, proxyTo, routingGroup string) error {
			g.Add(gateway.Backend{Name: name, ProxyTo: proxyTo, RoutingGroup: routingGroup})
			return nil
		},
	}
}

// World is what many Pairs can share: two control planes and a gateway.
type World struct {
	East, West *harness.Env
	Gateway    Gateway
	// QueryEvery lies between two queries of a Pair; zero means 200ms.
	QueryEvery time.Duration
}

// Pair is two sites with a cluster each, in a routing group of their own. So each has only the other to stand in for it.
type Pair struct {
	// East keeps the lock.
	East, West *Site

	t            *testing.T
	gateway      Gateway
	routingGroup string
	stopUsers    func()
	queries      atomic.Int64
	// switching lets the judge see each switch on its own.
	switching sync.Mutex
	mu        sync.Mutex
	switches  []string
}

// Site is one of a Pair.
type Site struct {
	*site.Site
	// Name is east or west, and Cluster the name of both its cluster and its backend.
	Name, Cluster string
	Other         *Site
	Daemon        *harness.Daemon
	// Kubeconfig is the file with which it reaches the other site, through Link.
	Kubeconfig string
	Link       *Link

	pair  *Pair
	front *front
	// unhealthy fails the gateway's health checks once the cluster has left, and nothing else.
	unhealthy atomic.Bool
}

// New returns a Pair whose clusters serve queries. Its daemons are installed, and not started.
func (w World) New(t *testing.T) *Pair {
	t.Helper()
	east, west := w.East.For(t), w.West.For(t)
	p := &Pair{t: t, gateway: w.Gateway, routingGroup: east.Namespace}
	p.East, p.West = p.newSite("east", east), p.newSite("west", west)
	p.East.Other, p.West.Other = p.West, p.East
	for _, s := range p.Sites() {
		s.Params.Config, s.Params.Peers = s.Config(""), manifests.Peers{Enabled: true, Groups: []string{fleet.Group}}
		s.Daemon = s.NewDaemon(daemon.Options{Config: s.Params.Config})
	}
	for _, s := range p.Sites() {
		s.Link = startLink(s.Env, s.Other.Plane.Config.Host)
		s.WriteKubeconfig(s.Credentials(PeerAccount))
		s.WaitFor(s.Cluster+" to be routed", func() bool { return w.Gateway.Routed(s.Cluster) })
	}
	p.startUsers(cmp.Or(w.QueryEvery, 200*time.Millisecond))
	return p
}

func (p *Pair) newSite(name string, env *harness.Env) *Site {
	// A turn may wait out a fault and then the other site's turn.
	env.Timeout = 3 * time.Minute
	s := &Site{
		Site: site.New(env, site.Options{NoGateway: true}), Name: name, Cluster: name + "-" + p.routingGroup,
		Kubeconfig: filepath.Join(p.t.TempDir(), "kubeconfig"), pair: p,
	}
	s.CreateClusters(1, s.Cluster)
	coordinator := s.Service(s.Cluster)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.unhealthy.Load() && r.URL.Path == "/v1/info" && slices.Contains(p.Switches(), "deactivate "+name) {
			http.Error(w, "not yet", http.StatusInternalServerError)
			return
		}
		coordinator.ServeHTTP(w, r)
	}))
	p.t.Cleanup(service.Close)
	s.Must(p.gateway.Add(s.Cluster, service.URL, p.routingGroup))
	s.front = startFront(s)
	return s
}

// Sites lists east and west.
func (p *Pair) Sites() []*Site { return []*Site{p.East, p.West} }

// Config returns the site's config file, with more "key: value" pairs for its group.
func (s *Site) Config(group string) string {
	top := fmt.Sprintf("sites: {%s: {kubeconfigFile: %q, namespace: %s}}", s.Other.Name, s.Kubeconfig, s.Other.Namespace)
	if s != s.pair.East {
		top += ", lockSite: east"
	}
	return s.config(top, group)
}

// ConfigAlone returns a config file that names no other site.
func (s *Site) ConfigAlone() string { return s.config("", "") }

func (s *Site) config(top, group string) string {
	g := s.pair.gateway
	trino := fmt.Sprintf("gateway: {kind: trino-gateway, url: %q, user: %s, passwordFile: %q}", s.front.URL, g.User, g.PasswordFile)
	return s.Site.Config(site.Settings{Top: top, Group: group, Trino: trino, NoCanary: true})
}

// Credentials returns a way to the other site, as one of its ServiceAccounts.
func (s *Site) Credentials(account string) *rest.Config {
	s.T.Helper()
	api, err := s.Other.Plane.ServiceAccount(s.Ctx, s.Other.Namespace, account)
	s.Must(err)
	api.Host = s.Link.url
	return api
}

// WriteKubeconfig replaces Kubeconfig in one step, as the kubelet does with a mounted Secret.
func (s *Site) WriteKubeconfig(api *rest.Config) {
	s.T.Helper()
	s.Must(controlplane.WriteKubeconfig(s.Kubeconfig+".new", api, "default"))
	s.Must(os.Rename(s.Kubeconfig+".new", s.Kubeconfig))
}

// Upgrade gives the site's cluster a new image.
func (s *Site) Upgrade() {
	s.T.Helper()
	s.ChangeClusters(fleet.Image(fleet.NewImage), s.Cluster)
}

// Start starts both daemons.
func (p *Pair) Start() {
	p.t.Helper()
	p.East.Daemon.Run()
	p.West.Daemon.Run()
}

// ChangeAndStart changes both sites, and starts both daemons on that.
func (p *Pair) ChangeAndStart() {
	p.t.Helper()
	p.East.Upgrade()
	p.West.Upgrade()
	p.Start()
}

// WaitDone waits until the site has restarted each pod once, and is routed again.
func (s *Site) WaitDone() {
	s.T.Helper()
	s.Site.WaitDone()
	s.WaitFor(s.Cluster+" to be routed", func() bool { return s.pair.gateway.Routed(s.Cluster) })
	s.WantEachRestartedOnce(2)
}

// WaitDone waits until both sites have finished.
func (p *Pair) WaitDone() {
	p.t.Helper()
	p.East.WaitDone()
	p.West.WaitDone()
	p.stopUsers()
	if p.queries.Load() == 0 {
		p.t.Error("no query was sent")
	}
}
