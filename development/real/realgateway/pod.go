package realgateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/real/jvm"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

const (
	podName   = "trino-gateway"
	podPort   = 8080
	imageName = "localhost/trino-gateway:" + Version
	configDir = "/etc/trino-gateway"
)

// Prepare fetches and builds all that Start and StartPod need.
func Prepare(ctx context.Context) error {
	_, err := image(ctx)
	_, missing := tools.Find("postgresql", "postgres")
	return errors.Join(err, missing)
}

func image(ctx context.Context) (node.Image, error) {
	home, jars, err := fetch(ctx)
	if err != nil {
		return node.Image{}, err
	}
	layers, err := jvm.Layers(home)
	if err != nil {
		return node.Image{}, err
	}
	server, err := node.CachedLayer("gateway", jars, func(root string) error { return node.Copy(root+"/opt/gateway", jars...) })
	return node.Image{Names: []string{imageName}, Layers: append(layers, server), Config: oci.ImageConfig{
		Cmd:        slices.Concat([]string{jvm.Java, "-cp", "/opt/gateway/*", "-XX:-UseContainerSupport"}, jvm.Frugal, launchArgs),
		WorkingDir: configDir, User: "1000:1000",
	}}, err
}

// StartPod is Start for a pod behind a Service, in a new namespace of the real node. PostgreSQL runs beside the node.
func StartPod(ctx context.Context, n *node.Node, namespace string, opts Options) (*Gateway, error) {
	address := net.JoinHostPort(podName+"."+namespace+".svc.cluster.local", fmt.Sprint(podPort))
	return start(ctx, opts, &pod{node: n, namespace: namespace}, address, node.Address)
}

// pod is a server on the real node.
type pod struct {
	node      *node.Node
	namespace string
}

func (p *pod) start(ctx context.Context, files map[string]string, answers func() error) error {
	built, err := image(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(p.node.Load(ctx, built), p.node.CreateNamespace(ctx, p.namespace)); err != nil {
		return err
	}
	core, create := p.node.Client.CoreV1(), metav1.CreateOptions{}
	meta := metav1.ObjectMeta{Name: podName, Labels: map[string]string{"app.kubernetes.io/name": podName}}
	_, secretErr := core.Secrets(p.namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: files}, create)
	_, serviceErr := core.Services(p.namespace).Create(ctx, &corev1.Service{
		ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: meta.Labels, Ports: []corev1.ServicePort{{Port: podPort}}},
	}, create)
	_, podErr := core.Pods(p.namespace).Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: podName}}}},
		Containers: []corev1.Container{{
			Name: podName, Image: imageName, VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: configDir}},
			ReadinessProbe: &corev1.Probe{
				ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(podPort)}},
				PeriodSeconds: 2, TimeoutSeconds: 30,
			},
		}},
	}}, create)
	if err := errors.Join(secretErr, serviceErr, podErr); err != nil {
		return err
	}
	return node.Until(ctx, answers)
}

// Restart kills the container of a gateway from StartPod, and returns once the API answers again.
func (g *Gateway) Restart(ctx context.Context) error {
	p := g.server.(*pod)
	running, err := p.node.Client.CoreV1().Pods(p.namespace).Get(ctx, podName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := p.node.Signal(ctx, running, syscall.SIGKILL); err != nil {
		return err
	}
	return node.Until(ctx, func() error { return g.answers(ctx) })
}

func (p *pod) log() string {
	return p.node.PodLog(context.Background(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: podName}})
}

func (p *pod) stop() { _ = p.node.DeleteNamespace(context.Background(), p.namespace) }
