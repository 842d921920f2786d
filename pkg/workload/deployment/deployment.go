// Package deployment makes a Deployment a set. It is all that knows of ReplicaSets.
//
// A webhook pauses the Deployment in the write that changes its template. The live ReplicaSet then gets the template
// that the set is pinned to, and so acts like an OnDelete StatefulSet. Once no old pod is left, the Deployment is
// resumed, and Kubernetes finds nothing to do. Every step follows from the objects alone, so any leader can take the next.
package deployment

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// LabelRevision marks a template that was copied into a ReplicaSet, and so the pods made from it.
	LabelRevision = model.Name + "/revision"
	// annotationUnmarked sits beside that mark, and has the revision of the pods that lack it.
	annotationUnmarked = model.Name + "/unmarked-revision"
	// annotationNumber is Kubernetes' own count, by which kubectl rollout undo goes back.
	annotationNumber = "deployment.kubernetes.io/revision"
	// PodSelector picks the pods of all Deployments.
	PodSelector = appsv1.DefaultDeploymentUniqueLabelKey
)

// Deployment is the part of the API object that the daemon uses. It is never changed once made.
type Deployment struct {
	// Set has what all kinds share. Join adds what depends on the ReplicaSets.
	Set    model.SetObject
	Paused bool
	// Held means that the pause is the daemon's.
	Held bool
	// Recognised means that Kubernetes counts every pod as of the present template.
	Recognised bool
	// Webhook means that something pauses it when its template changes.
	Webhook bool

	hashes hashes
	// names has, by hash, the revisions that differ from it.
	names map[string]string
}

// ReplicaSet is the part of the API object that the daemon uses. It is never changed once made.
type ReplicaSet struct {
	model.Key
	UID, OwnerUID, ResourceVersion string
	Generation                     int64
	// Observed means that no pod will be made from an earlier template any more.
	Observed bool
	// Wanted means that it should have pods; Active, that it has or should have.
	Wanted, Active bool
	Created        time.Time
	Number         int64
	// Template leaves out the marks.
	Template model.Template
	// Unmarked is the revision of its pods without a mark. It is empty unless its template is marked.
	Unmarked string

	hashes hashes
	// mark is the revision that its template is marked with.
	mark string
}

func (r *ReplicaSet) marked() bool { return r.Unmarked != "" }

// makes returns the revision of its next pod. A mark counts, since a newer Kubernetes may change the hash of a copied template.
func (r *ReplicaSet) makes() string {
	if r.marked() {
		return r.mark
	}
	return r.Template.Hash
}

func (r *ReplicaSet) object() model.Object {
	return model.Object{APIVersion: "apps/v1", Kind: "ReplicaSet", Key: r.Key, UID: r.UID}
}

// revisionOf says which template a pod was made from. Without a mark on the template all pods are of that one,
// whatever they bear: a newer Kubernetes may add a default, and so change every hash.
func (r *ReplicaSet) revisionOf(pod *model.Pod) string {
	if !r.marked() {
		return r.Template.Hash
	}
	return cmp.Or(pod.Labels[LabelRevision], r.Unmarked)
}

// bare returns a template as its owner wrote it.
func bare(in *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	out := *in
	out.Labels, out.Annotations = maps.Clone(in.Labels), maps.Clone(in.Annotations)
	delete(out.Labels, PodSelector)
	delete(out.Labels, LabelRevision)
	delete(out.Annotations, annotationUnmarked)
	return &out
}

// workload is a Deployment with its ReplicaSets.
type workload struct {
	*Deployment
	sets []*ReplicaSet
	// live is the one that makes its pods, or nil.
	live *ReplicaSet
	// several means that Kubernetes is moving pods from one to another.
	several bool
}

// Join makes a set of a Deployment and the ReplicaSets that it controls.
func Join(d *Deployment, sets []*ReplicaSet) *model.SetObject {
	w := &workload{Deployment: d, sets: sets}
	wanted := slices.DeleteFunc(slices.Clone(sets), func(r *ReplicaSet) bool { return !r.Wanted })
	if w.several = len(wanted) > 1; len(sets) > 0 {
		w.live = slices.MaxFunc(sets, w.compare)
	}
	return w.set()
}

// compare ranks the ReplicaSet highest that last had pods.
func (w *workload) compare(a, b *ReplicaSet) int {
	current := func(r *ReplicaSet) int { return rank(w.Paused && r.marked() || !w.Paused && w.matches(r)) }
	return cmp.Or(rank(a.Wanted)-rank(b.Wanted), rank(a.Active)-rank(b.Active), current(a)-current(b), cmp.Compare(a.Number, b.Number), b.Created.Compare(a.Created), b.Compare(a.Key))
}

// matches reports a ReplicaSet that Kubernetes takes for that of the present template.
func (w *workload) matches(r *ReplicaSet) bool {
	return r != nil && !r.marked() && r.Template.Hash == w.Set.Template.Hash
}

func (w *workload) set() *model.SetObject {
	set := w.Set
	if set.Workload, set.Revision = w, set.Template.Hash; w.live != nil && w.Held {
		set.Making = w.live.makes()
	}
	set.OnDelete = !w.several && (w.Webhook || w.Held)
	// Unless it is paused, Kubernetes is about to make the ReplicaSet that it lacks.
	set.StatusCurrent = set.StatusCurrent && (w.Paused || w.several || w.matches(w.live))
	return &set
}

// Live returns the ReplicaSet that makes the pods of a set that Join has made, or nil.
func Live(set *model.SetObject) *ReplicaSet { return set.Workload.(*workload).live }

// Kind implements model.Workload.
func (w *workload) Kind() string { return model.KindDeployment }

// Numbered implements model.Workload.
func (w *workload) Numbered() bool { return false }

// Templates implements model.Workload.
func (w *workload) Templates() []*model.SavedTemplate {
	all := []*model.SavedTemplate{{Revision: w.Set.Template.Hash, Template: &w.Set.Template, In: w.set().Object()}}
	for _, r := range w.sets {
		all = append(all, &model.SavedTemplate{Revision: r.Template.Hash, Template: &r.Template, In: r.object()})
	}
	return all
}

// Kubernetes cuts a generated name to maxName characters, of which the last five are random.
const (
	maxName = 63
	maxStem = maxName - 5
)

var podEnding = regexp.MustCompile(`^[a-z0-9]+-[a-z0-9]{5}$`)

// MayOwn implements model.Workload.
func (w *workload) MayOwn(pod string) bool {
	stem := w.Set.Name + "-"
	ending, ok := strings.CutPrefix(pod, stem[:min(len(stem), maxStem)])
	return ok && (len(pod) == maxName || podEnding.MatchString(ending))
}
