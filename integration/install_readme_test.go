//go:build slow

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/daemonpod"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
)

// reader follows "Use it" in the README, with clusters a and b. It adds only the stand-ins' addresses and login.
type reader struct {
	*site.Site
	pods *daemonpod.Runtime
}

func newReader(t *testing.T) reader {
	t.Parallel()
	env := harness.New(t)
	pods := &daemonpod.Runtime{Plane: env.Plane, Launch: daemonpod.Checkout, Dir: t.TempDir()}
	r := reader{site.New(env, site.Options{Others: pods}), pods}
	for _, cluster := range []string{"a", "b"} {
		r.AddBackend(cluster, gateway.Backend{Name: cluster})
	}
	return r
}

// values makes a values file of what the pattern's group finds in the README.
func (r reader) values(prefix, pattern string) string {
	readme, err := os.ReadFile("../README.md")
	r.Must(err)
	return r.file(prefix + string(regexp.MustCompile(pattern).FindSubmatch(readme)[1]))
}

func (r reader) file(text string) string {
	path := filepath.Join(r.T.TempDir(), "values.yaml")
	r.Must(os.WriteFile(path, []byte(text), 0o600))
	return "--values=" + path
}

func (r reader) install(more ...string) {
	r.Helm(append([]string{
		"upgrade", "--install", daemon.Name, "../charts/trino-rollout", "--set=image=trino-rollout",
		r.values("", "(?s)# values.yaml\n(.*?)```"), r.file("config: {defaults: {trino: " + r.TrinoConfig(site.Settings{}) + "}}"),
	}, more...)...)
	_, err := r.Kubectl("rollout", "status", "deployment/"+daemon.Name, "--timeout="+r.Timeout.String())
	r.Must(err)
	r.Params.Deployments = true
	service, err := daemon.ExposeWebhooks(r.Ctx, r.Client, r.Params)
	r.Must(err)
	r.T.Cleanup(service.Close)
	for _, pod := range r.pods.Pods() {
		service.Route(pod.Ports["webhook"])
	}
}

func (r reader) rolls(change func(), why string) {
	r.Eventually(func() error { return statusStart(r.Env, "doctor").Wait() })
	r.T.Log(statusStart(r.Env, "doctor").exits(0).output())
	switches := len(r.Gateway.Switches())
	r.ResetHistory()
	change()
	r.T.Log(statusStart(r.Env, "wait").exits(0, "done").output())
	r.WantEachRestartedOnce(6)
	r.WantMostDown(1)
	if got := len(r.Gateway.Switches()) - switches; got != 4 {
		r.T.Errorf("the gateway was switched %d times, want each cluster out and back", got)
	}
	for _, cluster := range []string{"a", "b"} {
		finished := regexp.MustCompile(" " + cluster + " +" + why + " .* good ")
		r.WaitFor("the history of "+cluster, func() bool { return finished.MatchString(statusStart(r.Env, "history").exits(0).output()) })
	}
	r.T.Log(statusStart(r.Env, "history").exits(0).output())
}

func TestSlowTheREADMELeadsAUserOfTheOfficialChart(t *testing.T) {
	r := newReader(t)
	upgrade := func(args ...string) {
		for _, name := range []string{"a", "b"} {
			r.Helm(append([]string{"upgrade", "--install", name, chart.Path, "--set=image.repository=trino"}, args...)...)
		}
	}
	upgrade("--set=image.tag=old")
	r.WaitRolledOut()
	t.Log(statusStart(r.Env, "doctor").exits(1, "is in no group").output())
	r.ResetHistory()
	r.install()
	statusSays(r.Env, "status", "up to date and in service: 2 clusters")
	r.WantOrder()
	graceful := r.file("worker: {gracefulShutdown: {enabled: true}, terminationGracePeriodSeconds: 3600}")
	upgrade("--set=image.tag=old", graceful)
	statusStart(r.Env, "wait").exits(0, "done")
	r.rolls(func() { upgrade("--set=image.tag=new", graceful) }, "trino:old -> trino:new")
}

func TestSlowTheREADMELeadsAUserOfStackable(t *testing.T) {
	r := newReader(t)
	owner := stackableOwner{env: r.Env, clusters: []string{"a", "b"}}
	owner.create()
	t.Log(statusStart(r.Env, "doctor").exits(1, "is in no group").output())
	r.install(r.values("config:\n  ", "`(adopt: [^`]*stackable[^`]*)`"))
	stackableWaitAdopted(r.Env, owner.clusters...)
	r.rolls(func() { owner.changeCatalog(2) }, "annotation configmap.restarter.stackable.tech/catalog")
}
