package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/daemon"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
)

const rerunWithRight = "Run doctor as somebody who has that right."

// install is the daemon as its Deployment describes it.
type install struct {
	daemon.Flags
	account   string
	podLabels map[string]string
}

// findInstall settles the config and the namespaces: those that were given, else the daemon's, else the defaults.
func (e *exam) findInstall(ctx context.Context, opts Options) {
	e.config, e.configGiven, e.configSource = opts.Config, opts.Config != nil, "the given config"
	found, err := e.api.AppsV1().Deployments(e.namespace).List(ctx, metav1.ListOptions{LabelSelector: labelName + "=" + model.Name})
	if err == nil && len(found.Items) > 0 {
		err = e.readInstall(ctx, &found.Items[0])
	}
	if err != nil {
		e.add(Skipped, "install", "Give the daemon's config with --config, and use the daemon's version of doctor.", "the installed daemon cannot be read: %v", err)
	}
	if e.config == nil {
		e.config, e.configSource = config.Default(), "the default config"
		e.configHidden = err != nil || e.published.Running && e.published.Daemon.Config != e.config.Hash
	}
	if e.configHidden {
		e.add(Skipped, "config", "Give it with --config.", "the daemon's config was not found, so the checks that need it were left out")
	}
	switch watching := e.published.Daemon.Watching; {
	case len(opts.Namespaces) > 0:
		e.namespaces = opts.Namespaces
	case e.published.Running && slices.Equal(watching, []string{"*"}):
		e.namespaces = []string{""}
	case e.published.Running && len(watching) > 0:
		e.namespaces = watching
	case e.install != nil && len(e.install.Namespaces) > 0:
		e.namespaces = e.install.Namespaces
	default:
		e.namespaces = []string{e.namespace}
	}
}

func (e *exam) readInstall(ctx context.Context, deployment *appsv1.Deployment) error {
	pod := deployment.Spec.Template.Spec
	flags, err := daemon.ParseFlags(pod.Containers[0].Args)
	if err != nil {
		return err
	}
	e.install = &install{Flags: flags, account: cmp.Or(pod.ServiceAccountName, "default"), podLabels: deployment.Spec.Template.Labels}
	if flags.ConfigFile == "" {
		return nil
	}
	name := configMapAt(pod, path.Dir(flags.ConfigFile))
	text, err := e.readConfigFile(ctx, name, flags.ConfigFile)
	if e.configGiven {
		// The chart lays the file out anew, so only its meaning can be compared.
		if installed, wrong := config.Parse(text); err == nil && wrong == nil && sameMeaning(*installed, *e.config) {
			e.config, e.configGiven = installed, false
		}
		return nil
	}
	if err != nil {
		return err
	}
	if e.config, err = config.Parse(text); err != nil {
		e.reason(model.Because(model.CodeConfigRejected, "the config in ConfigMap %s is rejected: %v", name, err))
	}
	e.configSource = "the config in ConfigMap " + name
	return err
}

func (e *exam) readConfigFile(ctx context.Context, configMap, file string) ([]byte, error) {
	if configMap == "" {
		return nil, fmt.Errorf("%s is not from a ConfigMap", file)
	}
	stored, err := e.api.CoreV1().ConfigMaps(e.namespace).Get(ctx, configMap, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return []byte(stored.Data[path.Base(file)]), nil
}

func sameMeaning(a, b config.Config) bool {
	a.Hash = b.Hash
	return reflect.DeepEqual(a, b)
}

func configMapAt(pod corev1.PodSpec, dir string) string {
	for _, mount := range pod.Containers[0].VolumeMounts {
		for _, volume := range pod.Volumes {
			if path.Clean(mount.MountPath) == dir && volume.Name == mount.Name && volume.ConfigMap != nil {
				return volume.ConfigMap.Name
			}
		}
	}
	return ""
}

// checkDaemon asks whether something runs that would roll these sets.
func (e *exam) checkDaemon() {
	const installFirst = "Install it before you change anything else, which restarts nothing; or name its namespace with -n."
	deployments := len(e.inUse(model.KindDeployment)) > 0
	switch {
	case e.install != nil && e.install.DryRun:
		e.add(Warn, "daemon", "Switch `dryRun` off once doctor finds nothing else.", "the daemon is a dry run, so it rolls and guards nothing")
	case e.install != nil && !e.published.Running:
		e.add(Fail, "daemon", "Read its Events and its log: `kubectl describe pod -l app.kubernetes.io/name=trino-rollout`.", "the daemon is installed in namespace %s, but no replica leads", e.namespace)
	case !e.published.Running && (deployments || len(e.strays) > 0):
		e.add(Fail, "daemon", installFirst, "no daemon runs in namespace %s, so any change to Trino's pods restarts every cluster at once", e.namespace)
	case !e.published.Running:
		e.add(Warn, "daemon", installFirst, "no daemon runs in namespace %s", e.namespace)
	}
	if err := observe.CheckAdoptions(e.config); err != nil {
		e.add(Fail, string(model.CodeBadAnnotation), "Correct the config.", "%v", err)
	}
	if e.install == nil {
		return
	}
	if deployments && !e.install.Deployments {
		e.add(Fail, "daemon", "Install it with `deployments` and `webhooks.enabled` on.", "the daemon does not watch Deployments, so Kubernetes restarts them unguarded")
	}
	watched := e.install.Namespaces
	if len(watched) == 0 {
		watched = []string{e.namespace}
	}
	for _, namespace := range e.inUse("") {
		if watched[0] != "" && !slices.Contains(watched, namespace) {
			e.add(Fail, "daemon", "Add it to the install's `namespaces`, unless another daemon watches it.", "the daemon does not watch namespace %s", namespace)
		}
	}
}
