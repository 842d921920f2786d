package model

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestAPodsNameGivesItsSlot(t *testing.T) {
	for name, want := range map[string]struct {
		set     string
		ordinal int
	}{
		"a-0": {"a", 0}, "trino-worker-2-10": {"trino-worker-2", 10},
		"a": {}, "7": {}, "-1": {}, "a-": {}, "a-01": {}, "a-+1": {}, "a-5d4f8b-x2k9q": {}, "a-99999999999999999999": {},
	} {
		pod := Key{Namespace: "ns", Name: name}
		set, ordinal, ok := pod.Slot()
		if set.Name != want.set || ordinal != want.ordinal || ok != (want.set != "") || ok && set.Pod(ordinal) != pod {
			t.Errorf("%s is in slot %d of %q (%t), want %v", name, ordinal, set, ok, want)
		}
	}
}

func TestKeysSortByNameFirst(t *testing.T) {
	keys := []Key{{"a", "z"}, {"c", "y"}, {"b", "y"}}
	if slices.SortFunc(keys, Key.Compare); !slices.Equal(keys, []Key{{"b", "y"}, {"c", "y"}, {"a", "z"}}) {
		t.Errorf("the order is %v", keys)
	}
}

func TestAKeyIsStoredAsText(t *testing.T) {
	const text = `{"ns/a":"ns/b"}`
	var read map[Key]Key
	if err := json.Unmarshal([]byte(text), &read); err != nil || read[Key{"ns", "a"}] != (Key{"ns", "b"}) {
		t.Fatalf("read %v, %v", read, err)
	}
	if written, _ := json.Marshal(read); string(written) != text {
		t.Errorf("wrote %s", written)
	}
	if err := new(Key).UnmarshalText([]byte("a")); err == nil {
		t.Error("a name without its namespace was read")
	}
}
