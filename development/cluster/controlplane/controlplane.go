// Package controlplane runs a real Kubernetes control plane on loopback: etcd, the API server, the controller
// manager and the scheduler. Package kubelet stands in for its nodes, or package node adds a real one.
package controlplane

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

const (
	apiServer    = "kube-apiserver"
	startTimeout = 3 * time.Minute
)

// Without the node lifecycle controller, Nodes need no heartbeat.
var controllers = []string{
	"statefulset", "deployment", "replicaset", "garbagecollector", "disruption", "resourcequota", "namespace",
	"persistentvolume-binder", "pvc-protection", "pv-protection", "ephemeral-volume",
}

// Options adds to the defaults, which suit most tests.
type Options struct {
	// Controllers are run beside the usual ones.
	Controllers []string
	// APIServerFlags come last, so they override.
	APIServerFlags []string
	// RealNode, if set, prepares the plane for a real kubelet on that network.
	RealNode *Network
}

// Network is that of a real node.
type Network struct {
	// Address is where the API server listens, in place of loopback.
	Address  string
	Services netip.Prefix
}

// APIService returns the IP of the Service "kubernetes".
func (n Network) APIService() string { return n.Services.Addr().Next().String() }

// Plane is a running control plane.
type Plane struct {
	// Config and Client have every right and no rate limit. Copy Config before changing it.
	Config *rest.Config
	Client kubernetes.Interface
	// Kubeconfig is the path of a file with the same rights.
	Kubeconfig string

	dir       string
	removeDir func()
	kubectl   string
	apiFlags  []string
	running   map[string]*process.Process
	audit     auditLog
}

// Start returns once the API server is ready. The context bounds only the start; call Stop to end the plane.
func Start(ctx context.Context, opts Options) (*Plane, error) {
	dir, remove, err := process.TempDir("plane")
	if err != nil {
		return nil, err
	}
	p := &Plane{dir: dir, removeDir: remove, running: map[string]*process.Process{}}
	if err := p.start(ctx, opts); err != nil {
		p.Stop()
		return nil, fmt.Errorf("start the control plane: %w", err)
	}
	return p, nil
}

func (p *Plane) start(ctx context.Context, opts Options) (err error) {
	if p.kubectl, err = tools.Find("kubernetes", "kubectl"); err != nil {
		return err
	}
	var etcd, peer, api string
	for _, address := range []*string{&etcd, &peer, &api} {
		if *address, err = process.FreeAddress(); err != nil {
			return err
		}
	}
	var addresses []net.IP
	if node := opts.RealNode; node != nil {
		_, port, _ := net.SplitHostPort(api)
		api, addresses = net.JoinHostPort(node.Address, port), []net.IP{net.ParseIP(node.Address), net.ParseIP(node.APIService())}
		opts.Controllers = append(slices.Clone(opts.Controllers), "serviceaccount", "root-ca-cert-publisher", "endpointslice", "job")
	}
	if p.Config, err = p.writeCredentials("https://"+api, addresses); err != nil {
		return err
	}
	p.Kubeconfig = p.path("kubeconfig")
	if err := WriteKubeconfig(p.Kubeconfig, p.Config, "default"); err != nil {
		return err
	}
	if err := os.WriteFile(p.path("audit.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	compact := rest.CopyConfig(p.Config)
	compact.ContentType = runtime.ContentTypeProtobuf
	if p.Client, err = kubernetes.NewForConfig(compact); err != nil {
		return err
	}

	if err := p.run("etcd", "--data-dir="+p.path("etcd"), "--logger=zap", "--log-level=warn",
		"--listen-client-urls=http://"+etcd, "--advertise-client-urls=http://"+etcd,
		"--listen-peer-urls=http://"+peer, "--initial-advertise-peer-urls=http://"+peer,
		"--initial-cluster=default=http://"+peer); err != nil {
		return err
	}
	p.apiFlags = slices.Concat(p.apiServerFlags(etcd, api), nodeFlags(opts.RealNode), opts.APIServerFlags)
	if err := p.startAPIServer(ctx); err != nil {
		return err
	}
	client := []string{"--kubeconfig=" + p.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=4000"}
	if err := p.run("kube-controller-manager", append(client,
		"--controllers="+strings.Join(slices.Concat(controllers, opts.Controllers), ","),
		// With the default of 5, one test's sets queue behind those of the others.
		"--concurrent-statefulset-syncs=50", "--concurrent-deployment-syncs=20", "--concurrent-replicaset-syncs=20",
		"--pvclaimbinder-sync-period=1s")...); err != nil {
		return err
	}
	if err := os.WriteFile(p.path("scheduler.yaml"), fmt.Appendf(nil, schedulerConfig, p.Kubeconfig), 0o600); err != nil {
		return err
	}
	return p.run("kube-scheduler", "--config="+p.path("scheduler.yaml"), "--secure-port=0")
}

const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 2000, burst: 4000}
leaderElection: {leaderElect: false}
podInitialBackoffSeconds: 1
podMaxBackoffSeconds: 1
`

func (p *Plane) apiServerFlags(etcd, address string) []string {
	host, port, _ := net.SplitHostPort(address)
	return []string{
		"--etcd-servers=http://" + etcd,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--tls-cert-file=" + p.path(certFile), "--tls-private-key-file=" + p.path(keyFile),
		"--token-auth-file=" + p.path(tokenFile), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + p.path(keyFile), "--service-account-signing-key-file=" + p.path(keyFile),
		// It waits for a controller that is not running.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
		"--audit-policy-file=" + p.path("audit.yaml"), "--audit-log-path=" + p.path(auditFile), "--audit-log-maxsize=4096",
	}
}

func nodeFlags(node *Network) []string {
	if node != nil {
		return []string{"--service-cluster-ip-range=" + node.Services.String(), "--kubelet-preferred-address-types=InternalIP"}
	}
	return []string{
		"--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount",
		// The API server dials a webhook at its Service's ClusterIP, where a test can then listen.
		"--service-cluster-ip-range=127.1.0.0/16",
	}
}

func (p *Plane) path(name string) string { return filepath.Join(p.dir, name) }

func (p *Plane) run(program string, args ...string) error {
	path, err := tools.Find("kubernetes", program)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.path(program+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// Memory is cheaper than the cores that the tests need.
	cmd.Env = append(os.Environ(), "GOGC=300")
	started, err := process.Start(cmd)
	if err != nil {
		return err
	}
	p.running[program] = started
	return nil
}

func (p *Plane) startAPIServer(ctx context.Context) error {
	if err := p.run(apiServer, p.apiFlags...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := p.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
		if err == nil {
			return nil
		}
		for program, running := range p.running {
			select {
			case <-running.Done():
				return fmt.Errorf("%s ended: %w\n%s", program, running.Wait(), p.Log(program))
			default:
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for the API server: %w", err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// RestartAPIServer kills the API server, starts it again on its port, and waits until it is ready.
func (p *Plane) RestartAPIServer(ctx context.Context) error {
	p.running[apiServer].Kill()
	return p.startAPIServer(ctx)
}

// Log returns the end of the log of a program such as "kube-apiserver".
func (p *Plane) Log(program string) string {
	log, err := os.ReadFile(p.path(program + ".log"))
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-8<<10):])
}

// Kubectl returns a command that runs the real kubectl against this plane, with every right.
func (p *Plane) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.kubectl, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+p.Kubeconfig, "KUBECACHEDIR="+p.path("kubectl"), "KUBERC=off")
	return cmd
}

// Stop ends every program and removes the plane's files.
func (p *Plane) Stop() {
	for _, running := range p.running {
		running.Kill()
	}
	p.removeDir()
}
