package model

import (
	"reflect"
	"testing"
)

// The plan edits a clone of a ledger that other goroutines are reading, so a new list must be cloned too.
func TestACloneSharesNoListWithItsLedger(t *testing.T) {
	var ledger Ledger
	original := reflect.ValueOf(&ledger).Elem()
	for _, list := range original.Fields() {
		if list.Kind() == reflect.Slice {
			list.Set(reflect.MakeSlice(list.Type(), 1, 1))
		} else if list.Kind() == reflect.Map {
			list.Set(reflect.MakeMap(list.Type()))
		}
	}
	// These are replaced whole, and never changed.
	ledger.StageSoaks, ledger.Configs = nil, nil
	ledger.Revisions, ledger.FailedShutdowns = nil, nil
	for field, list := range reflect.ValueOf(ledger.Clone()).Fields() {
		if (list.Kind() == reflect.Slice || list.Kind() == reflect.Map) && !list.IsNil() && list.Pointer() == original.FieldByName(field.Name).Pointer() {
			t.Errorf("Clone shares %s", field.Name)
		}
	}
}

func TestALedgerIsBusyWhileItHasSomethingToFinish(t *testing.T) {
	a := Key{"ns", "a"}
	for i, busy := range []Ledger{{Holds: []Hold{{}}}, {Turns: []Turn{{}}}, {Resize: Resize{Set: a}}} {
		if !busy.Busy() {
			t.Errorf("ledger %d is not busy", i)
		}
	}
	if idle := (Ledger{Clusters: []ClusterState{{Cluster: a}}, Stalls: []Stall{{}}, Evictions: []RefusedEviction{{}}}); idle.Busy() {
		t.Error("entries that end with their sets keep a ledger busy")
	}
}
