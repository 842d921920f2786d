package ledger

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// A field that format 1 lacks would make the first release refuse a ledger that calls itself version 1.
func TestEveryNewFieldIsTagged(t *testing.T) {
	released, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		if kind := typ.Kind(); kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer {
			walk(typ.Elem())
		}
		if typ.Kind() != reflect.Struct || seen[typ] {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			switch name, omit, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Tag.Get("format") != "" && omit == "":
				t.Errorf("%s.%s is written even when it is empty", typ, field.Name)
			case field.Tag.Get("format") != "" || name == "" || name == "-":
			case !strings.Contains(string(released), `"`+name+`"`):
				t.Errorf("%s.%s is not in format 1, and lacks the tag format:\"2\"", typ, field.Name)
			default:
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[model.Ledger]())
}

func TestANewFieldCountsOnlyWhileItIsInUse(t *testing.T) {
	type entry struct {
		Old string
		New []string `format:"2"`
	}
	for _, tc := range []struct {
		entries map[string]*entry
		want    int
	}{
		{map[string]*entry{"a": {Old: "x"}, "b": nil}, 0},
		{map[string]*entry{"a": {New: []string{}}}, 0},
		{map[string]*entry{"a": {}, "b": {New: []string{"x"}}}, 2},
	} {
		if got := newestField(reflect.ValueOf(tc.entries)); got != tc.want {
			t.Errorf("%v gives %d", tc.entries, got)
		}
	}
}
