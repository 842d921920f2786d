package simulation

import (
	"cmp"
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
	// waits means that it came while no worker was active. It stands for a stream of such, which lasts until one is.
	waits bool
}

// runs reports a query that has not ended.
func (w *world) runs(c *cluster, q query) bool {
	return w.now < q.ends || q.waits && !w.hasWorker(c.head())
}

func (w *world) hasWorker(head *pod) bool {
	if head == nil {
		return false
	}
	nodes, _ := w.workers(head)
	return slices.ContainsFunc(nodes, func(n model.Node) bool { return n.Active })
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
		c.queries = append(c.queries, query{began: w.moment(), ends: w.now + d, waits: !w.hasWorker(c.head())})
		w.after(d, w.wakeAll)
	}
}

// traffic reports a cluster that the gateway keeps busy. One with no peer gets only the queries of the schedule.
func (w *world) traffic(c *cluster) bool {
	return c.active && w.Fleet.Tail > 0 && w.Rules.Gateway && (len(w.clusters) > 1 || w.shared() || w.hasStandIn(c, w.serves))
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
	for _, b := range w.standIns {
		routed := b.active && w.now >= b.switched.at+healthCheck && w.spareHead(b.id) != nil
		backends = append(backends, model.Backend{Name: b.name, RoutingGroup: "adhoc", Active: b.active, Routed: routed})
	}
	return backends
}

func (w *world) load(c *cluster) model.Queries {
	for i, q := range c.queries {
		c.queries[i].waits = q.waits && !w.hasWorker(c.head())
	}
	load := tally(c.queries, w.traffic(c), func(q query) bool { return w.runs(c, q) })
	if !w.hasWorker(c.head()) {
		load.Waiting = load.Unfinished
	}
	return load
}

// spareLoad is that of a standby's coordinator.
func (w *world) spareLoad(id string) model.Queries {
	b := cmp.Or(first(w.standIns, func(b *standIn) bool { return b.id == id }), &standIn{})
	return tally(b.queries, b.active && w.Fleet.Tail > 0, func(q query) bool { return w.now < q.ends })
}

func tally(queries []query, traffic bool, runs func(query) bool) model.Queries {
	open := len(where(queries, runs))
	return model.Queries{Unfinished: open + rank(traffic), Latest: strconv.Itoa(len(queries) - open)}
}

// joiners lists the workers that have announced themselves to a coordinator: those pointed at it, and those that find it by its Service.
func (w *world) joiners(head *pod) []*pod {
	pods := where(w.spares, func(p *pod) bool { return p.follows == head.ip && !p.terminating })
	for _, s := range head.set.cluster.sets {
		for _, slot := range s.slots {
			if !s.coordinator && slot.pod.alive() && !head.aside() && (head.spare == nil || w.now >= head.joinedAt+registration) {
				pods = append(pods, slot.pod)
			}
		}
	}
	return slices.DeleteFunc(pods, func(p *pod) bool { return !w.announced(p) || !w.announced(head) })
}

func (w *world) workers(head *pod) (nodes []model.Node, works bool) {
	flawed := head.has(failsProbe)
	for _, p := range w.joiners(head) {
		active := p.image == head.image && w.now >= p.inactiveUntil
		nodes = append(nodes, model.Node{ID: p.uid, Host: p.ip, Active: active, Version: strconv.Itoa(p.image)})
		works, flawed = works || active, flawed || active && p.has(failsProbe)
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
	if head := first(w.spares, func(p *pod) bool { return p.uid == q.UID }); head != nil && head.aside() && head.ready && w.now >= w.trinoDown {
		answers, load, found = true, w.spareLoad(head.id), w.finding(head, q.Topic)
		nodes, works = w.workers(head)
	}
	for _, c := range w.clusters {
		if head := c.head(); head != nil && head.uid == q.UID && w.now >= w.trinoDown {
			answers, load = true, w.load(c)
			if nodes, works = w.workers(head); !works {
				c.unfit = w.now
			}
			if w.hasWorker(head) {
				c.staffed = w.now
				for _, p := range where(w.joiners(head), func(p *pod) bool { return p.image != head.image }) {
					p.outversioned = w.now
				}
			} else {
				c.unstaffed = w.now
			}
			found = w.finding(head, q.Topic)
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
	c := cmp.Or(first(w.clusters, func(c *cluster) bool { return c.name == change.Backend }), &cluster{active: true})
	own, standbyID := model.StandsInFor(change.Backend)
	if change.Active || change.Add != nil {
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
		if standbyID != "" {
			w.switchStandIn(t, change, own, standbyID)
			return nil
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
func (w *world) finding(head *pod, topic model.Topic) (found model.Finding) {
	c := head.set.cluster
	shown := map[model.Topic]flaw{model.TopicRehearsal: failsRehearsal, model.TopicCanary: failsCanary}[topic]
	flawed := func(p *pod) bool { return p.ready && p.has(shown) && !c.sound[p.set.index].has(shown) }
	if shown != "" && (flawed(head) || slices.ContainsFunc(w.joiners(head), flawed) || !head.aside() && c.hasPod(flawed)) {
		found.Outcome, found.Note = model.Failed, "a pod "+string(shown)
	}
	if topic == model.TopicCatalogs && w.Rules.Checks {
		found.Catalogs = []string{"tpch"}
	}
	return found
}
