package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
)

// reported runs passes on a drawn fleet, and collects what is said of them.
type reported struct {
	*picture.Fleet
	refuse   error
	group    *controller.Group
	reporter *controller.Reporter
	lines    strings.Builder
	events   []string
}

func (r *reported) Normal(object model.Object, reason, _ string) {
	r.events = append(r.events, reason+" "+object.Key.Name)
}

func (r *reported) Warning(object model.Object, reason, _ string) { r.Normal(object, reason+"!", "") }

func (r *reported) DeletePod(ctx context.Context, pod model.Key, uid string) (bool, error) {
	if r.refuse != nil {
		return false, r.refuse
	}
	return r.Fleet.DeletePod(ctx, pod, uid)
}

func report(fleet string, dryRun bool) *reported {
	r := &reported{Fleet: picture.Draw(fleet)}
	observer := r.Observer(r)
	r.group = controller.NewGroup(picture.Group, controller.World{
		Config: func() *config.Config { return r.Config }, Observer: observer, DryRun: dryRun,
		Ledger: ledger.New(ledger.Options{Observer: observer, Writer: r, Now: r.Clock}),
	}, noGateway{observe.NewServers(func() {})})
	r.reporter = controller.NewReporter(log.NewLogfmtLogger(&r.lines), r)
	return r
}

// says runs ten passes a second apart, and checks their Events and how many lines they log.
func (r *reported) says(t *testing.T, lines int, events ...string) {
	t.Helper()
	r.events = nil
	r.lines.Reset()
	for range 10 {
		r.reporter.Passed(r.group.Pass(t.Context()))
		r.Now = r.Now.Add(time.Second)
	}
	if fmt.Sprint(r.events) != fmt.Sprint(events) || strings.Count(r.lines.String(), "\n") != lines {
		t.Fatalf("got Events %q, want %q and %d lines:\n%s", r.events, events, lines, r.lines.String())
	}
}

func TestEachRestartAndEachNewReasonIsSaidOnce(t *testing.T) {
	r := report("a:N/oo b:N/NN", false)
	r.says(t, 2, "Restarting a-worker", "Waiting a-worker")
	r.Put("a-worker-1", 'U')
	r.says(t, 0)
	r.Put("a-worker-1", 'N')
	r.says(t, 2, "Restarting a-worker", "Waiting a-worker")
	r.Put("a-worker-0", 'N')
	r.says(t, 1)

	idle := r.Record
	if r.says(t, 0); r.Record != idle {
		t.Error("an idle pass wrote the ledger")
	}
	r.Set("b-worker").Annotations[model.AnnotationMaxUnavailable] = "many"
	r.says(t, 1, "BadAnnotation! b-worker")
}

func TestARefusedDeleteIsSaidOnceAndRetried(t *testing.T) {
	r := report("a:N/oN", false)
	r.refuse = errors.New("no permission")
	r.says(t, 2, "ApiRequestFailed! a-worker", "Waiting a-worker")
	r.refuse = nil
	r.says(t, 1, "Restarting a-worker")
}

func TestADryRunSaysWhatItWouldDoAndWritesNothing(t *testing.T) {
	r := report("a:N/oN", true)
	r.reporter.Passed(r.group.Pass(t.Context()))
	if !strings.Contains(r.lines.String(), "would restart pod a-worker-0 (rollout)") {
		t.Errorf("it says:\n%s", r.lines.String())
	}
	if r.says(t, 0); r.Record.ResourceVersion != "" || len(r.Deleted) > 0 {
		t.Errorf("wrote %q and deleted %v", r.Record.Data, r.Deleted)
	}
}

type noGateway struct{ *observe.Servers }

func (noGateway) Switch(context.Context, *config.Gateway, model.Switch) error {
	return errors.ErrUnsupported
}
