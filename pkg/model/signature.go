package model

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// AnnotationSteeredBy names who last paused, promoted or otherwise steered a set, after a digest of what they wrote.
const AnnotationSteeredBy = "trino-rollout/steered-by"

// Steering changes whenever somebody steers a set by its annotations.
func Steering(annotations map[string]string) string {
	sum := sha256.New()
	for _, key := range []string{AnnotationPaused, AnnotationGrafanaPaused, AnnotationVerdict, AnnotationApproved, AnnotationExpedite} {
		_, _ = fmt.Fprintln(sum, annotations[key])
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:4])
}

// Signature is the value of AnnotationSteeredBy for a user who has left a set with these annotations.
func Signature(annotations map[string]string, user string) string {
	return fmt.Sprintf("%s %.200s", Steering(annotations), user)
}

// SteeredBy returns who last steered the set, or "" if they left no name.
func (s *SetObject) SteeredBy() string {
	if digest, user, signed := strings.Cut(s.Annotations[AnnotationSteeredBy], " "); signed && digest == Steering(s.Annotations) {
		return user
	}
	return ""
}
