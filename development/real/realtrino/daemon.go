package realtrino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/realgateway"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// Daemon is the daemon's Helm release.
type Daemon struct {
	// Values are all that it was installed with.
	Values Values

	site *Site
}

// PlainConfig is the README's configuration, for a Plain site. With a gateway it ends inside defaults.trino.
func (s *Site) PlainConfig() string {
	kind := "Deployment"
	if s.opts.Clusters[0].StatefulSets {
		kind = "StatefulSet"
	}
	return fmt.Sprintf("adopt: [{selector: %s, group: %s, kinds: [%s]}]\n", trinoPods, fleet.Group, kind) + s.GatewayConfig()
}

// GatewayConfig is PlainConfig without the adoption.
func (s *Site) GatewayConfig() string {
	if s.Gateway == nil {
		return ""
	}
	return fmt.Sprintf("defaults:\n  trino:\n    gateway: {kind: trino-gateway, url: %q}\n", s.Gateway.URL())
}

// DaemonConfig has the logins of a site that is not Plain, a probe and short waits. It ends inside defaults.trino.
func (s *Site) DaemonConfig() string { return s.configWith("/etc/trino-rollout/secrets/" + siteSecret) }

// UncheckedConfig is DaemonConfig without its probe, so that every check is as by default.
func (s *Site) UncheckedConfig() string {
	return regexp.MustCompile(` *probe: .*\n`).ReplaceAllString(s.DaemonConfig(), "")
}

// LocalConfig is DaemonConfig for this process.
func (s *Site) LocalConfig() string { return s.configWith(s.dir) }

func (s *Site) configWith(secrets string) string {
	config := fmt.Sprintf(`settle: 3s
repairAfter: 10m
defaults:
  trino:
    idleFor: 3s
    probe: SELECT count(name) FROM tpch.tiny.nation
    gateway:
      kind: trino-gateway
      url: %s
      user: %s
      passwordFile: %s/gateway-password
`, s.Gateway.URL(), realgateway.User, secrets)
	if s.opts.Secure {
		config += fmt.Sprintf("      caFile: %[1]s/ca.pem\n    scheme: https\n    port: %[2]s\n    caFile: %[1]s/ca.pem\n    passwordFile: %[1]s/password\n", secrets, httpsPort)
	}
	return config
}

// InstallDaemon installs the daemon's chart with the checkout's image, and returns once it guards every cluster.
func (s *Site) InstallDaemon(ctx context.Context, config string) (*Daemon, error) {
	root, err := tools.Root()
	if err != nil {
		return nil, err
	}
	d := &Daemon{site: s, Values: Values("image: " + daemonImage + "\nconfig:\n  " + strings.ReplaceAll(strings.TrimSpace(config), "\n", "\n  ") + "\n")}
	if !s.opts.Plain {
		d.Values += "secrets: [" + siteSecret + "]\n"
		if err := s.share(ctx, map[string]string{"gateway-password": s.Gateway.Password()}); err != nil {
			return nil, err
		}
	}
	if err := s.loadDaemonImage(ctx); err != nil {
		return nil, err
	}
	s.onClose(d.removeWebhooks)
	if err := s.helmUpgrade(ctx, daemon.Name, filepath.Join(root, "charts", daemon.Name), []Values{d.Values}, "--wait"); err != nil {
		return d, err
	}
	return d, node.Until(ctx, func() error { return d.guards(ctx) })
}

func (d *Daemon) guards(ctx context.Context) error {
	for _, cluster := range d.site.opts.Clusters {
		if _, err := d.Cluster(ctx, cluster.Name); err != nil {
			return err
		}
	}
	// The API server learns of the webhooks' certificate a moment later.
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := d.site.node.Client.AppsV1().StatefulSets(d.site.opts.Namespace).Create(ctx, fleet.Set("no-such", fleet.Worker, 0), dryRun)
	return err
}

// removeWebhooks is for the end of a site, since they outlive its namespace.
func (d *Daemon) removeWebhooks() {
	api, name := d.site.node.Client.AdmissionregistrationV1(), daemon.Name+"-"+d.site.opts.Namespace
	_ = api.ValidatingWebhookConfigurations().Delete(context.Background(), name, metav1.DeleteOptions{})
	_ = api.MutatingWebhookConfigurations().Delete(context.Background(), name, metav1.DeleteOptions{})
	_ = api.MutatingWebhookConfigurations().Delete(context.Background(), "0-"+name, metav1.DeleteOptions{})
}

// Run runs a subcommand, as a user would. It returns the output, also where the exit code is an error.
func (d *Daemon) Run(ctx context.Context, args ...string) (string, error) {
	binary, err := daemonBinary()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, binary, append(args, "--kubeconfig="+d.site.node.Kubeconfig, "--namespace="+d.site.opts.Namespace)...)
	var complaints strings.Builder
	cmd.Env, cmd.Stderr = []string{"HOME=" + d.site.dir}, &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("trino-rollout %s: %w: %s", args[0], err, complaints.String())
	}
	return string(out), err
}

// Wait runs `trino-rollout wait`, until the rollout has ended either way.
func (d *Daemon) Wait(ctx context.Context) (string, error) {
	return d.Run(ctx, "wait", "--timeout=15m")
}

// Cluster returns what `trino-rollout status` says of one.
func (d *Daemon) Cluster(ctx context.Context, name string) (status.Cluster, error) {
	out, err := d.Run(ctx, "status", "--output=json")
	var all status.Status
	if unread := json.Unmarshal([]byte(out), &all); unread != nil {
		return status.Cluster{}, errors.Join(err, unread)
	}
	for _, group := range all.Groups {
		for _, cluster := range group.Clusters {
			if cluster.Name == name {
				return cluster, nil
			}
		}
	}
	return status.Cluster{}, errors.Join(err, fmt.Errorf("the status has no cluster %s", name))
}

// Replicas lists the daemon's pods.
func (d *Daemon) Replicas(ctx context.Context) ([]corev1.Pod, error) {
	return d.site.node.Pods(ctx, d.site.opts.Namespace, "app.kubernetes.io/name="+daemon.Name)
}

// Leader returns the replica that last held the lease.
func (d *Daemon) Leader(ctx context.Context) (*corev1.Pod, error) {
	lease, err := d.site.node.Client.CoordinationV1().Leases(d.site.opts.Namespace).Get(ctx, daemon.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := d.Replicas(ctx)
	for i, pod := range pods {
		if holder := lease.Spec.HolderIdentity; holder != nil && strings.HasPrefix(*holder, pod.Name) {
			return &pods[i], nil
		}
	}
	return nil, errors.Join(err, errors.New("no replica leads"))
}

// KillLeader kills its container, which the kubelet starts again.
func (d *Daemon) KillLeader(ctx context.Context) error {
	return node.Until(ctx, func() error {
		leader, err := d.Leader(ctx)
		if err != nil {
			return err
		}
		return d.site.node.Signal(ctx, leader, syscall.SIGKILL)
	})
}

// Log returns what the replicas have printed since they last started.
func (d *Daemon) Log(ctx context.Context) string {
	pods, err := d.Replicas(ctx)
	if err != nil {
		return err.Error()
	}
	var log string
	for i, pod := range pods {
		log += fmt.Sprintf("--- %s\n%s", pod.Name, d.site.node.PodLog(ctx, &pods[i]))
	}
	return log
}
