package integration

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// statusFollows types the command with this subcommand that a text advises, as it stands.
func statusFollows(env *harness.Env, text, subcommand string) *statusRun {
	env.T.Helper()
	found := regexp.MustCompile("`trino-rollout (" + subcommand + " [^`]*)`").FindStringSubmatch(text)
	if found == nil {
		env.T.Fatalf("%s is not advised in:\n%s", subcommand, text)
	}
	binary, err := daemon.Binary()
	env.Must(err)
	return statusSpawn(env, exec.Command(binary, strings.Fields(found[1])...))
}

// statusUser is who Kubernetes takes the subcommands for.
func statusUser(env *harness.Env) string {
	env.T.Helper()
	user, err := env.Kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	env.Must(err)
	return user
}

func TestAnAbortedChangeIsNamedEverywhereAndSpreadsOnlyIfAsked(t *testing.T) {
	releaseEachKind(t, func(t *testing.T, s *releaseScene) {
		const value, change = "31g", fleet.OldImage + " -> " + fleet.NewImage + ", env HEAP, ConfigMap catalogs (hive.properties)"
		s.create(1, "a", "b", "c")
		urlFile, hears := receiveNotices(s.Env, fleet.Group)
		s.guard(site.Settings{Top: "notify: [{urlFile: " + urlFile + "}]"})
		held := s.Keep("b", s.good)
		oneStep := func(parts ...string) string {
			t.Helper()
			said := statusSays(s.Env, "status", parts...)
			if strings.Count(said, "Next:") != 1 || strings.Contains(said, "forget") || strings.Contains(said, value) {
				t.Fatalf("want one next step and no value in:\n%s", said)
			}
			return said
		}

		t.Log("an abort in mid-turn")
		goOn := s.Inject(s.pods("a", fleet.Coordinator)[0], kubelet.StuckTerminating)
		writeCatalogs(s.Env, releaseCatalog+value)
		s.sync(fleet.Image(fleet.NewImage), fleet.Variable("HEAP", value))
		s.WaitFor("a's coordinator to be deleted", func() bool { return len(s.Recorder.History().Deletions) == 2 })
		statusStart(s.Env, "plan").exits(0, change)
		statusStart(s.Env, "abort", "a").exits(0, change)
		if said := oneStep("going back", change); strings.Contains(said, "trino-rollout undo") {
			t.Errorf("an undo that is under way is advised:\n%s", said)
		}
		goOn()
		s.waitUndone("a", status.Verdict{}, held)
		oneStep("2 clusters held", change)
		hears("started", "bad-release", "undone")
		statusSays(s.Env, "history", "aborted by "+statusUser(s.Env), "a "+change, "undo of "+change, " undone ")

		t.Log("a revert of that cluster alone")
		writeCatalogs(s.Env, releaseCatalog)
		s.ChangeClusters(releaseFirst, "a")
		said := oneStep("To send the refused change to b, c all the same")
		statusStart(s.Env, "promote", "a").exits(1, "would send its change to b, c", "--spread")
		s.Throughout(held)

		statusFollows(s.Env, said, "promote").exits(0)
		s.WaitRunning("c", s.goodBut(fleet.OldImage, fleet.NewImage, "8g", value))
		if said := statusStart(s.Env, "wait").exits(0).output() + statusStart(s.Env, "status").exits(0).output(); strings.Contains(said, "abort") {
			t.Errorf("the abort still shows:\n%s", said)
		}
		statusSays(s.Env, "history", "promoted by "+statusUser(s.Env))
	})
}

func TestTheCrashingPodIsNamedThroughAPauseAndAnAbort(t *testing.T) {
	releaseEachKind(t, func(t *testing.T, s *releaseScene) {
		s.create(1, "a", "b")
		// The pod crashes for as long as the test takes, and the release is not refused for that.
		s.hooks, s.d = s.GuardDeployments(s.Config(site.Settings{Settle: 2 * time.Second, Group: "onBadRelease: hold"}))
		statusStart(s.Env, "wait").exits(0)
		s.sync(fleet.Image(fleet.BrokenImage))
		statusSays(s.Env, "status", "CrashLoopBackOff")
		crash := []string{"pod " + s.pods("a", fleet.Worker)[0], "CrashLoopBackOff, with image " + fleet.BrokenImage}
		statusSays(s.Env, "status", append(crash, "`kubectl logs --previous "+s.pods("a", fleet.Worker)[0]+" -n "+s.Namespace+"`")...)

		statusStart(s.Env, "pause", "a", "--reason", "looking into it").exits(0)
		statusSays(s.Env, "status", append(crash, "looking into it")...)
		statusStart(s.Env, "resume", "a").exits(0)
		statusStart(s.Env, "abort", "a").exits(0)
		said := statusSays(s.Env, "status", append(crash, "[bad-release]")...)

		s.Must(s.d.WriteConfig(s.config(site.Settings{Group: "onBadRelease: hold"})))
		statusFollows(s.Env, said, "undo").exits(0)
		s.waitUndone("a", status.Verdict{})
		statusFollows(s.Env, statusSays(s.Env, "status", "[undone]"), "promote").exits(0)
		if said := statusSays(s.Env, "status", "ROLLING"); strings.Contains(said, "abort") {
			t.Errorf("the abort still shows:\n%s", said)
		}
	})
}

func TestAFreezeAndAPauseHoldUntilTheirEnd(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 1))
	until := time.Now().AddDate(0, 0, 7).Format(time.DateOnly)
	d := env.StartDaemon(harness.Quick + "defaults: {freezes: [{from: 2020-01-01, until: " + until + ", reason: sale}]}")
	statusSays(env, "status", "frozen until")
	statusStart(env, "restart", "--all").exits(0, "a-worker", "b-worker")
	said := statusSays(env, "status", "during the freeze", "(sale)")
	env.WantStill()

	statusStart(env, "pause", "a", "--for", "0s").exits(2, "--for must be a second or more")
	statusStart(env, "pause", "a", "--for", "8s", "--reason", "month end").exits(0, "paused until")
	ends, err := time.Parse(time.RFC3339, env.Set("a-worker").Annotations[model.AnnotationPaused])
	env.Must(err)
	statusFollows(env, said, "expedite").exits(0)
	env.WaitRestarted("a-worker-0")
	if deleted := env.History().Deletions; len(deleted) != 1 || deleted[0].At.Before(ends) {
		t.Errorf("the pause ended at %s, and the deletions are %+v", ends, deleted)
	}

	env.Must(d.WriteConfig(harness.Quick))
	env.WaitRestarted("b-worker-0")
	statusSays(env, "history", "paused by "+statusUser(env), "(month end)", "expedited by", "a resumed - -")
}
