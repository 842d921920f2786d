package status

import (
	"context"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/notify"
)

// NewNotifier returns the listener that notifies the config's receivers, and its task, which only the leader runs.
// trouble hears how each task last went, and count what became of each attempt.
func NewNotifier(client *kube.Client, world controller.World, trouble func(task string, err error), count func(result string)) (controller.Listener, func(context.Context)) {
	notifier := notify.New(notify.Options{
		Read: client.ReadNotices, Write: client.WriteNotices, Config: world.Config, Groups: world.Observer.Groups,
		Trouble: trouble, Count: count, Tick: time.Second / 2,
	})
	return notifier, notifier.Run
}
