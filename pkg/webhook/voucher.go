package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// voucherField carries a voucher. Kubernetes passes it from one webhook to the next, and never stores it.
	voucherField = "/metadata/selfLink"
	// voucherLife allows for the difference between two replicas' clocks.
	voucherLife = 5 * time.Minute

	unvouched = "trino-rollout cannot tell that this review is from the API server; try again, and if it lasts run `trino-rollout doctor`"
)

// Vouchers tells the API server's reviews from anybody else's.
//
// The API server presents no credential, but it can be given a secret path. A guard cannot use one itself, since a
// failed call shows its URL to the user. So each guard has a twin before it, whose failures are ignored and so never
// shown. The twin has the secret path, and signs the request. The guard answers only what is signed.
//
// The zero value accepts nothing.
type Vouchers struct{ trust atomic.Pointer[model.Trust] }

// Trust replaces what is accepted.
func (v *Vouchers) Trust(trust model.Trust) { v.trust.Store(&trust) }

type trustKey struct{}

// Before serves the secret path, and has every reviewer behind next ask for a voucher.
func (v *Vouchers) Before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		trust := ptr.Deref(v.trust.Load(), model.Trust{})
		given, wantsVoucher := strings.CutPrefix(r.URL.Path, model.VoucherPath)
		switch {
		case !wantsVoucher:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), trustKey{}, trust)))
		//guard:voucher-needs-the-secret=true
		case slices.ContainsFunc(trust.Secrets, func(secret string) bool { return hmac.Equal([]byte(secret), []byte(given)) }):
			reviewer{maxSize: maxSetReview, decide: func(_ context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
				// A change would have the guard called again.
				if vouched(trust.Secrets, request, time.Now()) {
					return allow(), nil
				}
				return patched(allow(), jsonpatch.NewOperation("add", voucherField, sign(given, request, time.Now().Unix())))
			}}.ServeHTTP(w, r)
		default:
			http.NotFound(w, r)
		}
	})
}

// sign names the request and its sender, so that a later webhook which sees the voucher can use it for no other.
func sign(secret string, r *admissionv1.AdmissionRequest, at int64) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d %t %q", at, ptr.Deref(r.DryRun, false),
		[]string{string(r.Operation), r.Kind.Kind, r.Resource.Resource, r.Namespace, r.Name, r.UserInfo.Username})
	return fmt.Sprintf("%d-%x", at, mac.Sum(nil))
}

func vouched(secrets []string, request *admissionv1.AdmissionRequest, now time.Time) bool {
	var object struct {
		Metadata struct{ SelfLink string }
	}
	_ = json.Unmarshal(request.Object.Raw, &object) // What is no object has no voucher.
	voucher := object.Metadata.SelfLink
	stamp, _, _ := strings.Cut(voucher, "-")
	at, err := strconv.ParseInt(stamp, 10, 64)
	//guard:voucher-expires
	if err != nil || now.Sub(time.Unix(at, 0)).Abs() > voucherLife {
		return false
	}
	//guard:voucher-is-signed=true
	return slices.ContainsFunc(secrets, func(secret string) bool { return hmac.Equal([]byte(voucher), []byte(sign(secret, request, at))) })
}

// answer has a review decided, if it needs no voucher or has one.
func (h reviewer) answer(ctx context.Context, w http.ResponseWriter, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	trust, asked := ctx.Value(trustKey{}).(model.Trust)
	if !asked || trust.Anybody {
		return h.decide(ctx, request)
	}
	//guard:review-needs-a-voucher
	if !vouched(trust.Secrets, request, time.Now()) {
		// A real caller's twin failed. An HTTP error would let it pass under Ignore, and its retry may suit another replica.
		w.Header().Set("Connection", "close")
		return deny(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, unvouched), nil
	}
	response, err := h.decide(ctx, request)
	// Only a dry run returns the voucher, which GitOps tools would take for drift. An eviction returns no object.
	if err != nil || !response.Allowed || !ptr.Deref(request.DryRun, false) || request.Kind.Kind == "Eviction" {
		return response, err
	}
	return patched(response, jsonpatch.NewOperation("remove", voucherField, nil))
}

// patched adds one operation to a response's patch.
func patched(response *admissionv1.AdmissionResponse, operation jsonpatch.Operation) (_ *admissionv1.AdmissionResponse, err error) {
	var earlier []json.RawMessage
	if response.Patch != nil {
		if err := json.Unmarshal(response.Patch, &earlier); err != nil {
			return nil, err
		}
	}
	response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	response.Patch, err = json.Marshal(append(earlier, json.RawMessage(operation.Json())))
	return response, err
}
