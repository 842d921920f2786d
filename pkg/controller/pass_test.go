package controller_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// outside is a gateway that routes to the clusters a and b, which both work, and the Lease.
type outside struct {
	*picture.Fleet
	lease    model.BackupRecord
	leaseErr error
	switches []model.Switch
}

func (o *outside) Readings(*config.Config) model.Readings {
	readings := model.Readings{Gateway: model.Reading[[]model.Backend]{At: o.Now}, Coordinators: map[string]model.Report{}}
	for _, name := range []string{"a", "b"} {
		readings.Gateway.Value = append(readings.Gateway.Value, model.Backend{Name: name, RoutingGroup: "adhoc", Active: true, Routed: true})
		readings.Coordinators[o.Pod(name+"-coordinator-0").UID] = model.Report{
			Workers: model.Reading[[]model.Node]{At: o.Now, Value: []model.Node{{Host: o.Pod(name + "-worker-0").IP, Active: true}}},
			Probe:   model.Reading[struct{}]{At: o.Now},
		}
	}
	return readings
}

func (*outside) Ask(context.Context, *config.Trino, []model.Question) (next time.Time) { return next }

func (*outside) AwaitLull(context.Context, model.Question) bool { return false }

func (o *outside) Switch(_ context.Context, _ *config.Gateway, change model.Switch) error {
	o.switches = append(o.switches, change)
	return nil
}

func (o *outside) ReadBackup(context.Context, string) (model.BackupRecord, error) {
	return o.lease, nil
}

func (o *outside) UpdateBackup(_ context.Context, _ string, change func(model.BackupRecord) model.BackupRecord) error {
	if o.leaseErr == nil {
		o.lease = change(o.lease)
	}
	return o.leaseErr
}

func (o *outside) group(writer ledger.Writer) *controller.Group {
	observer := o.Observer(o.Fleet)
	return controller.NewGroup(picture.Group, controller.World{
		Config: func() *config.Config { return o.Config }, Observer: observer, Backup: o,
		Ledger: ledger.New(ledger.Options{Observer: observer, Writer: writer, Now: o.Clock}),
	}, o)
}

func TestWithoutALedgerNoBackendIsSwitchedOffBeforeTheLeaseSaysSo(t *testing.T) {
	o := &outside{Fleet: picture.Draw("a:N/N b:N/N"), leaseErr: errors.New("down")}
	o.Config.Defaults.Trino = config.DefaultTrino()
	o.Config.Defaults.Trino.Gateway = &config.Gateway{Kind: config.TrinoGateway}
	o.Record, o.lease.SwitchedOff = model.Record{ResourceVersion: "1", Data: "{"}, `[{"cluster":"ns/a","backend":"a","rank":"refused"}]`
	group := o.group(o.Fleet)
	if group.Pass(t.Context()); len(o.switches) > 0 {
		t.Fatalf("switched %v with no record of it", o.switches)
	}
	o.leaseErr, o.Now = nil, o.Now.Add(time.Minute)
	group.Pass(t.Context())
	if want := `[{"cluster":"ns/a","backend":"a","off":true,"rank":"refused"}]`; len(o.switches) != 1 || o.lease.SwitchedOff != want || o.Record.Data != "{" {
		t.Errorf("switched %v, with the Lease %s and the ledger %s", o.switches, o.lease.SwitchedOff, o.Record.Data)
	}
}

// overwritten is an API server at which somebody undoes each write of the ledger.
type overwritten struct{ *picture.Fleet }

func (overwritten) WriteLedger(context.Context, string, model.Record) error { return nil }

func TestPassesThatChangeNothingComeToRest(t *testing.T) {
	o := &outside{Fleet: picture.Draw("a:N/N b:N/N")}
	group, passes := o.group(overwritten{o.Fleet}), 1
	for ; !group.Pass(t.Context()).Rest && passes < 100; passes++ {
	}
	if o.Now = o.Now.Add(time.Second); passes != 14 || group.Pass(t.Context()).Rest {
		t.Errorf("rested after %d passes, want 14, and only for a second", passes)
	}
}
