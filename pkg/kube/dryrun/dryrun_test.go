package dryrun_test

import (
	"context"
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trino-rollout/trino-rollout/pkg/kube/dryrun"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var (
	denied = apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "a-0", errors.New("protected"))
	pod    = model.Restart{Set: &model.Set{SetObject: &model.SetObject{}}, Pod: &model.Pod{Name: "a-0", UID: "1"}}
)

type server struct {
	*dryrun.Asker
	err   error
	tries int
	now   time.Time
}

func serve(err error) *server {
	s := &server{err: err, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.Asker = dryrun.New(func(context.Context, model.Key, string) error { s.tries++; return s.err }, func() time.Time { return s.now })
	return s
}

func (s *server) after(t *testing.T, d time.Duration) model.DryRun {
	s.now = s.now.Add(d)
	s.Ask(t.Context(), []model.Restart{pod})
	return s.Answers()["1"]
}

func TestARefusalIsAskedAgainEveryFiveSeconds(t *testing.T) {
	s := serve(denied)
	s.after(t, 0)
	s.err = nil
	if got := s.after(t, 4*time.Second); got.Err != denied.Error() || s.tries != 1 {
		t.Errorf("%+v after %d tries, want the first refusal", got, s.tries)
	}
	if got := s.after(t, time.Second); got.Err != "" || len(s.Answers()) != 1 {
		t.Errorf("%+v, want a yes", got)
	}
}

func TestARefusalThatDryRunsMissStandsForLong(t *testing.T) {
	s := serve(nil)
	s.Deleted(t.Context(), pod, &model.Hold{At: s.now}, s.now, denied)
	if got := s.after(t, 14*time.Minute); got.Refused.IsZero() {
		t.Errorf("%+v, want the refusal", got)
	}
	if got := s.after(t, time.Minute); got.Err != "" {
		t.Errorf("%+v, want a yes", got)
	}
}

func TestADeleteThatMayHaveHappenedIsNoRefusal(t *testing.T) {
	s := serve(nil)
	for _, err := range []error{nil, context.DeadlineExceeded, apierrors.NewInternalError(errors.New("etcd")), apierrors.NewTimeoutError("slow", 1)} {
		if s.Deleted(t.Context(), pod, &model.Hold{At: s.now}, s.now, err); len(s.Answers()) > 0 {
			t.Errorf("%v counts as a refusal", err)
		}
	}
}

func TestARefusalThatIsHeardAfterAFreezeIsNone(t *testing.T) {
	s := serve(nil)
	if s.Deleted(t.Context(), pod, &model.Hold{At: s.now}, s.now.Add(-16*time.Second), denied); len(s.Answers()) > 0 {
		t.Errorf("got %v", s.Answers())
	}
}
