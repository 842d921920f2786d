package ledger

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// filler gives every list and map one entry, and every leaf a value. One leaf, by its number, gets another.
type filler struct {
	leaves, odd int
	path        string
}

func (f *filler) fill(v reflect.Value, path string) {
	_, isTime := v.Interface().(time.Time)
	_, isJSON := v.Interface().(json.RawMessage)
	switch kind := v.Kind(); {
	case isTime || isJSON:
		f.leaf(v, path)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			f.fill(value, path+"."+field.Name)
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0), path)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key, path+"[key]")
		f.fill(value, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind != reflect.Pointer:
		f.leaf(v, path)
	case len(path) < len("Ledger.Release.Then.Then"):
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), path)
	}
}

func (f *filler) leaf(v reflect.Value, path string) {
	n := 1
	if f.leaves++; f.leaves == f.odd {
		n, f.path = 2, path
	}
	for _, value := range []any{time.Unix(int64(n), 0), n == 1, string(rune('0' + n)), n} {
		if value := reflect.ValueOf(value); value.CanConvert(v.Type()) {
			v.Set(value.Convert(v.Type()))
			return
		}
	}
	panic("no value for " + path)
}

func filled(odd int) (ledger model.Ledger, path string) {
	f := filler{odd: odd}
	f.fill(reflect.ValueOf(&ledger).Elem(), "Ledger")
	return ledger, f.path
}

func TestEveryFieldMakesADifference(t *testing.T) {
	plain, _ := filled(0)
	for odd := 1; ; odd++ {
		other, path := filled(odd)
		if got := differs(plain, other); got != (path != "") {
			t.Errorf("with %q changed, differs says %t", path, got)
		}
		if path == "" {
			return
		}
	}
}

func TestAnEmptiedLedgerNeedsNoStoring(t *testing.T) {
	if differs(model.Ledger{}, model.Ledger{Holds: []model.Hold{}, Scales: map[model.Key]model.Scale{}, Clusters: []model.ClusterState{}}) {
		t.Error("an empty list differs from none")
	}
}
