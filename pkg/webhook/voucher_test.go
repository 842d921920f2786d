package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func vouchedRequest(voucher string) *admissionv1.AdmissionRequest {
	request := &admissionv1.AdmissionRequest{UID: "1", Kind: metav1.GroupVersionKind{Kind: "Pod"}, Namespace: "trino", Name: "a-0", DryRun: new(true)}
	request.Object.Raw = fmt.Appendf(nil, `{"metadata": {"selfLink": %q}}`, voucher)
	return request
}

// sendBehind returns nil for an HTTP error. The reviewer behind the vouchers allows everything.
func sendBehind(t *testing.T, vouchers *Vouchers, path string, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	t.Helper()
	review := admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request}
	body, err := json.Marshal(review)
	if err != nil {
		t.Fatal(err)
	}
	call, answer := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)), httptest.NewRecorder()
	call.Header.Set("Content-Type", "application/json")
	vouchers.Before(reviewer{maxSize: 1 << 20, decide: func(context.Context, *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
		return allow(), nil
	}}).ServeHTTP(answer, call)
	_ = json.Unmarshal(answer.Body.Bytes(), &review)
	return review.Response
}

func TestOnlyTheSecretPathGivesAVoucher(t *testing.T) {
	var vouchers Vouchers
	if sendBehind(t, &vouchers, model.VoucherPath, vouchedRequest("")) != nil || sendBehind(t, &vouchers, "/admission/pod", vouchedRequest("")).Allowed {
		t.Error("a replica that has no secret yet answered")
	}
	vouchers.Trust(model.Trust{Secrets: []string{"old", "new"}})
	for _, wrong := range []string{"", "ol", "old/", "other"} {
		if sendBehind(t, &vouchers, model.VoucherPath+wrong, vouchedRequest("")) != nil {
			t.Errorf("the path that ends in %q answered", wrong)
		}
	}
	for _, secret := range []string{"old", "new"} {
		var patch [1]struct{ Value string }
		if err := json.Unmarshal(sendBehind(t, &vouchers, model.VoucherPath+secret, vouchedRequest("")).Patch, &patch); err != nil {
			t.Fatal(err)
		}
		got := sendBehind(t, &vouchers, "/admission/pod", vouchedRequest(patch[0].Value))
		if !got.Allowed || string(got.Patch) != `[{"op":"remove","path":"/metadata/selfLink"}]` {
			t.Errorf("a vouched review got %v with the patch %s", got.Result, got.Patch)
		}
	}
}

func TestAVoucherServesOneRequestForAWhile(t *testing.T) {
	var vouchers Vouchers
	vouchers.Trust(model.Trust{Secrets: []string{"secret"}})
	voucher := func(secret string, age time.Duration) *admissionv1.AdmissionRequest {
		return vouchedRequest(sign(secret, vouchedRequest(""), time.Now().Add(-age).Unix()))
	}
	changed := func(change func(*admissionv1.AdmissionRequest)) *admissionv1.AdmissionRequest {
		request := voucher("secret", 0)
		change(request)
		return request
	}
	for name, request := range map[string]*admissionv1.AdmissionRequest{
		"none":              vouchedRequest(""),
		"another secret's":  voucher("guess", 0),
		"an old one":        voucher("secret", time.Hour),
		"another pod's":     changed(func(r *admissionv1.AdmissionRequest) { r.Name = "b-0" }),
		"another namespace": changed(func(r *admissionv1.AdmissionRequest) { r.Namespace = "other" }),
		"another kind's":    changed(func(r *admissionv1.AdmissionRequest) { r.Kind.Kind = "Eviction" }),
		"another user's":    changed(func(r *admissionv1.AdmissionRequest) { r.UserInfo.Username = "other" }),
		"a dry run's":       changed(func(r *admissionv1.AdmissionRequest) { r.DryRun = nil }),
	} {
		if got := sendBehind(t, &vouchers, "/admission/pod", request); got.Allowed || got.Result.Code != http.StatusTooManyRequests {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
