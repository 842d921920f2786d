package simulation

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// registration is how long a coordinator takes to count a worker, and healthCheck the gateway to route again.
	registration = 4 * time.Second
	healthCheck  = 4 * time.Second
	slowAnswer   = 6 * time.Second
)

// actor is who switched a backend.
type actor int

const (
	somebody actor = iota
	daemon
	// lateDaemon is a pass that was held up after it had read the ledger. Nothing can fence that.
	lateDaemon
)

// cluster is one Trino cluster and its backend in the gateway. All backends share a routing group.
type cluster struct {
	name        string
	sets        []*set
	coordinator *set
	queries     []query

	active   bool
	switched moment
	by       actor

	catalog catalog
	// In between these, admission refuses to delete its pods.
	deniedSince, deniesUntil time.Duration

	history
}

func (c *cluster) String() string { return c.name }

type query struct {
	began moment
	ends  time.Duration
}

// head returns the coordinator, if it answers.
func (c *cluster) head() *pod {
	if p := c.coordinator.slots[0].pod; p != nil && (p.ready || p.sidecar) {
		return p
	}
	return nil
}

func (w *world) wakeAll() { w.eachReplica((*replica).wake) }

func (w *world) startQuery(c *cluster, d time.Duration) {
	if c.head() != nil {
		c.queries = append(c.queries, query{began: w.moment(), ends: w.now + d})
		w.after(d, w.wakeAll)
	}
}

// traffic reports a cluster that the gateway keeps busy. One with no peer gets only the queries of the schedule.
func (w *world) traffic(c *cluster) bool {
	return c.active && w.Fleet.Tail > 0 && w.Rules.Gateway && (len(w.clusters) > 1 || w.shared())
}

func (w *world) setActive(c *cluster, active bool, by actor) {
	if c.active == active {
		return
	}
	w.logf("backend %s is now %s", c, either(active, "active", "inactive"))
	if w.traffic(c) {
		w.startQuery(c, w.Fleet.Tail.duration())
	}
	c.active, c.switched, c.by = active, w.moment(), by
	w.wakeAll()
}

func (w *world) backends() []model.Backend {
	clusters := w.allClusters()
	backends := make([]model.Backend, len(clusters))
	for i, c := range clusters {
		checked := c.switched.tick == 0 || w.now >= c.switched.at+healthCheck
		backends[i] = model.Backend{Name: c.name, RoutingGroup: "adhoc", Active: c.active, Routed: c.active && checked && c.head() != nil}
	}
	return backends
}

func (w *world) load(c *cluster) model.Queries {
	var load model.Queries
	ended := 0
	for _, q := range c.queries {
		if w.now < q.ends {
			load.Unfinished++
		} else {
			ended++
		}
	}
	if load.Latest = strconv.Itoa(ended); w.traffic(c) {
		load.Unfinished++
	}
	return load
}

func (w *world) workers(head *pod) (nodes []model.Node, works bool) {
	flawed := head.has(failsProbe)
	for _, s := range head.set.cluster.sets {
		for _, slot := range s.slots {
			if p := slot.pod; !s.coordinator && p.alive() && w.announced(p) && w.announced(head) {
				active := p.image == head.image && w.now >= p.inactiveUntil
				nodes = append(nodes, model.Node{ID: p.uid, Host: p.ip, Active: active})
				works, flawed = works || active, flawed || active && p.has(failsProbe)
			}
		}
	}
	return nodes, works && !flawed
}

// servers is one term's controller.Servers. It keeps to the timing of observe.Servers, on the virtual clock.
type servers struct {
	task      *task
	config    *config.Config
	readings  model.Readings
	askings   map[subject]*asking
	questions []model.Question
}

type subject struct {
	topic model.Topic
	uid   string
}

type asking struct{ began, ended time.Time }

func (s *servers) Readings(cfg *config.Config) model.Readings {
	if s.config != cfg {
		s.config, s.askings, s.questions = cfg, map[subject]*asking{}, nil
		s.readings = model.Readings{Coordinators: map[string]model.Report{}, Refused: map[string]string{}}
	}
	return s.readings
}

func (s *servers) Ask(_ context.Context, _ *config.Trino, questions []model.Question) time.Time {
	s.questions = questions
	for key := range s.askings {
		if key.uid != "" && !slices.ContainsFunc(questions, func(q model.Question) bool { return q.UID == key.uid }) {
			delete(s.askings, key)
			delete(s.readings.Coordinators, key.uid)
		}
	}
	for _, q := range questions {
		if last := s.askings[subject{q.Topic, q.UID}]; last == nil || !last.ended.IsZero() && last.began.Before(q.NotBefore) || s.due(q) {
			s.send(q)
			s.task.replica.wake()
		}
	}
	return time.Time{}
}

func (s *servers) due(q model.Question) bool {
	last := s.askings[subject{q.Topic, q.UID}]
	return last != nil && !last.ended.IsZero() && q.Every > 0 && !s.task.replica.clock().Before(last.ended.Add(q.Every))
}

// poll asks what the skipped passes would have asked.
func (s *servers) poll() {
	for _, q := range s.questions {
		if s.due(q) {
			s.send(q)
		}
	}
}

func (s *servers) send(q model.Question) {
	w, r, key := s.task.world, s.task.replica, subject{q.Topic, q.UID}
	a := &asking{began: r.clock()}
	s.askings[key] = a
	keep := s.answer(q, a.began)
	deliver := func() {
		if s.askings[key] == a {
			a.ended = r.clock()
			report := s.readings.Coordinators[q.UID]
			if keep(&report); q.UID != "" {
				s.readings.Coordinators[q.UID] = report
			}
		}
	}
	if w.now >= w.slowAnswers {
		deliver()
		return
	}
	w.after(slowAnswer, func() {
		deliver()
		r.wake()
	})
}

func said[T any](at time.Time, value T, answers bool) model.Reading[T] {
	if !answers {
		return model.Reading[T]{At: at, Err: "no answer"}
	}
	return model.Reading[T]{At: at, Value: value}
}

// answer is true at the moment of asking, however late it arrives.
func (s *servers) answer(q model.Question, at time.Time) func(*model.Report) {
	w := s.task.world
	if q.Topic == model.TopicBackends {
		reading := said(at, w.backends(), w.now >= w.gatewayDown)
		return func(*model.Report) { s.readings.Gateway = reading }
	}
	if q.Topic == model.TopicIdentity {
		return func(r *model.Report) { r.Identity = said(at, model.Identity{}, false) }
	}
	var load model.Queries
	var nodes []model.Node
	var found model.Finding
	answers, works := false, false
	for _, c := range w.clusters {
		if head := c.head(); head != nil && head.uid == q.UID && w.now >= w.trinoDown {
			answers, load = true, w.load(c)
			if nodes, works = w.workers(head); !works {
				c.unfit = w.now
			}
			if slices.ContainsFunc(nodes, func(n model.Node) bool { return n.Active }) {
				c.staffed = w.now
			}
			found = w.finding(c, q.Topic)
		} else if head == nil && q.Topic == model.TopicProbe && slices.Contains(c.heads, q.UID) {
			c.unfit = w.now // Its coordinator is unready or gone, so it runs no query for anybody.
		}
	}
	return func(r *model.Report) {
		switch q.Topic {
		case model.TopicStarted:
			r.Started = said(at, true, answers)
		case model.TopicQueries:
			r.Queries = said(at, load, answers)
		case model.TopicWorkers:
			r.Workers = said(at, nodes, answers)
		case model.TopicSample, model.TopicRehearsal, model.TopicCanary, model.TopicCatalogs, model.TopicHook:
			r.Findings = model.With(r.Findings, q.Topic, said(at, found, answers))
		default:
			r.Probe = said(at, struct{}{}, works)
		}
	}
}

func (s *servers) Switch(_ context.Context, _ *config.Gateway, change model.Switch) error {
	t, w, kind := s.task, s.task.world, deactivateOne
	c := w.clusters[slices.IndexFunc(w.clusters, func(c *cluster) bool { return c.name == change.Backend })]
	if change.Active {
		kind = activateOne
	}
	// A deactivation that is held up cannot tell when it took effect, or whether it did, so the backend counts as ours either way.
	claim := func() {
		if !c.active && !change.Active && t.late() && c.by == somebody {
			c.by, c.lateRun = lateDaemon, t.sight
		}
	}
	err := t.request(kind, func() error {
		if w.now < max(w.gatewayDown, w.gatewayRefuses) {
			t.failed = true
			return errRequest
		}
		claim()
		if c.active != change.Active {
			w.logf("%s switches backend %s", t, c)
			w.reached[anAction+string(kind)]++
			w.setActive(c, change.Active, w.judge.switches(t, c))
		}
		return nil
	})
	if err == nil {
		claim()
	}
	key := subject{topic: model.TopicBackends}
	s.readings.Gateway = model.Reading[[]model.Backend]{}
	delete(s.askings, key)
	delete(s.readings.Refused, change.Backend)
	if err != nil {
		s.askings[key] = &asking{began: t.replica.clock(), ended: t.replica.clock()}
		s.readings.Refused[change.Backend] = err.Error()
	}
	return err
}

// finding is what a check sees on a cluster: the flaw of any new pod that serves. What failed before does not count.
func (w *world) finding(c *cluster, topic model.Topic) (found model.Finding) {
	shown := map[model.Topic]flaw{model.TopicRehearsal: failsRehearsal, model.TopicCanary: failsCanary}[topic]
	if shown != "" && c.hasPod(func(p *pod) bool { return p.serving() && p.has(shown) && !c.sound[p.set.index].has(shown) }) {
		found.Outcome, found.Note = model.Failed, "a pod "+string(shown)
	}
	if topic == model.TopicCatalogs && w.Rules.Checks {
		found.Catalogs = []string{"tpch"}
	}
	return found
}
