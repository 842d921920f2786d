package ledger

import (
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// What a reader of format 1 accepts. These never change.
var (
	causesOfVersionOne = []model.Cause{model.CauseRollout, model.CauseLabel, model.CauseRepair, model.CauseResize, model.CauseEviction}
	stepsOfVersionOne  = []model.Step{model.StepLeave, model.StepDrain, model.StepRestart, model.StepVerify, model.StepRejoin, model.StepRouted}
)

// versionOf returns the oldest format that has all of the ledger's values, and its fields that are tagged with a `format`.
func versionOf(ledger model.Ledger) int {
	newHold := slices.ContainsFunc(ledger.Holds, func(hold model.Hold) bool {
		_, _, numbered := hold.Pod.Slot()
		return !numbered || !slices.Contains(causesOfVersionOne, hold.Cause)
	})
	newStep := slices.ContainsFunc(ledger.Turns, func(turn model.Turn) bool { return !slices.Contains(stepsOfVersionOne, turn.Step) })
	if newHold || newStep {
		return max(2, newestField(reflect.ValueOf(ledger)))
	}
	return max(1, newestField(reflect.ValueOf(ledger)))
}

func newestField(v reflect.Value) (newest int) {
	switch v.Kind() {
	case reflect.Pointer:
		return newestField(v.Elem())
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			newest = max(newest, newestField(item))
		}
	case reflect.Struct:
		for _, field := range leadsToTag(v.Type()) {
			if value := v.Field(field.index); !empty(value) {
				newest = max(newest, field.format, newestField(value))
			}
		}
	}
	return newest
}

type field struct {
	index, format int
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
			format, _ := strconv.Atoi(f.Tag.Get("format"))
			found = append(found, field{index: f.Index[0], format: format})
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
