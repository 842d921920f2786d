// Package daemonpod runs the daemon's own pods for the stand-in kubelet, from their specs: arguments, environment,
// ConfigMaps, ServiceAccount and probe. They share the machine's network, so each is told to listen on its own address.
package daemonpod

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// Spec is a pod that is about to start.
type Spec struct {
	*corev1.Pod
	Args, Env []string
	// Mounts maps each path in the container to a directory of the machine. Dir is an empty one, for the Launcher.
	Mounts map[string]string
	Dir    string
	// API has the credentials of the pod's ServiceAccount.
	API *rest.Config
}

// A Launcher makes a pod's command.
type Launcher func(Spec) (*exec.Cmd, error)

// Runtime is a kubelet.Runtime. Other pods than the daemon's stay empty stand-ins.
type Runtime struct {
	Plane  *controlplane.Plane
	Launch Launcher
	// Dir gets a directory for each pod.
	Dir string

	mu   sync.Mutex
	pods map[string]*Pod
}

// Pod is one that has been started.
type Pod struct {
	*process.Process
	// Ports maps the names of its ports to addresses.
	Ports          map[string]string
	probe, logFile string
}

// Start implements kubelet.Runtime.
func (r *Runtime) Start(ctx context.Context, pod *corev1.Pod) (kubelet.Container, error) {
	container := pod.Spec.Containers[0]
	if container.Name != daemon.Name {
		return nil, nil
	}
	dir := filepath.Join(r.Dir, pod.Name)
	spec := Spec{Pod: pod, Args: container.Args, Dir: filepath.Join(dir, "own")}
	started := &Pod{Ports: map[string]string{}, logFile: filepath.Join(dir, "log")}
	for _, port := range container.Ports {
		started.Ports[port.Name] = net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port.ContainerPort)))
		spec.Args = append(spec.Args, map[string]string{"http": "-server", "webhook": "-webhook"}[port.Name]+".listen-address="+started.Ports[port.Name])
	}
	probe := container.ReadinessProbe.HTTPGet
	started.probe = "http://" + started.Ports[probe.Port.StrVal] + probe.Path
	for _, variable := range container.Env {
		spec.Env = append(spec.Env, variable.Name+"="+variable.Value)
	}
	err := os.MkdirAll(spec.Dir, 0o755)
	if err != nil {
		return nil, err
	}
	if spec.Mounts, err = r.mount(ctx, pod, dir); err != nil {
		return nil, err
	}
	if spec.API, err = r.Plane.ServiceAccount(ctx, pod.Namespace, pod.Spec.ServiceAccountName); err != nil {
		return nil, err
	}
	cmd, err := r.Launch(spec)
	if err != nil {
		return nil, err
	}
	if started.Process, err = process.StartLogged(cmd, started.logFile); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pods == nil {
		r.pods = map[string]*Pod{}
	}
	r.pods[pod.Name] = started
	return started, nil
}

func (r *Runtime) mount(ctx context.Context, pod *corev1.Pod, dir string) (map[string]string, error) {
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap == nil {
			return nil, fmt.Errorf("the volume %s is no ConfigMap", volume.Name)
		}
		source, err := r.Plane.Client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if err := tools.WriteFiles(filepath.Join(dir, volume.Name), source.Data); err != nil {
			return nil, err
		}
	}
	mounts := map[string]string{}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		mounts[mount.MountPath] = filepath.Join(dir, mount.Name)
	}
	return mounts, nil
}

// Pods returns all that have been started, ended or not.
func (r *Runtime) Pods() []*Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	var pods []*Pod
	for _, pod := range r.pods {
		pods = append(pods, pod)
	}
	return pods
}

// Ready implements kubelet.Container.
func (p *Pod) Ready(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.probe, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// Stop implements kubelet.Container.
func (p *Pod) Stop(ctx context.Context) {
	_ = p.Signal(syscall.SIGTERM) // It may have ended.
	select {
	case <-p.Done():
	case <-ctx.Done():
		p.Kill()
	}
}

// Log returns what it has printed.
func (p *Pod) Log() string {
	log, _ := os.ReadFile(p.logFile) // An empty log says as much as the error.
	return string(log)
}
