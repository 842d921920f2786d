package model

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sort"
	"time"
)

// The JSON of the types in this file is a stored format. Their maps and lists are replaced, never changed.

// Version is what a new pod of one set picks up.
type Version struct {
	Revision string `json:"revision"`
	Config   string `json:"config,omitempty"`
	// Restart is RestartUpTo, in seconds since 1970.
	Restart int64 `json:"restart,omitempty"`
}

// AnyConfig is the Config of a way back that cannot give the earlier ConfigMaps. No pod restarts for those it has.
const AnyConfig = "*"

// Alike reports two versions that make the same pod.
func (v Version) Alike(other Version) bool {
	return v.Revision == other.Revision && (v.Config == other.Config || v.Config == AnyConfig || other.Config == AnyConfig)
}

// Adds reports that v has something which an earlier version lacked. A restart's annotation that has gone is nothing new.
func (v Version) Adds(to Version) bool { return !v.Alike(to) || v.Restart > to.Restart }

// Wanted returns what the set's owner wants. It can be trusted once the set is Observed.
func (s *Set) Wanted() Version {
	return Version{Revision: s.Revision, Config: s.Config, Restart: max(0, s.RestartUpTo.Unix())}
}

// ReleaseID changes at once when the owner wants something new, where Wanted follows later.
func (s *Set) ReleaseID() string {
	if s.RestartUpTo.IsZero() {
		return s.Template.Hash + s.Config
	}
	return fmt.Sprintf("%s%s@%d", s.Template.Hash, s.Config, s.RestartUpTo.Unix())
}

// ReleaseID names what the cluster's owner wants. Users' annotations hold it, so it must never change.
func (c *Cluster) ReleaseID() string {
	sum := sha256.New()
	for _, set := range c.Sets {
		_, _ = fmt.Fprintln(sum, set.Wanted())
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}

// Release is a version for each set of a cluster, by the set's name.
type Release struct {
	ID   string             `json:"id"`
	Sets map[string]Version `json:"sets,omitempty"`
	// Changes is how it differs from the release that was good when it arrived, each as NAME=DIGEST or an image.
	Changes []string `json:"changes,omitempty"`
	// Unnamed means that it may have more, since an earlier template was not at hand.
	Unnamed bool `json:"unnamed,omitempty"`
	// Images and ConfigMaps say more of its changes, for people. Nothing is decided from them.
	Images     []ImageMove `json:"images,omitempty"`
	ConfigMaps []string    `json:"configMaps,omitempty"`
}

// ImageMove is a container's move from one image to another. From is empty for a new container.
type ImageMove struct {
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// Basis is why a release counts as good.
type Basis string

// The bases.
const (
	// BasisFound is what the cluster ran when the daemon first saw it.
	BasisFound Basis = "found"
	// BasisStarted is for a cluster that has no check to pass.
	BasisStarted  Basis = "started"
	BasisChecked  Basis = "checked"
	BasisPromoted Basis = "promoted"
)

// ClusterState is all that is stored of one cluster's releases.
type ClusterState struct {
	Cluster Key `json:"cluster"`
	// Good is what an undo goes back to. It has no sets until the cluster has been seen.
	Good  Release `json:"good,omitzero"`
	Basis Basis   `json:"basis,omitempty"`
	// Fixed means that Good has mended a refusal.
	Fixed bool `json:"fixed,omitempty"`
	// Good first reached a pod at Tried, and has counted as good from Since on.
	Tried time.Time `json:"tried,omitzero"`
	Since time.Time `json:"since,omitzero"`
	// Before was good until then. A person may still go back to it.
	Before Release `json:"before,omitzero"`
	// Pins has the sets whose new pods get something other than Good.
	Pins     map[string]Version `json:"pins,omitempty"`
	Attempt  Attempt            `json:"attempt,omitzero"`
	Arrivals Arrivals           `json:"arrivals,omitempty"`
	// CheckReport is on the latest release.
	CheckReport
	Comeback Comeback `json:"comeback,omitzero"`
	// Ruled is the time of the last Ruling that was obeyed, and Accepted the release that needs no check.
	Ruled    time.Time `json:"ruled,omitzero"`
	Accepted string    `json:"accepted,omitempty"`
}

// Attempt is a cluster's way to the release that its owner wants, or back from it. The zero value is none.
type Attempt struct {
	Wanted  Release   `json:"wanted"`
	Arrived time.Time `json:"arrived"`
	// Had is those of its changes that a set has been given, by this attempt or an earlier one.
	Had     []string  `json:"had,omitempty"`
	Purpose Purpose   `json:"purpose"`
	State   State     `json:"state"`
	Since   time.Time `json:"since"`
	// Back is what the pods are restarted to in place of Wanted: Good, as far as that can be given.
	Back map[string]Version `json:"back,omitempty"`
	// Begun is when the first pin moved, or the first pod was restarted.
	Begun    time.Time `json:"begun,omitzero"`
	Baseline Baseline  `json:"baseline,omitzero"`
	// Until is the end of the canary. It is zero while the cluster is not in service.
	Until time.Time `json:"until,omitzero"`
	// Failed is the check that has put it into StateRefused, and FailedSet the set in which no pod started.
	Failed    Check  `json:"failed,omitempty"`
	FailedSet string `json:"failedSet,omitempty"`
	// Retry is the earliest moment for another undo, after one whose pods did not get their pins.
	Retry time.Time `json:"retry,omitzero"`
	// GoodFails means that it has gone back to wait, and that the good release did not work.
	GoodFails bool `json:"goodFails,omitempty"`
}

// Purpose is what an attempt is for.
type Purpose string

// The purposes.
const (
	PurposeChange Purpose = "change"
	// PurposeFix follows a release that was refused, or on which the cluster stalled.
	PurposeFix Purpose = "fix"
	// PurposeUndo brings the pods back to the good release. An owner's revert is one too.
	PurposeUndo Purpose = "undo"
)

// State is how far an attempt has got. docs/architecture.md has the picture.
type State string

// The states.
const (
	StateGood      State = ""
	StateWaiting   State = "waiting"
	StateFirstWave State = "first-wave"
	StateRolling   State = "rolling"
	StateChecking  State = "checking"
	StateCanary    State = "canary"
	StateUnchecked State = "unchecked"
	StateRefused   State = "refused"
	StateUndone    State = "undone"
)

// UnderWay reports an attempt that has had its go, and has come to no end.
func (a *Attempt) UnderWay() bool {
	return a.State == StateFirstWave || a.State == StateRolling || a.State == StateChecking || a.State == StateCanary
}

// Open reports an attempt that is under way, or waits to be.
func (a *Attempt) Open() bool { return a.State == StateWaiting || a.UnderWay() }

// Forward reports an attempt at something other than the good release.
func (a *Attempt) Forward() bool { return a.State != StateGood && a.Purpose != PurposeUndo }

// TargetOf returns what a set's pods are restarted to.
func (a *Attempt) TargetOf(set *Set) Version {
	if back, ok := a.Back[set.Name]; ok {
		return back
	}
	return set.Wanted()
}

// Baseline is how a cluster fared before an attempt touched it.
type Baseline struct {
	// Sample names the release before which queries were sampled, and Queries is how they had ended.
	Sample  string `json:"sample,omitempty"`
	Queries Tally  `json:"queries,omitzero"`
	// Users means that one of them was from the last hour.
	Users bool `json:"users,omitempty"`
	// Passed is about the probe. Only a cluster that restarts its workers in service runs it beforehand.
	Passed bool `json:"passed,omitempty"`
}

// Comeback is what a cluster's coordinator must have again after a restart.
type Comeback struct {
	// Coordinator names the last run of one that has passed.
	Coordinator string `json:"coordinator,omitempty"`
	// Catalogs is those of the good release, and Lost those of them that a later run lacks.
	Catalogs []string `json:"catalogs,omitempty"`
	Lost     []string `json:"lost,omitempty"`
	// Listed is when the answer was asked for that last changed either.
	Listed time.Time `json:"listed,omitzero"`
}

// Tally counts ended queries.
type Tally struct {
	Queries int `json:"queries"`
	Failed  int `json:"failed"`
}

// Refusal is the group's record of a release that was found bad. It never holds a query's text.
type Refusal struct {
	By      Key       `json:"by"`
	Release Release   `json:"release"`
	Since   time.Time `json:"since"`
	Check   Check     `json:"check"`
	Why     string    `json:"why"`
	// Waiting has the release that each other cluster had waiting then.
	Waiting map[Key]string `json:"waiting,omitempty"`
	// Undo means that its cluster is to go back.
	Undo bool `json:"undo,omitempty"`
	// Untried means that somebody has refused it before it reached its cluster.
	Untried bool `json:"untried,omitempty"`
	// Doubted means that the good release has failed there in the same way. It is tried again once that works.
	Doubted bool `json:"doubted,omitempty"`
	// Overwritten means that an earlier daemon wrote the good template over its owner's, who may yet bring that back.
	Overwritten bool `json:"overwritten,omitempty"`
	// Mended means that its cluster has a good release again. Only the changes which that one dropped are left.
	Mended bool `json:"mended,omitempty"`
	// Fix has the changes of that release.
	Fix  []string `json:"fix,omitempty"`
	Sync Sync     `json:"sync,omitzero"`
	// From is set in a copy of another group's refusal, to GROUP or SITE/GROUP. By then has no namespace.
	// Echoes means that the original still stands.
	From   string `json:"from,omitempty"`
	Echoes bool   `json:"echoes,omitempty"`
}

// Cluster returns a cluster's state, or nil.
func (l *Ledger) Cluster(key Key) *ClusterState {
	if i, ok := sort.Find(len(l.Clusters), func(i int) int { return key.Compare(l.Clusters[i].Cluster) }); ok {
		return &l.Clusters[i]
	}
	return nil
}

// Rolling reports a cluster whose attempt is under way.
func (l *Ledger) Rolling(key Key) bool {
	state := l.Cluster(key)
	return state != nil && state.Attempt.UnderWay()
}

// Refusal returns the latest that a cluster has made and not mended, or nil.
func (l *Ledger) Refusal(by Key) *Refusal {
	for i, refusal := range slices.Backward(l.Refusals) {
		if refusal.By == by && !refusal.Mended {
			return &l.Refusals[i]
		}
	}
	return nil
}

// Latest returns the owner's newest release that has settled.
func (s *ClusterState) Latest() Release {
	if s.Attempt.State == StateGood {
		return s.Good
	}
	return s.Attempt.Wanted
}

// Waived reports a latest release that somebody has accepted without checks.
func (s *ClusterState) Waived() bool { return s.Accepted != "" && s.Accepted == s.Latest().ID }

// Pin returns what a set's new pods are to get. A set that has only just joined has none.
func (s *ClusterState) Pin(set string) (Version, bool) {
	if pin, moved := s.Pins[set]; moved {
		return pin, true
	}
	good, known := s.Good.Sets[set]
	return good, known
}

// Verdict is a State as people are shown it.
type Verdict string

// The verdicts.
const (
	VerdictPending   Verdict = "pending"
	VerdictCanary    Verdict = "canary"
	VerdictGood      Verdict = "good"
	VerdictUnchecked Verdict = "unchecked"
	VerdictBad       Verdict = "bad"
	VerdictUndone    Verdict = "undone"
)

// Verdict says how the cluster's latest release stands.
func (s *ClusterState) Verdict() Verdict {
	switch s.Attempt.State {
	case StateGood:
		return VerdictGood
	case StateCanary:
		return VerdictCanary
	case StateUnchecked:
		return VerdictUnchecked
	case StateRefused:
		return VerdictBad
	case StateUndone:
		return VerdictUndone
	}
	return VerdictPending
}
