package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// mixinImpatient keeps the mixin's expressions, and takes out its waiting.
const mixinImpatient = `{ _config+:: { trinoRollout+: {
  badReleaseFor: '0s', clusterFailingFor: '0s', stalledFor: '0s', outOfGatewayFor: '0s', drainBlockedFor: '0s', drainBlockedSeconds: 1, configRejectedFor: '0s', daemonDownFor: '0s',
  backendLeftOffFor: '0s', ledgerUnreadableFor: '0s', siteUnknownFor: '0s', passesFailingFor: '0s', passesFailingSeconds: 8, certificateFor: '0s', certificateSeconds: 100 * 365 * 86400,
} } }`

func mixinRender(env *harness.Env, overrides, field string) string {
	env.T.Helper()
	text, err := manifests.Jsonnet("", fmt.Sprintf("((import 'mixin/mixin.libsonnet') + %s).%s", overrides, field))
	env.Must(err)
	return text
}

// mixinPrometheus is a real Prometheus that scrapes a daemon.
type mixinPrometheus struct {
	env     *harness.Env
	address string
}

func mixinStart(env *harness.Env, target string) mixinPrometheus {
	env.T.Helper()
	binary, err := tools.Find("prometheus", "prometheus")
	env.Must(err)
	address, err := process.FreeAddress()
	env.Must(err)
	dir := env.T.TempDir()
	for name, text := range map[string]string{
		// It does not start on rules that it cannot parse, so the shipped ones are loaded too.
		"shipped.json":   mixinRender(env, "{}", "prometheusAlerts"),
		"impatient.json": mixinRender(env, mixinImpatient, "prometheusAlerts"),
		"prometheus.yml": fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [shipped.json, impatient.json],
  scrape_configs: [{job_name: trino-rollout, static_configs: [{targets: [%q]}]}]}`, target),
	} {
		env.Must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	cmd := exec.Command(binary, "--web.listen-address="+address)
	cmd.Dir = dir
	statusSpawn(env, cmd).waitsFor("Server is ready to receive web requests")
	return mixinPrometheus{env: env, address: address}
}

func mixinGet[T any](p mixinPrometheus, path string) T {
	p.env.T.Helper()
	response, err := http.Get("http://" + p.address + "/api/v1/" + path)
	p.env.Must(err)
	defer response.Body.Close()
	var answer struct {
		Data  T
		Error string
	}
	if p.env.Must(json.NewDecoder(response.Body).Decode(&answer)); answer.Error != "" {
		p.env.T.Fatalf("%s: %s", path, answer.Error)
	}
	return answer.Data
}

// firing waits until just these alerts fire, and returns their descriptions.
func (p mixinPrometheus) firing(want ...string) (descriptions string) {
	p.env.T.Helper()
	type alert struct {
		State               string
		Labels, Annotations map[string]string
	}
	p.env.Eventually(func() error {
		var names []string
		descriptions = ""
		for _, a := range mixinGet[struct{ Alerts []alert }](p, "alerts").Alerts {
			if a.State == "firing" {
				names = append(names, strings.TrimPrefix(a.Labels["alertname"], "TrinoRollout"))
				descriptions += a.Annotations["description"] + "\n"
			}
		}
		if slices.Sort(names); !slices.Equal(slices.Compact(names), want) {
			return fmt.Errorf("%q fire, want %q", names, want)
		}
		return nil
	})
	return descriptions
}

func TestMixinAlertsFireAndClearAndItsQueriesFindSeries(t *testing.T) {
	s := turnSite(t)
	const group = "progressDeadline: 12s, onBadRelease: hold"
	config := s.Config(site.Settings{Group: group})
	d := s.InstallWebhooks(config).StartDaemon("-reconcile.interval=500ms")
	p := mixinStart(s.Env, d.Address)
	const expiring = "CertificateExpiring"

	s.Change("a-coordinator", site.ProbeError("no catalog"))
	s.Must(d.WriteConfig("setle: 1s"))
	s.Must(statusHas(p.firing("BadRelease", expiring, "ClusterOutOfGateway", "ClusterStalled", "ConfigRejected"), "Cluster "+s.Namespace+"/a of group trino has made no progress"))
	// b is the last cluster in the gateway.
	s.WaitRefused("b-coordinator-0")
	p.firing("BadRelease", expiring, "ClusterOutOfGateway", "ClusterStalled", "ConfigRejected", "DrainBlocked")
	statusSays(s.Env, "status", "the eviction of pod "+s.Namespace+"/b-coordinator-0 has been refused", "did you mean settle?")

	dashboard := mixinRender(s.Env, "{}", "grafanaDashboards['trino-rollout.json']")
	var board struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if s.Must(json.Unmarshal([]byte(dashboard), &board)); len(board.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			expr := strings.ReplaceAll(target.Expr, "$group", fleet.Group)
			// A rate shows only from its counter's second scrape on.
			s.Eventually(func() error {
				found := mixinGet[struct{ Result []json.RawMessage }](p, "query?query="+url.QueryEscape(expr)).Result
				// Those that hide zeros have nothing to show just now.
				if len(found) == 0 && !strings.HasSuffix(expr, "> 0") {
					return fmt.Errorf("%s finds nothing", expr)
				}
				return nil
			})
		}
	}
	s.Must(d.WriteConfig(s.Config(site.Settings{Group: group, Top: "sites: {west: {kubeconfigFile: lost}}"})))
	s.Must(statusHas(p.firing("BadRelease", expiring, "ClusterOutOfGateway", "ClusterStalled", "DrainBlocked", "SiteUnknown"), "Site west does not answer"))
	exported := mixinGet[[]string](p, "label/__name__/values")
	for _, name := range regexp.MustCompile(`trino_rollout_\w+`).FindAllString(dashboard+mixinRender(s.Env, "{}", "prometheusAlerts"), -1) {
		if !slices.Contains(exported, name) {
			t.Errorf("the mixin names %s, which the daemon does not export", name)
		}
	}

	s.Must(d.WriteConfig(config))
	s.Change("a-coordinator", site.ProbeError(""))
	p.firing(expiring)
	s.Gateway.SetActive("b", false)
	s.Must(d.WriteConfig(config + "\n# A reload reads the gateway at once.\n"))
	p.firing("BackendLeftOff", expiring)
	statusSays(s.Env, "wait", "up to date, but", `backend "b" of cluster b is inactive`)
	s.Gateway.SetActive("b", true)

	_, err := s.Kubectl("patch", "configmap", "trino-rollout-ledger-trino", "-p", `{"data": {"ledger.json": "damaged"}}`)
	s.Must(err)
	statusSays(s.Env, "status", "[ledger-unreadable]")
	wait := statusStart(s.Env, "wait")
	p.firing(expiring, "LedgerUnreadable", "PassesFailing")
	wait.exits(1, "the ledger of group trino cannot be read", "Next: ")
	d.Kill()
	p.firing("DaemonDown")
}
