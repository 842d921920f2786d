// Package site turns a test's namespace into Trino clusters behind a gateway, all of them stand-ins, and fails the
// test if anything is done to them that users would have noticed.
//
//	s := site.New(harness.New(t), site.Options{})
//	s.CreateClusters(2, "a", "b")
//	end := s.BeginQuery("a")
//	s.ChangeAll(fleet.Image(fleet.NewImage))
//	s.StartDaemon(s.Config(site.Settings{}))
//	s.WaitStep("a", model.StepDrain)
//	end()
//	s.WaitDone()
package site

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// GatewayUser is the daemon's login at the gateway.
const GatewayUser = "rollout"

// Options describes a site. The zero value has a Trino Gateway.
type Options struct {
	Kind      config.GatewayKind
	NoGateway bool
	// CountDelay is how long a coordinator takes to count a Ready worker; zero means 500ms.
	CountDelay time.Duration
	// Others, if set, is asked first whether it runs a pod.
	Others kubelet.Runtime
}

// Site is a namespace whose coordinator pods answer as Trino does.
type Site struct {
	*harness.Env
	// Gateway is nil with Options.NoGateway.
	Gateway *gateway.Gateway
	// GatewayPasswordFile holds the password of GatewayUser.
	GatewayPasswordFile string

	opts Options
	pods cache.Store

	mu           sync.Mutex
	readySince   map[types.UID]time.Time
	coordinators map[string]*instance
	instances    map[types.UID]*instance
	// dynamic means that a catalog has been made, and that a query may no longer name just any.
	dynamic bool
	scripts map[string]func(*coordinator.Script)
	// backends maps a backend's name to its cluster.
	backends map[string]string
	asked    int
	harms    []string
	// made has every pod that there has been, and files what each has read.
	made  []*corev1.Pod
	files map[types.UID][]string
}

// New takes over the namespace. Call it before creating any set.
func New(env *harness.Env, opts Options) *Site {
	env.T.Helper()
	opts.CountDelay = cmp.Or(opts.CountDelay, 500*time.Millisecond)
	s := &Site{
		Env: env, opts: opts,
		readySince: map[types.UID]time.Time{}, coordinators: map[string]*instance{}, instances: map[types.UID]*instance{},
		scripts: map[string]func(*coordinator.Script){}, backends: map[string]string{}, files: map[types.UID][]string{},
	}
	if !opts.NoGateway {
		s.startGateway()
	}
	s.watchPods()
	env.Attach(runtime{s})
	env.T.Cleanup(func() {
		if harms := s.takeHarms(); len(harms) > 0 {
			env.T.Errorf("users would have noticed: %q", harms)
		}
		if env.T.Failed() && s.Gateway != nil {
			env.T.Logf("switches at the gateway: %q", s.Gateway.Switches())
		}
	})
	return s
}

func (s *Site) startGateway() {
	start := gateway.NewTrinoGateway
	if s.opts.Kind == config.TrinoLB {
		start = gateway.NewTrinoLB
	}
	var err error
	s.Gateway, err = start(gateway.Options{
		HealthEvery:  700 * time.Millisecond,
		Transport:    &http.Transport{DialContext: s.dialService, DisableKeepAlives: true},
		BeforeSwitch: s.judgeSwitch,
	})
	s.Must(err)
	s.T.Cleanup(s.Gateway.Close)
	s.Gateway.SetLogin(GatewayUser, "gateway-secret")
	s.GatewayPasswordFile = filepath.Join(s.T.TempDir(), "gateway-password")
	s.WriteSecret(s.GatewayPasswordFile, "gateway-secret")
}

// WriteSecret replaces a file in one step, as the kubelet does with a mounted Secret.
func (s *Site) WriteSecret(path, secret string) {
	s.T.Helper()
	s.Must(os.WriteFile(path+".new", []byte(secret+"\n"), 0o600))
	s.Must(os.Rename(path+".new", path))
}

// CreateClusters creates clusters, each with a backend of its name, and waits until they are routed.
func (s *Site) CreateClusters(workers int, names ...string) {
	s.T.Helper()
	s.CreateServing(fleet.Clusters(names, workers)...)
}

// CreateServing is CreateClusters for sets of any shape. A cluster that has been given a backend gets no other.
func (s *Site) CreateServing(sets ...*appsv1.StatefulSet) {
	s.T.Helper()
	s.Create(sets...)
	for _, set := range sets {
		cluster := set.Labels[fleet.ClusterLabel]
		if s.Gateway != nil && len(s.backendsOf(cluster)) == 0 {
			s.AddBackend(cluster, gateway.Backend{Name: cluster})
		}
		s.WaitFor(cluster+" to serve", func() bool { return s.unfit(cluster) == "" })
		s.WaitRouted(s.backendsOf(cluster)...)
	}
}

// AddBackend registers a cluster at the gateway. It fills in ProxyTo.
func (s *Site) AddBackend(cluster string, backend gateway.Backend) {
	backend.ProxyTo = fmt.Sprintf("http://%s:%d", cluster, trinoPort)
	s.mu.Lock()
	s.backends[backend.Name] = cluster
	s.mu.Unlock()
	s.Gateway.Add(backend)
}

func (s *Site) backendsOf(cluster string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for name, of := range s.backends {
		if of == cluster {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Settings adds to a config. Each string is a list of "key: value" pairs, separated by commas.
type Settings struct {
	// Top goes at the top of the file, Group into defaults, and Trino into defaults.trino.
	Top, Group, Trino string
	// Settle and IdleFor are 500ms if zero.
	Settle, IdleFor time.Duration
	// NoCanary saves the two minutes that a cluster is watched once it has had a user.
	NoCanary bool
}

// Config returns a config file with which turns at this site are quick.
func (s *Site) Config(settings Settings) string {
	return fmt.Sprintf("{settle: %s, defaults: {trino: %s, %s}, %s}\n",
		cmp.Or(settings.Settle, 500*time.Millisecond), s.TrinoConfig(settings), settings.Group, settings.Top)
}

// TrinoConfig returns only the value of `trino:`, on one line.
func (s *Site) TrinoConfig(settings Settings) string {
	text := fmt.Sprintf("{idleFor: %s, ", cmp.Or(settings.IdleFor, 500*time.Millisecond))
	if s.Gateway != nil {
		text += fmt.Sprintf("gateway: {kind: %s, url: %q, user: %s, passwordFile: %q}, ", s.Gateway.Kind(), s.Gateway.URL(), GatewayUser, s.GatewayPasswordFile)
	}
	if settings.NoCanary {
		text += "canary: null, "
	}
	return text + settings.Trino + "}"
}
