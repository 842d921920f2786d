// Package turn decides a cluster's way out of the gateway, through its restart and back.
package turn

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// How often a reading is refreshed.
const (
	once = 0
	// closely is for what a step waits on.
	closely = time.Second
	// loosely is for the clusters that wait or stand in. Listing workers is a query, and shows in their history.
	loosely = 10 * time.Second
	// retry is for a check that failed, so that its warning ends once it is mended.
	retry = 10 * time.Second
)

// Planner answers one plan's questions about Trino and the gateway, and collects what that takes.
type Planner struct {
	snap     *model.Snapshot
	timers   timer.Set
	asked    map[subject]int
	rosters  map[*model.Cluster]*roster
	shadows  map[string]*model.Cluster
	backends map[string]model.Backend
	// listed has those that a cluster may count on.
	listed []model.Backend
	owners map[string]*model.Cluster
	// timeless means that no plan came before, and that the readings were asked for just now.
	timeless bool
	// off is what Reclaim has left to be seen back, and unsettled why it could not tell.
	off       []model.OffBackend
	unsettled model.Reason
	// refusedIn lists the refused clusters that have no turn to keep them out.
	refusedIn []*model.Cluster
	// failing has the clusters without a turn that keep failing the probe.
	failing map[*model.Cluster]model.Reason

	Questions []model.Question
	Switches  []model.Switch
	Warnings  []model.Warning
	// Wish is what the turns want of the gateway's lock.
	Wish model.LockWish
	// Reads names the pods that the turns rest on, which must be read live.
	Reads []model.Key
}

type subject struct {
	topic model.Topic
	uid   string
}

// New starts on a snapshot. An eviction's review has no timers.
func New(snap *model.Snapshot, timers *model.Timers) *Planner {
	timeless := timers == nil
	if timeless {
		timers = model.NewTimers(snap.Now, nil)
	}
	p := &Planner{
		snap: snap, timers: timer.On(timers), timeless: timeless,
		asked: map[subject]int{}, rosters: map[*model.Cluster]*roster{}, shadows: map[string]*model.Cluster{},
		backends: map[string]model.Backend{}, owners: map[string]*model.Cluster{}, failing: map[*model.Cluster]model.Reason{},
	}
	if !p.hasGateway() {
		return p
	}
	for _, backend := range snap.Readings.Gateway.Value {
		backend, isPeer := p.asPeer(backend)
		if p.backends[backend.Name] = backend; isPeer {
			p.listed = append(p.listed, backend)
		}
	}
	for _, cluster := range snap.Clusters {
		for _, name := range cluster.Backends {
			p.owners[name] = cluster
		}
	}
	return p
}

func (p *Planner) hasGateway() bool {
	return p.snap.Rules.Trino != nil && p.snap.Rules.Trino.Gateway != nil
}

// ask merges a question with earlier ones on the same subject; the more urgent wins.
func (p *Planner) ask(q model.Question) {
	i, ok := p.asked[subject{q.Topic, q.UID}]
	if !ok {
		p.asked[subject{q.Topic, q.UID}] = len(p.Questions)
		p.Questions = append(p.Questions, q)
		return
	}
	known := &p.Questions[i]
	if q.Every != once && (known.Every == once || q.Every < known.Every) {
		known.Every = q.Every
	}
	known.Draining = known.Draining || q.Draining
	if q.NotBefore.After(known.NotBefore) {
		known.NotBefore, known.Exam = q.NotBefore, q.Exam
	}
}

func (p *Planner) askGateway(every time.Duration, notBefore time.Time) model.Reading[[]model.Backend] {
	p.ask(model.Question{Topic: model.TopicBackends, Every: every, NotBefore: notBefore})
	return p.snap.Readings.Gateway
}

// coordinator is one coordinator slot; pod may be nil.
type coordinator struct {
	set  *model.Set
	name string
	pod  *model.Pod
}

func coordinators(cluster *model.Cluster) []coordinator {
	var all []coordinator
	for _, set := range cluster.Sets {
		if set.Role == model.Coordinator {
			for i, pod := range set.Slots {
				all = append(all, coordinator{set: set, name: set.PodName(set.Start + i), pod: pod})
			}
		}
	}
	return all
}

func (p *Planner) askCoordinator(c coordinator, topic model.Topic, every time.Duration, notBefore time.Time) model.Report {
	if c.pod == nil || c.pod.IP == "" {
		return model.Report{}
	}
	q := model.Question{Topic: topic, UID: c.pod.UID}
	if _, asked := p.asked[subject{topic, q.UID}]; !asked {
		q = p.question(c, topic)
	}
	q.Every, q.NotBefore = every, notBefore
	p.ask(q)
	return p.snap.Readings.Coordinators[c.pod.UID]
}

// question is for a pod that has an address.
func (p *Planner) question(c coordinator, topic model.Topic) model.Question {
	settings := p.snap.RulesOf(c.set.Cluster.Key).Trino
	return model.Question{
		Topic: topic, UID: c.pod.UID, IP: c.pod.IP, Ports: c.pod.Ports, Trino: settings,
		DNSName: settings.CertificateName(p.snap.Config, config.Place{Cluster: c.set.Cluster.Name, Namespace: c.set.Namespace, Service: c.set.ServiceName, Pod: c.name}),
	}
}

// warn puts a warning on the cluster's coordinator, which sorts last.
func (p *Planner) warn(cluster *model.Cluster, reason model.Reason) {
	warning := model.Warning{Reason: reason}
	if cluster != nil {
		warning.Set = cluster.Sets[len(cluster.Sets)-1]
	}
	p.Warnings = append(p.Warnings, warning)
}

// since returns how new an answer must be to speak of a state.
func (p *Planner) since(state timer.Key) time.Time {
	if p.timeless {
		return time.Time{}
	}
	return p.timers.Since(state)
}

// deaf reports a snapshot for which nobody asks Trino. What Kubernetes says is then all there is.
func (p *Planner) deaf() bool { return p.snap.Readings.Coordinators == nil }

// awaits reports that neither an answer nor a failure has come since.
func awaits[T any](p *Planner, reading model.Reading[T], since time.Time) bool {
	return !after(p, reading, since) && (reading.Err == "" || reading.At.Before(since))
}

// after reports a known reading whose question was sent at or after since.
func after[T any](p *Planner, reading model.Reading[T], since time.Time) bool {
	return reading.Known(p.snap.Now) && !reading.At.Before(since)
}
