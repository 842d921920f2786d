// Package webhook answers the API server's admission reviews of evictions, of writes to sets, and of their scaling.
package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// patience is the longest that an answer takes. The API server turns silence into a 500, or with Ignore into a yes.
const patience = 8 * time.Second

// reviewer serves the reviews of some kinds of object, or without kinds of any. An error from decide means that the review is malformed.
type reviewer struct {
	kinds   []string
	maxSize int64
	decide  func(context.Context, *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error)
}

func (h reviewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), timeLimit(r))
	defer cancel()
	release, err := largeReviews.enter(ctx, w, r, h.maxSize)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer release()
	review, code, err := h.read(w, r)
	if err != nil {
		http.Error(w, err.Error(), code)
		return
	}
	response, err := h.answer(ctx, w, review.Request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response.UID = review.Request.UID
	w.Header().Set("Content-Type", "application/json")
	// Only a caller that has gone makes this fail.
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

// timeLimit stays within the time that the API server says it will wait.
func timeLimit(r *http.Request) time.Duration {
	if theirs, err := time.ParseDuration(r.URL.Query().Get("timeout")); err == nil && theirs > 0 {
		return min(patience, theirs-theirs/5)
	}
	return patience
}

func (h reviewer) read(w http.ResponseWriter, r *http.Request) (review admissionv1.AdmissionReview, code int, err error) {
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		return review, http.StatusUnsupportedMediaType, errors.New("a review must be sent as application/json")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.maxSize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return review, http.StatusRequestEntityTooLarge, fmt.Errorf("the review is past the limit of %d MiB", h.maxSize>>20)
	}
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("the review cannot be read: %w", err)
	case review.GroupVersionKind() != admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"):
		err = fmt.Errorf("the body is not an AdmissionReview of %s", admissionv1.SchemeGroupVersion)
	case review.Request == nil || review.Request.UID == "" || review.Request.Namespace == "":
		err = errors.New("the review has no request with a uid and a namespace")
	case h.kinds != nil && !slices.Contains(h.kinds, review.Request.Kind.Kind):
		err = fmt.Errorf("this path reviews the kind %s, not %.63q", strings.Join(h.kinds, " or "), review.Request.Kind.Kind)
	}
	return review, http.StatusBadRequest, err
}

func allow() *admissionv1.AdmissionResponse { return &admissionv1.AdmissionResponse{Allowed: true} }

// deny sets no retryAfterSeconds: client-go would retry in silence, and kubectl drain never print the message.
func deny(code int32, reason metav1.StatusReason, message string) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{Result: &metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}
