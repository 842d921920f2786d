package webhook

import (
	"context"
	"errors"
	"net/http"

	"golang.org/x/sync/semaphore"
)

const (
	// smallReview is what never waits. Every eviction's review is far smaller.
	smallReview = 128 << 10
	roomBytes   = 3 << 20
)

// room bounds the bytes of the large reviews that are answered at once, since each takes several times its size.
type room struct{ free *semaphore.Weighted }

// largeReviews is for all paths together, as the memory is.
var largeReviews = room{semaphore.NewWeighted(roomBytes)}

// enter waits before the body is read, which leaves it with its sender meanwhile.
func (room room) enter(ctx context.Context, w http.ResponseWriter, r *http.Request, maxSize int64) (leave func(), err error) {
	size := r.ContentLength
	if size < 0 {
		size = maxSize
	}
	if size <= smallReview {
		return func() {}, nil
	}
	size = min(size, roomBytes)
	if room.free.Acquire(ctx, size) != nil {
		return nil, errors.New("too many large objects are being reviewed at once; send this one again")
	}
	// A sender that stalls must not keep the room.
	deadline, _ := ctx.Deadline()
	_ = http.NewResponseController(w).SetReadDeadline(deadline)
	return func() { room.free.Release(size) }, nil
}
