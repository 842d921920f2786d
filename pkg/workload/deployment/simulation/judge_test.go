package simulation

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// books is the judge's own count of what the daemon has done to a set. It uses none of the daemon's code.
type books struct {
	// granted has the pods that were Ready when they got a hold, until they have gone.
	granted []grant
	// owed is how many of the pods that it had up the daemon has taken, and not got back.
	owed, had int
	// changed is the version at which the owner last changed the template, and rolled that of the list behind the last restart for it.
	changed, rolled int
	// parked is the last version at which it had no replicas.
	parked int
	// ownPause is the version since which its owner has had it paused, or zero.
	ownPause int
	// good is what an undo goes back to.
	good release
}

// release is what a pod runs.
type release struct{ image, content string }

func (s *set) wanted() release {
	if s.undone {
		return s.good
	}
	return release{s.image(), s.contentOf(original)}
}

func (s *set) runs(pod *corev1.Pod) release { return release{image(pod.Spec), s.read[pod.Name]} }

// releaseChanges notes that the daemon has learnt of something new for every set.
func (w *world) releaseChanges() {
	w.nextVersion()
	for _, s := range w.sets {
		s.changed = w.version
	}
}

// unchangedSince reports that the set's release was the same at a version. ConfigMaps are only watched, so an edit
// counts once both replicas have seen it.
func (s *set) unchangedSince(version int) bool {
	return s.changed <= version && s.editIsSeen()
}

// missed reports a pod that a mishap has left without copies.
func (s *set) missed(pod *corev1.Pod) bool { return s.mishaps && mounted(pod) == original }

type grant struct {
	pod string
	// listed is the version at which a rollout listed the sets, and zero for other causes.
	listed int
	// seenUp is how many pods were up throughout the read behind it.
	seenUp int
	// of is how many replicas the set had.
	of int
}

type hold struct{ Pod, UID, Cause string }

func holds(record model.Record) []hold {
	var stored struct{ Holds []hold }
	if record.Data != "" {
		must(json.Unmarshal([]byte(record.Data), &stored))
	}
	return stored.Holds
}

// balance forgives what has come back, and what the owner no longer wants.
func (s *set) balance() {
	s.granted = where(s.granted, func(g grant) bool { return named(s.pods, g.pod) != nil })
	// After a cut, a pod that is still terminating is like those that the cut took.
	if len(where(s.pods, up)) >= s.replicas() {
		s.granted = where(s.granted, func(g grant) bool { return g.of <= s.replicas() || running(named(s.pods, g.pod)) })
	}
	s.granted = s.granted[:min(len(s.granted), s.replicas())]
	if s.had = min(s.had, s.replicas()); s.replicas() == 0 {
		// From zero Kubernetes scales its newest ReplicaSet, which has the old template until the daemon has removed it.
		s.parked = s.version
	}
	// A held pod that fails by itself is counted for its hold, and not again here.
	failed := where(s.granted, func(g grant) bool { pod := named(s.pods, g.pod); return running(pod) && !up(pod) })
	s.owed = max(0, min(s.owed, s.had-len(where(s.pods, up))-len(failed)))
}

// taken counts the pods that are down, or about to be, on the daemon's account.
func (s *set) taken() int {
	waiting := len(where(s.granted, func(g grant) bool { return running(named(s.pods, g.pod)) }))
	return min(s.replicas(), waiting+max(s.owed, len(s.granted)-waiting))
}

// unchanged reports an object that is as it was at a version.
func unchanged(resourceVersion string, since int) bool {
	version, _ := strconv.Atoi(resourceVersion)
	return version <= since
}

// judgeLedger judges a disruption when its hold is stored, since nothing can stop it after that.
func (w *world) judgeLedger(by *replica, next model.Record) {
	if w.undoAsked && !w.undone && strings.Contains(next.Verdicts, `"undo":`) {
		w.tell("the ledger has the undo")
		w.undone = true
		w.releaseChanges()
	}
	before := holds(w.stored)
	if !slices.Equal(before, holds(next)) {
		w.tell("the holds are %v", holds(next))
	}
	// An eviction is carried out at once or never.
	for _, h := range where(before, func(h hold) bool { return h.Cause == "eviction" && !slices.Contains(holds(next), h) }) {
		for _, s := range w.sets {
			s.granted = where(s.granted, func(g grant) bool { pod := named(s.pods, g.pod); return string(pod.UID) != h.UID || !running(pod) })
		}
	}
	for _, h := range where(holds(next), func(h hold) bool { return !slices.Contains(before, h) }) {
		w.reached["hold for "+h.Cause]++
		for _, s := range w.sets {
			for _, pod := range where(s.pods, func(pod *corev1.Pod) bool { return string(pod.UID) == h.UID }) {
				if up(pod) && unchanged(pod.ResourceVersion, by.began) {
					s.judgeHold(by, pod, h.Cause)
				}
			}
		}
	}
}

func (s *set) judgeHold(by *replica, pod *corev1.Pod, cause string) {
	s.granted = where(s.granted, func(g grant) bool { return g.pod != pod.Name })
	g := grant{pod: pod.Name, of: s.replicas(), seenUp: len(where(s.pods, func(pod *corev1.Pod) bool { return up(pod) && unchanged(pod.ResourceVersion, by.began) }))}
	if cause == "rollout" {
		if g.listed = by.listed; s.runs(pod) == s.wanted() && s.unchangedSince(by.listed) && !s.missed(pod) && !s.doubted[pod.Name] && !s.undoLacksCopy() {
			s.fail("needless", "%s is held for a rollout, and has its set's release", pod.Name)
		}
	}
	if s.scaled <= by.listed {
		for _, other := range s.sets {
			if other != s && other.taken() > 0 && !s.stalled() {
				s.fail("other-set-down", "%s is held while the daemon has a pod of %s down", pod.Name, other.name)
			}
		}
		down := s.taken()
		// Without scaling, any slot that was down throughout the live read counts too.
		if s.scaled == 0 && s.version == by.began {
			down = max(down, s.replicas()-len(where(s.pods, up)))
		}
		if down >= s.limit {
			s.fail("max-unavailable", "%s is held while %s has %d down", pod.Name, s.name, down)
		}
	}
	s.granted = append(s.granted, g)
	s.balance()
}

// stalled reports that a cluster has been set aside, after which the other sets may go on.
func (w *world) stalled() bool {
	var stored struct{ Stalls []json.RawMessage }
	_ = json.Unmarshal([]byte(w.stored.Data), &stored)
	return len(stored.Stalls) > 0
}

// disrupt carries out a delete or an eviction of the daemon's.
func (s *set) disrupt(by *replica, name, how string) {
	pod := named(s.pods, name)
	if pod == nil || !running(pod) {
		return
	}
	held := slices.ContainsFunc(holds(s.stored), func(h hold) bool { return h.UID == string(pod.UID) })
	if !held && up(pod) && unchanged(pod.ResourceVersion, by.began) {
		s.fail("no-hold", "%s is disrupted without a hold", name)
	}
	for _, g := range where(s.granted, func(g grant) bool { return g.pod == name && up(pod) }) {
		if s.owed == 0 {
			s.had = min(g.seenUp, len(where(s.pods, up)))
		}
		s.owed, s.rolled = s.owed+1, max(s.rolled, g.listed)
	}
	s.terminate(name, how)
}

// judgeBirth requires that once a pod has been restarted for a release, no pod is made from another, and that none
// gets a change to its ConfigMap that came while it was paused.
func (s *set) judgeBirth(pod *corev1.Pod) {
	if s.rolled > s.parked && s.unchangedSince(s.rolled) && s.runs(pod) != s.wanted() && !s.missed(pod) && !s.cannotUndo() && !s.undoLacksCopy() {
		s.fail("twice", "%s is made from %s in mid-rollout, and must restart again", pod.Name, s.runs(pod))
	}
	if !s.keeps || s.mishaps || s.ownPause == 0 {
		return
	}
	if s.firstHeld[s.read[pod.Name]] > s.ownPause {
		s.fail("early", "%s reads %s, which came while its set was paused", pod.Name, s.read[pod.Name])
	} else if s.firstHeld[s.contentOf(original)] > s.ownPause {
		s.reached["pod kept from a change"]++
	}
}

func (w *world) judgeDrop(dropped *corev1.ConfigMap) {
	w.reached["drop"]++
	s := w.setOf(dropped.OwnerReferences[0].Name)
	asked := w.dropAsked[string(dropped.UID)]
	users := where(s.pods, func(pod *corev1.Pod) bool { return running(pod) && mounted(pod) == dropped.Name })
	// A pod's UID is the version at which it was made.
	if known := where(users, func(pod *corev1.Pod) bool { return unchanged(string(pod.UID), asked) }); len(known) > 0 {
		s.fail("copy-lost", "%s is dropped, and %s mounts it", dropped.Name, known[0].Name)
	}
	// A drop that arrives once the copy is wanted again is no different from anybody else's delete.
	w.mishaps = w.mishaps || len(users) > 0 || w.lastHeld[dropped.Data["content"]] > asked
}

func (s *set) judgeRemoval(r *appsv1.ReplicaSet) {
	s.reached["prune"]++
	if slices.ContainsFunc(s.pods, func(pod *corev1.Pod) bool { return running(pod) && pod.OwnerReferences[0].UID == r.UID }) {
		s.fail("pods-lost", "ReplicaSet %s is removed with its pods", r.Name)
	}
}

// unfinished names something that is not as it should be at the end.
func (w *world) unfinished() string {
	if w.cannotUndo() {
		if w.daemons[0].says(model.CodeUndoFailed) {
			return ""
		}
		return "nobody is told that the undo has failed"
	}
	for _, s := range w.sets {
		done := where(s.pods, func(pod *corev1.Pod) bool {
			warned := s.undone && s.missed(pod) && w.daemons[0].says(model.CodeConfigNotKept)
			return up(pod) && image(pod.Spec) == s.wanted().image && (s.runs(pod) == s.wanted() || warned || s.doubted[pod.Name]) && pod.Labels[model.RequestKey] == ""
		})
		ours := where(slices.Collect(maps.Keys(s.deployment.Annotations)), func(key string) bool { return key != model.AnnotationVerdict })
		switch status := s.deployment.Status; {
		case len(done) != s.replicas() || len(done) != len(s.pods):
			return "a pod of " + s.name + " is down, outdated or labelled"
		case s.leaves && (!s.gone() || len(s.deployment.Labels) != 2):
			return s.name + " has not been let go"
		case s.undoAsked && !s.undone:
			return "the undo has not begun"
		case s.undone:
			// It stays held until its owner syncs again.
		case s.deployment.Spec.Paused || len(ours) > 0:
			return s.name + " is paused"
		case status.ObservedGeneration != s.deployment.Generation || int(status.UpdatedReplicas) != s.replicas():
			return "Kubernetes does not count the pods of " + s.name + " as up to date"
		}
	}
	if len(w.configMaps) > 1+3*len(w.sets) {
		return "an unused copy is left"
	}
	if len(holds(w.stored)) > 0 {
		return "a hold has not ended"
	}
	return ""
}
