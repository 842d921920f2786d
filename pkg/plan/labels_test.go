package plan_test

import (
	"maps"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// also changes every later reading of a site.
func (s *site) also(change func(model.Readings)) {
	before := s.readings
	s.readings = func() model.Readings {
		readings := before()
		change(readings)
		return readings
	}
}

// says has the server in a pod, or at a URL, tell who it is.
func (s *site) says(podOrURL string, identity model.Identity) {
	s.also(func(readings model.Readings) {
		uid := podOrURL
		if pod := s.Pod(podOrURL); pod != nil {
			uid = pod.UID
		}
		report := readings.Coordinators[uid]
		report.Identity = answer(s, podOrURL+" identity", identity)
		readings.Coordinators[uid] = report
	})
}

// lists changes the workers of a coordinator.
func (s *site) lists(cluster string, change func([]model.Node) []model.Node) {
	s.also(func(readings model.Readings) {
		uid := s.Pod(cluster + "-coordinator-0").UID
		report := readings.Coordinators[uid]
		report.Workers.Value = change(report.Workers.Value)
		readings.Coordinators[uid] = report
	})
}

// relabel changes a set's own labels, and leaves those of its template.
func (r *run) relabel(set, key, value string) {
	labels := maps.Clone(r.Set(set).Labels)
	labels[key] = value
	r.Set(set).Labels = labels
}

// listedTwice lets the time pass in which a list of workers may be stale.
func (s *site) listedTwice() {
	s.t.Helper()
	s.restarts("")
	s.pass(5 * time.Second)
}

func TestARoleIsReadInAnyCase(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.relabel("a-coordinator", model.LabelComponent, "Coordinator")
	s.waits(model.CodeBusy, "cluster a")
	s.told("a false")
}

func TestACoordinatorLabelledAsAWorkerHoldsItsCluster(t *testing.T) {
	for _, fleet := range []string{"a:o/NN b:N/N", "a:L/NN b:N/N", "a:x/NN b:N/N", "a:N/oo b:N/N"} {
		t.Run(fleet, func(t *testing.T) {
			s := drawSite(t, fleet)
			s.relabel("a-coordinator", model.LabelComponent, "master")
			s.says("a-coordinator-0", model.Identity{Coordinator: true})
			s.waits(model.CodeLabelsDisagree, "pod a-coordinator-0 says that it is a coordinator")
			s.evicts("a-coordinator-0", model.CodeLabelsDisagree)
			s.told("")
		})
	}
}

func TestAPodIsNotRestartedBeforeItHasBeenAskedWhatItIs(t *testing.T) {
	s := drawSite(t, "a:/oo b:N/N")
	s.waits(model.CodeTurn, "whether it is a worker")
	for _, pod := range []string{"a-worker-0", "a-worker-1"} {
		s.faults[pod+" identity"] = "connection refused"
		s.says(pod, model.Identity{})
	}
	s.restarts("a-worker-1")
}

func TestTwoClustersUnderOneNameAreHeld(t *testing.T) {
	t.Run("by their templates, without Trino", func(t *testing.T) {
		r := draw(t, "a:o/oo b:o/oo")
		for _, set := range r.Sets() {
			r.relabel(set.Name, model.LabelInstance, "app")
		}
		r.waits(model.CodeLabelsDisagree, "instances a and b")
		r.warns(model.CodeLabelsDisagree, model.LabelCluster)
		for _, set := range r.Sets() {
			r.relabel(set.Name, model.LabelCluster, set.Name[:1])
		}
		r.finish("a1, a0, aC, b1, b0, bC")
	})
	for _, fleet := range []string{"a:o/oo b:o/oo c:N/N", "a:N/o b:N/o c:N/N"} {
		t.Run("by their workers, in "+fleet, func(t *testing.T) {
			s := drawSite(t, fleet)
			for _, set := range []string{"b-coordinator", "b-worker"} {
				s.relabel(set, model.LabelCluster, "a")
			}
			s.waits(model.CodeLabelsDisagree, "no worker in common")
			s.evicts("b-worker-0", model.CodeLabelsDisagree)
			s.told("")
		})
	}
}

func TestWorkersLabelledIntoAnotherClusterAreHeld(t *testing.T) {
	for _, cluster := range []string{"b", "nobody"} {
		s := drawSite(t, "a:N/oo b:N/NN")
		s.relabel("a-worker", model.LabelCluster, cluster)
		s.says("a-worker-0", model.Identity{})
		s.says("a-worker-1", model.Identity{})
		s.listedTwice()
		s.waits(model.CodeLabelsDisagree, "is a worker of cluster a")
	}
}

func TestACoordinatorIsNotUpgradedAwayFromItsWorkers(t *testing.T) {
	for name, change := range map[string]func(*site){
		"none is in the group": func(s *site) { s.relabel("a-worker", model.LabelGroup, "") },
		"one is not": func(s *site) {
			s.lists("a", func(nodes []model.Node) []model.Node { return append(nodes, model.Node{Host: "spot-7", Active: true}) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := drawSite(t, "a:o/NN b:N/N")
			change(s)
			s.listedTwice()
			s.waits(model.CodeLabelsDisagree, "has workers that are not among")
			s.warns(model.CodeLabelsDisagree, "cluster a")
			s.told("")
			s.annotate("a-coordinator", model.AnnotationExpedite, s.Now.Add(time.Hour).Format(time.RFC3339))
			s.waits(model.CodeBusy, "")
		})
	}
}

func TestAWorkerThatHasJustGoneIsNoStranger(t *testing.T) {
	s, stale := drawSite(t, "a:o/N b:N/N"), []model.Node{{Host: "127.9.9.9", Active: true}}
	s.lists("a", func(nodes []model.Node) []model.Node { return append(nodes, stale...) })
	s.waits(model.CodeTurn, "list its workers again")
	stale = nil
	s.waits(model.CodeBusy, "")
}

func TestWorkersWithNamesOfTheirOwnAreOnlyCounted(t *testing.T) {
	s := drawSite(t, "a:N/oo b:N/N").apart()
	nodes := []model.Node{{Host: "x.example", Active: true}, {Host: "y.example"}}
	s.lists("a", func([]model.Node) []model.Node { return nodes })
	s.says("a-worker-0", model.Identity{})
	s.says("a-worker-1", model.Identity{})
	s.Pod("a-worker-0").Since = s.Now
	s.waits(model.CodeLastActive, "")
	nodes[1].Active = true
	s.finish("a1, a0")
}

func TestWorkersThatLeaveTheGroupInMidTurn(t *testing.T) {
	t.Run("before any restart, the cluster goes back", func(t *testing.T) {
		s := drawSite(t, "a:o/oo b:N/N")
		s.restarts("")
		s.relabel("a-worker", model.LabelGroup, "")
		s.listedTwice()
		s.restarts("")
		s.told("a false, a true")
	})
	t.Run("after the first, the coordinator stays", func(t *testing.T) {
		s := drawSite(t, "a:o/oo b:N/N")
		s.restarts("")
		s.quiet()
		s.restarts("a-worker-1")
		s.Put("a-worker-1", 'N')
		s.relabel("a-worker", model.LabelGroup, "")
		s.listedTwice()
		s.waits(model.CodeLabelsDisagree, "has workers that are not among")
	})
	t.Run("after the last, the probe must still pass", func(t *testing.T) {
		s := drawSite(t, "a:o/N b:N/N")
		s.restarts("")
		s.quiet()
		s.restarts("a-coordinator-0")
		s.relabel("a-worker", model.LabelGroup, "")
		s.Put("a-coordinator-0", 'N')
		s.faults["a probe"] = "no nodes"
		s.waits(model.CodeProbeFailed, "no nodes")
		s.told("a false")
	})
}

func TestABackendMustLeadToItsCoordinator(t *testing.T) {
	const url = "http://trino.other.svc:8080"
	noon := picture.Draw("").Now
	ours := model.Identity{Coordinator: true, NodeID: "one", Environment: "prod", Version: "480", Started: noon, Slack: time.Second}
	for evidence, change := range map[string]func(*model.Identity){
		"":                    func(theirs *model.Identity) { theirs.Started = noon.Add(time.Second) },
		"another node id":     func(theirs *model.Identity) { theirs.NodeID = "two" },
		"another environment": func(theirs *model.Identity) { theirs.Environment = "dev" },
		"another version":     func(theirs *model.Identity) { theirs.Version = "434" },
		"at another time":     func(theirs *model.Identity) { theirs.Started = noon.Add(-time.Minute) },
		"a worker answers":    func(theirs *model.Identity) { theirs.Coordinator = false },
	} {
		s, theirs := drawSite(t, "a:o/N b:N/N"), ours
		change(&theirs)
		s.backend("a").ProxyTo = url
		s.says("a-coordinator-0", ours)
		s.waits(model.CodeTurn, "leads to cluster a")
		if s.says(url, theirs); evidence == "" {
			s.waits(model.CodeBusy, "")
			continue
		}
		s.waits(model.CodeWrongBackend, evidence)
		s.warns(model.CodeWrongBackend, `backend "a"`)
		s.told("")
	}
}

func TestABackendThatDoesNotAnswerIsJudgedByItsAddress(t *testing.T) {
	for url, want := range map[string]model.Code{
		"https://trino.other.svc.cluster.local": model.CodeWrongBackend,
		"http://pod-0.trino.other.svc:8080":     model.CodeWrongBackend,
		"http://127.1.0.3:8080":                 model.CodeWrongBackend,
		"http://127.1.0.1:8080":                 model.CodeBusy,
		"http://trino.ns.svc:8080":              model.CodeBusy,
		"https://trino.example.com":             model.CodeBusy,
		"http://trino:8080":                     model.CodeBusy,
	} {
		t.Run(url, func(t *testing.T) {
			s := drawSite(t, "a:o/N b:N/N")
			s.backend("a").ProxyTo, s.faults[url+" identity"] = url, "timeout"
			s.says(url, model.Identity{})
			s.says("a-coordinator-0", model.Identity{Coordinator: true})
			s.waits(want, "")
		})
	}
}

func TestABackendThatTwoClustersClaimIsSwitchedForNeither(t *testing.T) {
	s := drawSite(t, "a:o/N b:o/N c:N/N")
	s.annotate("b-coordinator", model.AnnotationBackend, "a")
	s.waits(model.CodeDuplicateBackend, `both claim backend "a"`)
	s.told("")
	// Its address settles whose it is.
	s.also(func(readings model.Readings) {
		readings.Gateway.Value[0].ProxyTo = "http://" + s.Pod("b-coordinator-0").IP
	})
	s.waits(model.CodeBusy, "cluster b")
}

func TestABackendThatAnotherGroupClaimsIsNotSwitched(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N c:N/N")
	s.Config.Defaults.Trino.Gateway = &config.Gateway{Kind: config.TrinoLB, URL: "http://lb"}
	s.relabel("c-coordinator", model.LabelGroup, "other")
	s.relabel("c-coordinator", model.LabelInstance, "a")
	s.Remove("c-worker")
	s.waits(model.CodeDuplicateBackend, `both claim backend "a"`)
}

// admit has admission rewrite the image of every pod, and inject a sidecar before it.
func (r *run) admit(rewrite func(string) string) {
	for _, set := range r.Sets() {
		for _, pod := range r.Pods(set.Key) {
			if len(pod.Images) == 1 {
				pod.Shared = &model.Shared{Labels: pod.Labels, Images: []string{"mesh:1", rewrite(pod.Images[0])}}
			}
		}
	}
}

func TestAStalledImageIsComparedAsTemplatesHaveIt(t *testing.T) {
	for name, rewrite := range map[string]func(string) string{
		"a mirror": func(image string) string { return "mirror.example/" + image },
		"a digest": func(image string) string { return "other@sha256:" + image[len("trino:"):] },
	} {
		for image, want := range map[string]string{"trino:new": "b-worker-0", "trino:old": ""} {
			t.Run(name+" of "+image, func(t *testing.T) {
				r := draw(t, "a:/o b:/o c:/N")
				r.Pod("b-worker-0").Images = []string{image}
				r.Earlier("b-worker")["old"] = model.Template{Images: []string{image}}
				r.restarts("a-worker-0")
				r.Put("a-worker-0", 'P')
				r.admit(rewrite)
				r.restarts("")
				r.pass(r.Config.Defaults.ProgressDeadline)
				r.restarts(want)
			})
		}
	}
}

func TestABudgetOnAnInjectedLabelCountsAMissingPod(t *testing.T) {
	r := draw(t, "a:/oo_")
	r.annotate("a-worker", model.AnnotationMaxUnavailable, "3")
	r.Pod("a-worker-0").Labels["injected"] = "yes"
	r.Budget("mesh", "injected=yes", "max=1")
	r.waits(model.CodeBudget, "a-worker-2")
}
