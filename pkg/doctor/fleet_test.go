package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/daemon"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

const fitConfig = "defaults: {trino: {probe: SELECT * FROM t, gateway: {kind: trino-gateway, url: 'http://127.0.0.1:1'}}}\n"

// drawn is an examination of a drawn fleet, which has sent nothing anywhere.
func drawn(t *testing.T, fleet, file string, change func(*picture.Fleet)) *exam {
	t.Helper()
	f := picture.Draw(fleet)
	for _, set := range f.Sets() {
		set.Template.Grace = time.Hour
	}
	if change != nil {
		change(f)
	}
	cfg, err := config.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	e := &exam{namespace: "ns", namespaces: []string{"ns"}, config: cfg, configSource: "the given config"}
	e.observe(f, f.Clock)
	return e
}

// wantFindings takes the start of each finding, as "LEVEL CHECK: PROBLEM => FIX", with ... for any text.
func wantFindings(t *testing.T, e *exam, want ...string) {
	t.Helper()
	var got []string
	for _, f := range e.finish().Findings {
		got = append(got, fmt.Sprintf("%s %s: %s => %s", f.Level, f.Check, f.Problem, f.Fix))
	}
	matches := func(text, pattern string) bool {
		for i, part := range strings.Split(pattern, "...") {
			before, after, found := strings.Cut(text, part)
			if text = after; !found || i == 0 && before != "" {
				return false
			}
		}
		return true
	}
	if !slices.EqualFunc(got, want, matches) {
		t.Errorf("found:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func asStackable(f *picture.Fleet) {
	for _, set := range f.Sets() {
		delete(set.Labels, model.LabelGroup)
		set.OnDelete, set.Labels[managedBy] = false, stackableOwner
	}
}

func TestAFleet(t *testing.T) {
	const two, windows = "a:N/NN b:N/NN", "windows: [{start: '22:00', end: '04:00'}]"
	bLater := func(f *picture.Fleet) {
		f.Set("b-worker").Labels[model.LabelGroup], f.Set("b-coordinator").Labels[model.LabelGroup] = "later", "later"
	}
	annotated := func(key, value string) func(*picture.Fleet) {
		return func(f *picture.Fleet) { f.Set("b-worker").Annotations[key] = value }
	}
	for name, tc := range map[string]struct {
		fleet, config string
		change        func(*picture.Fleet)
		want          []string
	}{
		"that is fit":                  {two, fitConfig, nil, nil},
		"in mid-rollout":               {"a:o/oU b:o/oo", fitConfig, nil, nil},
		"that is not here":             {"", fitConfig, nil, []string{"fail no-sets: no StatefulSet or Deployment in namespace ns"}},
		"with no trino:":               {"a:N/N", "defaults: {trino: null}", nil, []string{"fail no-trino", "fail users-may-notice: cluster a is alone"}},
		"with no gateway":              {"a:N/N", "", nil, []string{"fail users-may-notice: ...no gateway is configured", "warn weak-probe"}},
		"that is alone, with windows":  {"a:N/N", "defaults: {" + windows + "}", nil, []string{"warn weak-probe"}},
		"with windows, and no trino:":  {"a:N/N", "defaults: {trino: null, " + windows + "}", nil, []string{"warn no-trino"}},
		"with windows for one cluster": {two, "defaults: {clusters: {a: {" + windows + "}}}", nil, []string{"fail users-may-notice: users of cluster b", "warn weak-probe"}},
		"that is not Trino": {"a:N/NN", "", func(f *picture.Fleet) {
			for _, set := range f.Sets() {
				set.Labels, set.Template.Images, set.Template.Hook = map[string]string{model.LabelGroup: "trino"}, []string{"cache"}, model.HookMissing
			}
		}, nil},
		"after a group that exists": {two, fitConfig + "groups: {later: {after: [trino]}}", bLater, nil},
		"in a cycle of groups":      {two, fitConfig + "groups: {later: {after: [trino]}, trino: {after: [later]}}", bLater, []string{"fail after-invalid: ...cycle", "fail after-invalid"}},
		"with RollingUpdate": {two, fitConfig, func(f *picture.Fleet) { f.Set("b-worker").OnDelete = false },
			[]string{"fail not-on-delete: b-worker...updateStrategy"}},
		"with a budget that never has room": {two, fitConfig, func(f *picture.Fleet) {
			f.Budget("keep", model.LabelInstance+"=b,"+model.LabelComponent+"=coordinator", "min=1")
		},
			[]string{"fail disruption-budget: PodDisruptionBudget keep has no room for pod b-coordinator-0...Loosen"}},
		"with two budgets on a pod": {"a:N/N b:N/", fitConfig, func(f *picture.Fleet) {
			f.Budget("one", model.LabelInstance+"=b", "max=1")
			f.Budget("two", model.LabelInstance+"=b", "max=1")
		}, []string{"fail several-budgets"}},
		"with no hook": {two, fitConfig, func(f *picture.Fleet) { f.Set("b-worker").Template.Hook = model.HookMissing }, []string{"fail no-prestop: b-worker"}},
		"with short grace periods": {two, fitConfig, func(f *picture.Fleet) {
			f.Set("a-worker").Template.Grace, f.Set("b-worker").Template.Grace, f.Set("b-coordinator").Template.Grace = 4*time.Minute, defaultGrace, 0
		}, []string{"fail short-grace: a worker of b-worker is killed 30s", "warn short-grace: a worker of a-worker"}},
		"on a Trino that cannot shut down": {two, fitConfig, func(f *picture.Fleet) {
			f.Set("a-worker").Template.Images = []string{"host:5000/trinodb/trino:475-arm64"}
		},
			[]string{"fail trino-version: a-worker runs Trino 475"}},
		"whose coordinator has no role": {two, fitConfig, func(f *picture.Fleet) { delete(f.Set("b-coordinator").Labels, model.LabelComponent) },
			[]string{"fail no-coordinator: the labels give cluster b"}},
		"with a broken pod":       {"a:N/NN b:N/XN", fitConfig, nil, []string{"fail pod-down: ...b-worker-0"}},
		"with a wrong annotation": {two, fitConfig, annotated(model.AnnotationMaxUnavailable, "many"), []string{"fail bad-annotation"}},
		"with an unknown after":   {two, fitConfig, annotated(model.AnnotationAfter, "nobody"), []string{"fail after-unknown"}},
		"that is paused":          {two, fitConfig, annotated(model.AnnotationPaused, "true"), []string{"warn paused: b-worker is paused...resume"}},
		"in stages":               {two, fitConfig + "groups: {trino: {stages: [{clusters: [a]}, {clusters: [b], approve: manual}]}}", nil, nil},
		"after no such group":     {two, fitConfig + "groups: {trino: {after: [staging]}}", nil, []string{"fail after-unknown: group trino comes after group staging"}},
		"of Stackable's, whose other faults show at once": {"a:N/N", fitConfig, func(f *picture.Fleet) {
			asStackable(f)
			f.Set("a-worker").Template.Grace = time.Minute
		}, []string{"fail no-group: StatefulSet a-coordinator...adopt: [{selector: " + managedBy, "fail no-group: StatefulSet a-worker", "warn short-grace...gracefulShutdownTimeout"}},
		"that is about to be adopted": {two, fitConfig + "adopt: [{selector: " + managedBy + ", group: g}]", asStackable, nil},
	} {
		t.Run(name, func(t *testing.T) {
			e := drawn(t, tc.fleet, tc.config, tc.change)
			e.checkFleet()
			wantFindings(t, e, tc.want...)
		})
	}
}

func TestTheDaemon(t *testing.T) {
	for name, tc := range map[string]struct {
		install *install
		running bool
		config  string
		want    []string
	}{
		"runs":                   {&install{}, true, "", nil},
		"is not installed":       {nil, false, "", []string{"warn daemon: no daemon runs"}},
		"is down":                {&install{}, false, "", []string{"fail daemon: the daemon is installed in namespace ns, but no replica leads"}},
		"is a dry run":           {&install{Flags: daemon.Flags{DryRun: true}}, false, "", []string{"warn daemon: the daemon is a dry run"}},
		"looks elsewhere":        {&install{Flags: daemon.Flags{Namespaces: []string{"other"}}}, true, "", []string{"fail daemon: the daemon does not watch namespace ns"}},
		"has a wrong annotation": {&install{}, true, "adopt: [{selector: a=b, group: g, annotations: {rollout-max-unavailable: many}}]", []string{"fail bad-annotation: adopt[0]"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := drawn(t, "a:N/N", tc.config, nil)
			e.install, e.published.Running = tc.install, tc.running
			e.checkDaemon()
			wantFindings(t, e, tc.want...)
		})
	}
}

func TestTheFixesComeInAnOrderThatIsSafe(t *testing.T) {
	e := drawn(t, "a:N/N", "defaults: {trino: null}", func(f *picture.Fleet) {
		asStackable(f)
		f.Set("a-worker").Template.Hook = model.HookMissing
	})
	e.add(Skipped, "rights", "", "not looked up")
	e.checkFleet()
	e.checkDaemon()
	wantFindings(t, e, "fail daemon: no daemon runs", "fail no-trino", "fail no-group", "fail no-group", "fail users-may-notice",
		"fail no-prestop...This restarts pods", "skipped rights")
}

func TestAGivenConfigThatIsAfterAnotherGroupIsNoFault(t *testing.T) {
	e := drawn(t, "a:N/N b:N/N", "defaults: {trino: {port: 1}}\ngroups: {later: {after: [trino]}}", func(f *picture.Fleet) {
		f.Set("b-worker").Labels[model.LabelGroup], f.Set("b-coordinator").Labels[model.LabelGroup] = "later", "later"
	})
	// Ended at once, it plans and asks nobody.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	e.judgeAnswers(e.consult(ctx, "later"))
	wantFindings(t, e, "fail users-may-notice")
}

func TestARunningDaemonAnswersForTrino(t *testing.T) {
	e := drawn(t, "a:N/N", fitConfig, nil)
	says := func(code model.Code) status.Reason { return status.Reason{Reason: model.Because(code, "%s", code)} }
	e.published = status.Status{Running: true, Groups: []status.Group{{
		Reason: says(model.CodeRestarting), Warnings: []status.Reason{says(model.CodeWrongBackend), says(model.CodeBackendInactive)},
		Clusters: []status.Cluster{{Reason: says(model.CodeQueued)}, {Reason: says(model.CodeStalled)}, {Reason: says(model.CodeWindow)}},
	}}}
	e.checkServers(t.Context())
	wantFindings(t, e, "fail stalled", "fail wrong-backend", "warn backend-inactive")
}

func TestTheReportGivesEachFixOnce(t *testing.T) {
	e := drawn(t, "a:N/N", "", nil)
	e.add(Warn, "weak", "Try harder.", "a server said \x1b[2J")
	e.add(Fail, "hook", "Add one.", "a has none")
	e.add(Fail, "hook", "Add one.", "b has none")
	var out strings.Builder
	e.finish().Print(&out, false)
	const want = `Examined 1 cluster and 2 sets in namespace ns, under the given config.
Make the changes in this order.

FAIL  hook
  - a has none
  - b has none
  Fix: Add one.

WARN  weak
  - a server said  [2J
  Fix: Try harder.

2 problems would fail a query or block a rollout; 1 warning.
`
	if out.String() != want {
		t.Errorf("it printed:\n%s", &out)
	}
}
