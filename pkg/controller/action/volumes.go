package action

import (
	"context"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// StorageBudget bounds one round of reads or of writes, so that slow storage requests hold up no rollout for long.
	StorageBudget = 4 * time.Second
	// stepLife is how old a decision may be when its write is sent. It catches a process that was frozen.
	stepLife = 10 * time.Second
)

// Volumes carries out volume steps.
type Volumes struct {
	API interface {
		WriteVolume(ctx context.Context, step model.VolumeStep) (bool, error)
	}
	Now func() time.Time
	// Tried hears how each step went, for the next plan.
	Tried func(model.VolumeStep, error)
}

// Write makes the steps of a stored decision, and returns those that took effect. It stops at a failure.
func (v Volumes) Write(ctx context.Context, snap *model.Snapshot, steps []model.VolumeStep) (written []model.VolumeStep) {
	began := v.Now()
	for _, step := range steps {
		if now := v.Now(); !snap.Storage.Fresh || now.Sub(snap.Now) > stepLife || now.Sub(began) > StorageBudget {
			break
		}
		done, err := v.API.WriteVolume(ctx, step)
		if v.Tried(step, err); err != nil {
			break
		}
		if done {
			written = append(written, step)
		}
	}
	return written
}
