package model

import "time"

// DryRun is what the API server last said to deleting a pod. Without Err it would do so.
type DryRun struct {
	Err string
	// Refused is set in the answer to a real delete, and not to a dry run. It is the time of that delete's hold.
	Refused time.Time
}
