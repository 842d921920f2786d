package model

import (
	"fmt"
	"time"
)

// Annotations on a set that concern its cluster's release.
const (
	// AnnotationRestart makes one release of the labelled pods that were made up to this time.
	AnnotationRestart = "trino-rollout/restart"
	// AnnotationVerdict holds a Ruling, such as "abort 3fa2c19e07b4 2030-01-31T22:00:00.1Z".
	AnnotationVerdict = "trino-rollout/verdict"
	// AnnotationUndone is on the StatefulSets whose template an earlier release of the daemon wrote.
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
