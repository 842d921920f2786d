package api

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Timeout is how long any request but a watch may take.
const Timeout = 15 * time.Second

// Refused reports a request that had no effect, and that a retry would not get through.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
