package model

import (
	"crypto/sha256"
	"fmt"
	"sort"
	"strings"
	"time"
)

// Annotations on a set that concern its cluster's release.
const (
	// AnnotationRestart makes one release of the labelled pods that were made up to this time.
	AnnotationRestart = "trino-rollout/restart"
	// AnnotationVerdict holds a Ruling, such as "abort 3fa2c19e07b4 2030-01-31T22:00:00.1Z".
	AnnotationVerdict = "trino-rollout/verdict"
	// AnnotationUndone is written by the daemon, together with the template that it puts back.
	AnnotationUndone = "trino-rollout/undone"
)

// Ruling is a person's word on one release. It is obeyed once.
type Ruling struct {
	Order   Order
	Release string
	// At tells one ruling from the next.
	At time.Time
}

// String is the value of AnnotationVerdict.
func (r Ruling) String() string {
	return fmt.Sprint(r.Order, " ", r.Release, " ", r.At.UTC().Format(time.RFC3339Nano))
}

// Order is what a Ruling asks for.
type Order string

// The orders.
const (
	OrderAbort Order = "abort"
	OrderUndo  Order = "undo"
	// OrderAccept overrules every check; OrderPass only ends the canary.
	OrderAccept Order = "accept"
	OrderPass   Order = "pass"
)

// Version is what the new pods of one set pick up.
type Version struct {
	Revision string `json:"revision"`
	Config   string `json:"config,omitempty"`
	// Restart is RestartUpTo, in seconds since 1970.
	Restart int64 `json:"restart,omitempty"`
}

// Wanted returns what the set's new pods pick up. It can be trusted once the set is Judged.
func (s *Set) Wanted() Version {
	return Version{Revision: s.Revision, Config: s.Config, Restart: max(0, s.RestartUpTo.Unix())}
}

// ReleaseID changes at once when the set's pods get something new to pick up, where Newest follows later.
func (s *Set) ReleaseID() string {
	if s.RestartUpTo.IsZero() {
		return s.Template.Hash + s.Config
	}
	return fmt.Sprintf("%s%s@%d", s.Template.Hash, s.Config, s.RestartUpTo.Unix())
}

// ReleaseID names the cluster's newest release.
func (c *Cluster) ReleaseID() string {
	sum := sha256.New()
	for _, set := range c.Sets {
		_, _ = fmt.Fprintln(sum, set.Wanted())
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}

// VerdictState is how far the judging of a release has got.
type VerdictState string

// The states.
const (
	// VerdictPending lasts from a release's arrival until it has passed the probe and the rehearsal.
	VerdictPending VerdictState = "pending"
	VerdictCanary  VerdictState = "canary"
	VerdictGood    VerdictState = "good"
	VerdictBad     VerdictState = "bad"
	// VerdictUndone is a cluster that is back in service on what it ran before a bad release.
	VerdictUndone VerdictState = "undone"
)

// Check is a way in which a release can be found bad.
type Check string

// The checks.
const (
	CheckProbe     Check = "probe"
	CheckRehearsal Check = "rehearsal"
	CheckCanary    Check = "canary"
	CheckPromQL    Check = "promql"
	CheckAbort     Check = "abort"
)

// Verdict is on a cluster's latest release. Its JSON is a stored format. Its maps and lists are replaced, never changed.
type Verdict struct {
	Cluster Key          `json:"cluster"`
	Release string       `json:"release"`
	State   VerdictState `json:"state"`
	Since   time.Time    `json:"since"`
	// Sets has the release by the name of each set, and Good what the cluster ran before it.
	Sets map[string]Version `json:"sets,omitempty"`
	Good map[string]Version `json:"good,omitempty"`
	// Changes has what is new in it, as in Template.Fields.
	Changes []string `json:"changes,omitempty"`
	// Restarted means that a pod has been restarted for it; Waved, that its first wave has passed the checks.
	Restarted bool `json:"restarted,omitempty"`
	Waved     bool `json:"waved,omitempty"`
	// FailedBefore means that the cluster failed the probe, or had no coordinator, when its workers began to get the release.
	FailedBefore bool `json:"failedBefore,omitempty"`
	// Sample names the release before which queries were sampled, and Before is how they had fared then.
	Sample string `json:"sample,omitempty"`
	Before Tally  `json:"before,omitzero"`
	// Until is the end of the canary. It is zero while the cluster is not in service.
	Until time.Time `json:"until,omitzero"`
	// Failed is the check that a bad one has failed.
	Failed Check `json:"failed,omitempty"`
	// Notes says what the checks found, or could not tell.
	Notes map[Check]string `json:"notes,omitempty"`
	// Bad holds the group. It outlasts its release, for as long as another cluster could still get the same.
	Bad Refusal `json:"bad,omitzero"`
	// Ruled is the time of the last Ruling that was obeyed, and Accepted the release that needs no check.
	Ruled    time.Time `json:"ruled,omitzero"`
	Accepted string    `json:"accepted,omitempty"`
}

// Tally counts ended queries.
type Tally struct {
	Queries int `json:"queries"`
	Failed  int `json:"failed"`
}

// Refusal records a release that was found bad. It never holds a query's text.
type Refusal struct {
	Release string    `json:"release"`
	Since   time.Time `json:"since"`
	Check   Check     `json:"check"`
	Why     string    `json:"why"`
	// Sets and Changes are those of its Verdict.
	Sets    map[string]Version `json:"sets,omitempty"`
	Changes []string           `json:"changes,omitempty"`
	// Waiting has the release that each other cluster had waiting then.
	Waiting map[Key]string `json:"waiting,omitempty"`
	// Undo is when the good templates were asked for, and Tried when they were last written. Restored means that they came back.
	Undo     time.Time `json:"undo,omitzero"`
	Tried    time.Time `json:"tried,omitzero"`
	Restored bool      `json:"restored,omitempty"`
	// Stray means that no check of its own failed: a part of a release that another cluster refused has broken it.
	Stray bool `json:"stray,omitempty"`
	// Mended means that a later release has proved good. Only the Changes which that one dropped are still held.
	Mended bool `json:"mended,omitempty"`
}

// None reports that no release stands refused.
func (r Refusal) None() bool { return r.Release == "" }

// Stands reports a refusal that no later release has mended.
func (r Refusal) Stands() bool { return !r.None() && !r.Mended }

// Refused reports a verdict that is there, and calls its cluster's present release bad.
func (v *Verdict) Refused() bool { return v != nil && v.State == VerdictBad }

// Open reports a verdict that is there, and still to be reached.
func (v *Verdict) Open() bool {
	return v != nil && (v.State == VerdictPending || v.State == VerdictCanary)
}

// Waived reports a verdict that is there, and whose release somebody has accepted without checks.
func (v *Verdict) Waived() bool { return v != nil && v.Accepted == v.Release }

// Verdict returns the verdict on a cluster's latest release, or nil. It follows a new release once that has settled.
func (l *Ledger) Verdict(cluster Key) *Verdict {
	if i, ok := sort.Find(len(l.Verdicts), func(i int) int { return cluster.Compare(l.Verdicts[i].Cluster) }); ok {
		return &l.Verdicts[i]
	}
	return nil
}

// Bad returns a verdict whose bad release has been neither mended nor accepted, or nil.
func (l *Ledger) Bad() *Verdict {
	return find(l.Verdicts, func(v *Verdict) bool { return v.Bad.Stands() })
}

// FieldName returns what people call an entry of Template.Fields, such as "env JAVA_OPTS".
func FieldName(field string) string {
	name, _, _ := strings.Cut(field, "=")
	return name
}
