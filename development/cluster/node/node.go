// Package node runs a real Kubernetes node beside a control plane: a kubelet, containerd, kube-proxy and CoreDNS, in
// private namespaces with no route out. Its root is an unprivileged user of the host, so it can change nothing there,
// and it ends with the program that called Enter, however that ends.
package node

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/template"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

const (
	// Address is where pods reach the node. Like those of pods and Services, it exists only in the node's namespaces.
	Address = "10.200.0.1"
	// Name is the Node's.
	Name = "node"

	podRange     = "10.244.0.0/20"
	serviceRange = "10.96.0.0/24"
	sandboxImage = "localhost/sandbox:1"
	configDir    = home + "/config"
	startTimeout = 3 * time.Minute
)

var network = controlplane.Network{Address: Address, Services: netip.MustParsePrefix(serviceRange)}

//go:embed config
var configFiles embed.FS

// Node is the running node, with its control plane.
type Node struct {
	*controlplane.Plane
}

// Start returns once the node is Ready. Call it once, after Enter. The node runs until the program ends.
func Start(ctx context.Context, opts controlplane.Options) (*Node, error) {
	if !inside() {
		return nil, errors.New("call node.Enter before node.Start")
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	opts.RealNode = &network
	plane, err := controlplane.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	n := &Node{plane}
	if err := n.start(ctx); err != nil {
		return nil, fmt.Errorf("start the node: %w", err)
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	if err := n.writeConfig(); err != nil {
		return err
	}
	answers := func() bool { return ctr(ctx, "--connect-timeout=200ms", "version").Run() == nil }
	if err := run(ctx, answers, exec.Command(debianDir+"/usr/bin/containerd", "--config=containerd.toml")); err != nil {
		return err
	}
	base, err := Base()
	if err != nil {
		return err
	}
	if err := n.Load(ctx, Image{Names: []string{sandboxImage}, Layers: []Layer{base}, Config: oci.ImageConfig{Cmd: []string{"/bin/sleep", "infinity"}}}); err != nil {
		return err
	}
	kubelet := exec.Command(kubernetesDir+"/kubelet", "--config=kubelet.yaml", "--kubeconfig=kubeconfig", "--node-ip="+Address, "--hostname-override="+Name)
	if err := run(ctx, func() bool { return n.ready(ctx) }, kubelet); err != nil {
		return err
	}
	libraries, err := filepath.Glob(debianDir + "/usr/lib/*-linux-gnu")
	if err != nil {
		return err
	}
	proxy := exec.Command(kubernetesDir+"/kube-proxy", "--config=kube-proxy.yaml")
	proxy.Env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")} // For nft.
	if err := run(ctx, func() bool { return accepts(ctx, net.JoinHostPort(network.APIService(), "443")) }, proxy); err != nil {
		return err
	}
	return run(ctx, func() bool { return accepts(ctx, "kubernetes.default.svc.cluster.local:443") }, exec.Command(condaDir+"/bin/coredns", "-conf=Corefile"))
}

func (n *Node) writeConfig() error {
	templates, err := template.ParseFS(configFiles, "config/*")
	if err != nil {
		return err
	}
	if err := os.Mkdir(configDir, 0o755); err != nil {
		return err
	}
	values := struct{ Name, Address, Pods, Services, Sandbox, Conda, Config string }{Name, Address, podRange, serviceRange, sandboxImage, condaDir, configDir}
	for _, t := range templates.Templates() {
		var text strings.Builder
		if err := errors.Join(t.Execute(&text, values), os.WriteFile(filepath.Join(configDir, t.Name()), []byte(text.String()), 0o644)); err != nil {
			return err
		}
	}
	// On the host, only the caller can enter the directory above these.
	kubeconfig := filepath.Join(configDir, "kubeconfig")
	return errors.Join(controlplane.WriteKubeconfig(kubeconfig, n.Config, "default"), os.Chmod(kubeconfig, 0o644))
}

// run starts a program as the node's root, and waits until it works.
func run(ctx context.Context, works func() bool, cmd *exec.Cmd) error {
	cmd.Dir = configDir
	cmd.Env = append(cmd.Env, "PATH="+strings.Join([]string{debianDir + "/usr/bin", debianDir + "/usr/sbin", "/usr/bin", "/bin"}, ":"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{}}
	logFile := filepath.Join(home, filepath.Base(cmd.Path)+".log")
	started, err := process.StartLogged(cmd, logFile)
	if err != nil {
		return err
	}
	if err := started.WaitUntil(ctx, works); err != nil {
		log, _ := os.ReadFile(logFile)
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, log[max(0, len(log)-4<<10):])
	}
	return nil
}

func (n *Node) ready(ctx context.Context) bool {
	node, err := n.Client.CoreV1().Nodes().Get(ctx, Name, metav1.GetOptions{})
	return err == nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func accepts(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}
