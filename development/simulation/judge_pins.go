package simulation

import "slices"

// Here the judge looks at what each new pod is given, and at what that needs.

// books is what the judge remembers of a set.
type books struct {
	// templates and contents are those that its pods may be given: what it was found with, and what has had a fair go.
	templates []template
	contents  []content
	// replaced has the grants whose pods have been deleted, and have no successor yet.
	replaced []*grant
	// aim is the version for which a pod was last restarted, while nothing has called that into question.
	aim *version
	// found is what it was last taken to run when there was no record of it.
	found version
	// recorded and watched mean that a ledger has at some time had its template and its ConfigMap.
	recorded, watched bool
	// copyLost means that a copy which it may still need has gone.
	copyLost bool
}

func (b *books) give(v version) {
	b.templates, b.contents = with(b.templates, v.template), with(b.contents, v.content)
}

func with[T comparable](all []T, one T) []T {
	if slices.Contains(all, one) {
		return all
	}
	return append(all, one)
}

func (b *books) given(v version) bool {
	return slices.Contains(b.templates, v.template) && slices.Contains(b.contents, v.content)
}

// birth judges what a new pod runs. pinned means that the daemon could choose that.
func (j *judge) birth(p *pod, pinned bool) {
	s, c := p.set, p.set.cluster
	g := s.predecessor(p)
	for _, bad := range p.badChanges() {
		c.ran[bad] = true
	}
	if s.outside {
		return
	}
	var chosen, restarted struct{ template, content bool }
	chosen.template, chosen.content = j.couldChoose(p, pinned)
	// What the daemon cannot choose, it brings about all the same by a restart of its own accord.
	if g != nil && g.unasked {
		seen := g.sight.release(c)[s.index]
		restarted.template = j.Fleet.NoWebhook && p.template == seen.template
		restarted.content = j.Rules.ConfigMaps && !j.keepsConfigMaps() && p.content == seen.content && p.content != g.pod.content && (g.forward || g.pod.template == p.template)
	}
	template := (chosen.template || restarted.template) && !slices.Contains(s.templates, p.template)
	content := (chosen.content || restarted.content) && !slices.Contains(s.contents, p.content)
	if template || content {
		j.firstOf(p, func(v version) bool {
			return (!template || v.template == p.template) && (!content || v.content == p.content)
		})
	} else if chosen.template && p.version != s.wanted() {
		j.reached["pod kept from a release"]++
	}
	differs := func(v version) bool {
		return chosen.template && p.template != v.template || chosen.content && p.content != v.content
	}
	if s.aim != nil && differs(*s.aim) {
		j.fail("twice", "%s is made from %s in mid-rollout, and must restart again", p, p.version)
	}
	if g == nil || !g.unasked || c.changed > g.sight.began.tick {
		return
	}
	for _, bad := range p.badChanges() {
		byUs := either(bad.content.flaw == "", chosen.template || restarted.template, chosen.content || restarted.content)
		if byUs && g.barred[bad] && !slices.Contains(g.pod.badChanges(), bad) {
			j.fail("spread", "%s is restarted for a release that %s, which has been refused or is on trial", g.pod, bad.flaw)
		}
	}
	if g.forward && len(c.passages) > 0 {
		latest(c.passages).landed = j.now
	}
}

// predecessor takes the grant under which the last pod in this one's place went, if there is one.
func (s *set) predecessor(p *pod) (g *grant) {
	if i := slices.IndexFunc(s.replaced, func(g *grant) bool { return s.deployed != nil || g.pod.ordinal == p.ordinal }); i >= 0 {
		g = s.replaced[i]
		s.replaced = slices.Delete(s.replaced, i, i+1)
	}
	return g
}

// firstOf requires a fair go behind the first pod that a set gets of a version.
func (j *judge) firstOf(p *pod, matches func(version) bool) {
	for _, passage := range slices.Backward(p.set.cluster.passages) {
		if v := passage.release[p.set.index]; matches(v) {
			if no := passage.objection; no != nil {
				j.fail(no.kind, "%s, and so %s gets %s", no.text, p, v)
			}
			p.set.give(v)
			return
		}
	}
	j.fail("unpinned", "%s gets %s, which its cluster has not begun", p, p.version)
}

// replaces notes a delete of the daemon's.
func (j *judge) replaces(g *grant) {
	s := g.pod.set
	if s.has(g.pod.ordinal) {
		s.replaced = append(s.replaced, g)
	}
	now := j.releases.of(s.cluster)
	if v := g.sight.release(s.cluster)[s.index]; g.cause == "rollout" && g.forward && !j.damaged && now.Attempt.goes() && now.Attempt.Wanted.ID == g.release && v == s.wanted() && s.cluster.changed < g.sight.began.tick {
		s.aim = &v
	}
}

// drops judges the deletion of a ConfigMap's copy.
func (j *judge) drops(by *sight, s *set, name string) {
	for _, p := range s.pods() {
		if p.mounts == name && p.alive() && p.born < by.began.tick {
			j.fail("copy-lost", "the copy %s is dropped, and %s mounts it", name, p)
		}
	}
	j.dropsLate(by, s)
}

// letsGo requires that Kubernetes finds nothing to do for a set that leaves the group.
func (j *judge) letsGo(s *set) {
	j.reached["set let go"]++
	clear(s.cluster.trying)
	outdated := slices.ContainsFunc(s.pods(), func(p *pod) bool { return p.alive() && p.template != s.template })
	if outdated || s.deployed != nil && s.deployment.Spec.Paused && !s.suspended {
		j.fail("let-go", "%s is let go with an outdated pod, or paused", s)
	}
}
