package controller

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-kit/log"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

func TestAWebhookThatIsStillStartingIsNoFailedAdoption(t *testing.T) {
	adopter := NewAdopter(AdopterOptions{Logger: log.NewNopLogger(), Events: (*kube.Events)(nil), Adopt: func(context.Context, *model.SetObject, string) error {
		return apierrors.NewInternalError(errors.New("failed calling webhook"))
	}})
	for since, warns := range map[time.Duration]bool{10 * time.Second: false, time.Minute: true} {
		var state adoptee
		state.Failed(time.Now().Add(-since))
		if adopter.tend(t.Context(), &model.SetObject{Workload: statefulset.Workload{}, ResourceVersion: "1"}, "g", &state); (state.said != "") != warns {
			t.Errorf("after %s it says %q", since, state.said)
		}
	}
}
