package model

import "time"

// Trial is what the API server last said to deleting a pod. Without Err it would do so.
type Trial struct {
	At  time.Time
	Err string
	// Refused means that this was the answer to a real delete, and not to a dry run.
	Refused bool
}
