package webhook

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"golang.org/x/sync/semaphore"
)

func TestOnlyLargeReviewsWaitForRoom(t *testing.T) {
	own := room{semaphore.NewWeighted(roomBytes)}
	enter := func(size int64, wait bool) (func(), error) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if !wait {
			cancel()
		}
		return own.enter(ctx, httptest.NewRecorder(), &http.Request{ContentLength: size}, maxSetReview)
	}
	leave, err := enter(maxSetReview, true)
	if err != nil {
		t.Fatalf("the largest review finds no room alone: %v", err)
	}
	if own.free.TryAcquire(1) {
		t.Error("there is room beside the largest review")
	}
	if _, err := enter(smallReview, false); err != nil {
		t.Errorf("a small review waits: %v", err)
	}
	for _, size := range []int64{smallReview + 1, -1} {
		if _, err := enter(size, false); err == nil {
			t.Errorf("a review of %d bytes does not wait", size)
		}
	}
	if leave(); !own.free.TryAcquire(roomBytes) {
		t.Error("the room is not given back")
	}
}
