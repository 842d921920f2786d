package model

// The annotations with which the daemon tells a GitOps tool how a set's cluster stands.
const (
	AnnotationState  = Name + "/state"
	AnnotationReason = Name + "/reason"
	// AnnotationGeneration is the generation that a state which ends a sync's wait is about.
	AnnotationGeneration = Name + "/state-generation"
)

// OwnAnnotations lists those, and the signature. A set that leaves its group keeps none.
var OwnAnnotations = []string{AnnotationState, AnnotationReason, AnnotationGeneration, AnnotationSteeredBy}

// Health is the value of AnnotationState.
type Health string

// The healths.
const (
	HealthDone        Health = "done"
	HealthProgressing Health = "progressing"
	// HealthSuspended waits for a person or a window.
	HealthSuspended Health = "suspended"
	// HealthDegraded does not get its release without a fix.
	HealthDegraded Health = "degraded"
)

// AnnotationApplication is how Argo CD says which Application an object is from. The name comes before the first colon.
const AnnotationApplication = "argocd.argoproj.io/tracking-id"
