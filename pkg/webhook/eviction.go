package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// ownPod matches the pods of the daemon's Deployment, whose random ending can pass for an ordinal.
var ownPod = regexp.MustCompile(`^` + model.Name + `-[a-z0-9]+-[a-z0-9]{5}$`)

// Cache is what finds a pod's group.
type Cache interface {
	Unreadable() model.Reason
	Set(model.Key) *model.SetObject
	Pods(set model.Key) []*model.Pod
	Ledger(group string) model.Record
	LedgerGroups() []string
	ReadLedger(ctx context.Context, group string) (model.Record, error)
	// Counts reports whether it watches sets whose pods have no ordinals, which Owner finds.
	Counts() bool
	Owner(pod model.Key) *model.SetObject
	StandbyGroup(pod model.Key) string
}

// EvictionOptions is what the eviction webhook needs.
type EvictionOptions struct {
	World controller.World
	Cache Cache
	// Namespace is the daemon's own.
	Namespace string
	Logger    log.Logger
	Events    controller.Events
	Troubles  Troubles
	Registry  prometheus.Registerer
}

type evictions struct {
	EvictionOptions
	gate   *gate
	report *report
}

// Evictions returns the handler that lets an eviction through only once the ledger holds it.
func Evictions(opts EvictionOptions) http.Handler {
	report := newReport(opts)
	e := &evictions{EvictionOptions: opts, gate: newGate(opts.World, report), report: report}
	return reviewer{kinds: []string{"Eviction"}, maxSize: 1 << 20, decide: e.review}
}

func (e *evictions) review(ctx context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	eviction, err := readEviction(request)
	if err != nil {
		return nil, err
	}
	group, unknown := e.groupOf(ctx, eviction.Pod)
	verdict := plan.Answer{Reason: unknown}
	switch {
	case group == "" && unknown.None():
		return allow(), nil
	case e.World.DryRun:
		e.report.would(group, eviction.Pod, unknown.Or(e.gate.guess(group, eviction).Reason))
		return allow(), nil
	case unknown.None():
		verdict = e.gate.decide(ctx, group, eviction)
	}
	e.report.count(group, verdict)
	if no := verdict.Reason; !no.None() {
		// kubectl drain retries this code alone.
		return deny(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, fmt.Sprintf("%s: %s", no.Code, no)), nil
	}
	response := allow()
	if warning := overdue(verdict); !warning.None() {
		response.Warnings = []string{warning.String()}
	}
	return response, nil
}

func readEviction(request *admissionv1.AdmissionRequest) (plan.Eviction, error) {
	if request.Name == "" || request.Operation != admissionv1.Create {
		return plan.Eviction{}, errors.New("the review is not of a CREATE that names a pod")
	}
	var object policyv1.Eviction
	if err := json.Unmarshal(request.Object.Raw, &object); err != nil {
		return plan.Eviction{}, fmt.Errorf("the review's object is not an Eviction: %w", err)
	}
	options := ptr.Deref(object.DeleteOptions, metav1.DeleteOptions{})
	eviction := plan.Eviction{
		Pod: model.Key{Namespace: request.Namespace, Name: request.Name},
		// kubectl drain --dry-run=server sets only the second.
		DryRun: ptr.Deref(request.DryRun, false) || len(options.DryRun) > 0,
	}
	if options.Preconditions != nil {
		eviction.UID = string(ptr.Deref(options.Preconditions.UID, ""))
	}
	return eviction, nil
}

// groupOf returns "" for a pod of no group, or says why that cannot be known.
func (e *evictions) groupOf(ctx context.Context, pod model.Key) (group string, unknown model.Reason) {
	if group := e.Cache.StandbyGroup(pod); group != "" {
		return group, model.Reason{}
	}
	key, _, ok := pod.Slot()
	counts := e.Cache.Counts()
	if !ok && !counts || pod.Namespace == e.Namespace && ownPod.MatchString(pod.Name) {
		return "", model.Reason{}
	}
	if unknown := e.Cache.Unreadable(); !unknown.None() {
		return "", unknown
	}
	if counts {
		if owner := e.Cache.Owner(pod); owner != nil {
			return owner.Group(), model.Reason{}
		}
	}
	if !ok {
		return "", model.Reason{}
	}
	set := e.Cache.Set(key)
	if set != nil && set.Group() != "" {
		return set.Group(), model.Reason{}
	}
	// While a set is re-created with larger volumes, only its ledger knows of it. The cache of that may lag behind
	// the set's, so a StatefulSet's pod that has lost its set is worth a live read.
	orphaned := set == nil && len(e.Cache.Pods(key)) > 0
	for _, group := range e.Cache.LedgerGroups() {
		record := e.Cache.Ledger(group)
		if orphaned {
			var err error
			if record, err = e.Cache.ReadLedger(ctx, group); err != nil {
				return "", model.Because(model.CodeRequestFailed, "cannot tell whether the set of pod %s is being re-created: %v", pod.Name, err)
			}
		}
		if state, err := ledger.Decode(record); err == nil && state.Resize.Set == key {
			return group, model.Reason{}
		}
	}
	return "", model.Reason{}
}
