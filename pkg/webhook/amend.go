package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/util/runtime"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxSetReview fits an old and a new object, each as large as the API server's 3 MiB limit on a request.
const maxSetReview = 7 << 20

// amender amends or refuses the writes of one kind of set.
type amender[T any] struct {
	kind   string
	dryRun bool
	logger log.Logger
	// amend changes next in place, or returns why the write is refused. old is nil when the set is created.
	amend func(ctx context.Context, request *admissionv1.AdmissionRequest, old, next *T) (refusal error)
}

func (a amender[T]) handler() http.Handler {
	return reviewer{kinds: []string{a.kind}, maxSize: maxSetReview, decide: a.review}
}

func (a amender[T]) review(ctx context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	old, next, err := readWrite[T](request)
	if err != nil {
		return nil, err
	}
	sent, err := json.Marshal(next)
	if err != nil {
		return nil, err
	}
	switch refusal := a.amend(ctx, request, old, next); {
	case refusal != nil && a.dryRun:
		return would(a.logger, request, "would refuse a write: "+refusal.Error()), nil
	case refusal != nil:
		return deny(http.StatusForbidden, metav1.StatusReasonForbidden, refusal.Error()), nil
	}
	if old != nil {
		noteWhoSteers(any(old).(metav1.Object), any(next).(metav1.Object), request.UserInfo.Username)
		keepTimes(any(old).(metav1.Object), any(next).(metav1.Object))
	}
	return withPatch(a.logger, a.dryRun, request, sent, next)
}

// noteWhoSteers names the user, whatever tool they used and whatever name they gave. A set in no group bears no name.
func noteWhoSteers(old, next metav1.Object, user string) {
	if annotations := next.GetAnnotations(); next.GetLabels()[model.LabelGroup] == "" {
		delete(annotations, model.AnnotationSteeredBy)
	} else if user != "" && model.Steering(annotations) != model.Steering(old.GetAnnotations()) {
		next.SetAnnotations(model.With(annotations, model.AnnotationSteeredBy, model.Signature(annotations, user)))
	}
}

var timeless = func() conversion.Equalities {
	equal := equality.Semantic.Copy()
	runtime.Must(equal.AddFunc(func(a, b metav1.ManagedFieldsEntry) bool {
		a.Time, b.Time = nil, nil
		return equality.Semantic.DeepEqual(a, b)
	}))
	return equal
}()

// keepTimes lets an apply that has been amended to what is stored write nothing. The API server would see to that
// itself, but takes the voucher for a change. An owner that keeps applying would then outrun every conditional write.
func keepTimes(old, next metav1.Object) {
	if old.SetSelfLink(next.GetSelfLink()); timeless.DeepEqual(old, next) {
		next.SetManagedFields(old.GetManagedFields())
	}
}

// withPatch allows a write with the patch that leads from sent to next, after some operations of the caller's.
// Both sides went through our types, so fields of a newer Kubernetes are in neither, and survive.
func withPatch[T any](logger log.Logger, dryRun bool, request *admissionv1.AdmissionRequest, sent []byte, next *T, first ...jsonpatch.Operation) (*admissionv1.AdmissionResponse, error) {
	to, err := json.Marshal(next)
	if err != nil {
		return nil, err
	}
	operations, err := jsonpatch.CreatePatch(sent, to)
	if operations = append(first, operations...); err != nil || len(operations) == 0 {
		return allow(), err
	}
	patch, err := json.Marshal(operations)
	if dryRun {
		if request.Kind.Kind == "Pod" {
			// A template's variables may be secret.
			return would(logger, request, "would give a pod its pin"), err
		}
		return would(logger, request, "would amend a write with "+string(patch)), err
	}
	return &admissionv1.AdmissionResponse{Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}, err
}

func would(logger log.Logger, request *admissionv1.AdmissionRequest, action string) *admissionv1.AdmissionResponse {
	_ = level.Info(logger).Log("msg", "dry run", "set", request.Name, "action", action)
	return allow()
}

func readWrite[T any](request *admissionv1.AdmissionRequest) (old, next *T, err error) {
	if request.Operation != admissionv1.Create && request.Operation != admissionv1.Update {
		return nil, nil, errors.New("the review is not of a CREATE or an UPDATE")
	}
	next = new(T)
	if err := json.Unmarshal(request.Object.Raw, next); err != nil {
		return nil, nil, fmt.Errorf("the review's object is not a %s: %w", request.Kind.Kind, err)
	}
	if request.Operation == admissionv1.Update {
		old = new(T)
		if err := json.Unmarshal(request.OldObject.Raw, old); err != nil {
			return nil, nil, fmt.Errorf("the review's oldObject is not a %s: %w", request.Kind.Kind, err)
		}
	}
	return old, next, nil
}
