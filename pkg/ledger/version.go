package ledger

import (
	"reflect"
	"slices"
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// What a reader of format 1 accepts. These never change.
var (
	causesOfVersionOne = []model.Cause{model.CauseRollout, model.CauseLabel, model.CauseRepair, model.CauseResize, model.CauseEviction}
	stepsOfVersionOne  = []model.Step{model.StepLeave, model.StepDrain, model.StepRestart, model.StepVerify, model.StepRejoin, model.StepRouted}
)

// versionOf returns 1 unless the ledger has a value that format 1 lacks, or anything in a field tagged `format:"2"`.
func versionOf(ledger model.Ledger) int {
	newHold := slices.ContainsFunc(ledger.Holds, func(hold model.Hold) bool {
		_, _, numbered := hold.Pod.Slot()
		return !numbered || !slices.Contains(causesOfVersionOne, hold.Cause)
	})
	newStep := slices.ContainsFunc(ledger.Turns, func(turn model.Turn) bool { return !slices.Contains(stepsOfVersionOne, turn.Step) })
	if newHold || newStep || usesNewField(reflect.ValueOf(ledger)) {
		return 2
	}
	return 1
}

func usesNewField(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil() && usesNewField(v.Elem())
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			if usesNewField(item) {
				return true
			}
		}
	case reflect.Struct:
		for _, field := range leadsToTag(v.Type()) {
			if value := v.Field(field.index); field.tagged && !empty(value) || usesNewField(value) {
				return true
			}
		}
	}
	return false
}

type field struct {
	index  int
	tagged bool
}

// fields remembers each type's, since looking them up takes longer than encoding the ledger does.
var fields sync.Map

// leadsToTag lists the fields that are tagged, or have one somewhere within.
func leadsToTag(of reflect.Type) (found []field) {
	if known, ok := fields.Load(of); ok {
		return known.([]field)
	}
	for f := range of.Fields() {
		if hasTag(f, nil) {
			found = append(found, field{index: f.Index[0], tagged: f.Tag.Get("format") != ""})
		}
	}
	fields.Store(of, found)
	return found
}

func hasTag(f reflect.StructField, within []reflect.Type) bool {
	of := f.Type
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, of.Kind()) {
		of = of.Elem()
	}
	return f.Tag.Get("format") != "" || of.Kind() == reflect.Struct && !slices.Contains(within, of) &&
		slices.ContainsFunc(reflect.VisibleFields(of), func(inner reflect.StructField) bool { return hasTag(inner, append(within, of)) })
}

func empty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}
