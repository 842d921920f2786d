package kube

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func setIn(group string) *model.SetObject {
	return &model.SetObject{Labels: map[string]string{model.LabelGroup: group}}
}

func TestAChangeWakesOnlyTheGroupsThatItConcerns(t *testing.T) {
	ledger := func(version string) *record {
		return &record{name: ledgerPrefix + "g", group: "g", resourceVersion: version}
	}
	for name, tc := range map[string]struct{ got, want []string }{
		"a set changes":              {setConcerns(setIn("g"), setIn("g")), []string{"g"}},
		"a set changes its group":    {setConcerns(setIn("g"), setIn("h")), everyGroup},
		"a set goes":                 {setConcerns(setIn("g"), nil), everyGroup},
		"a stranger changes":         {setConcerns(setIn(""), setIn("")), nil},
		"a budget's status changes":  {budgetConcerns(&model.Budget{Generation: 1}, &model.Budget{Generation: 1}), nil},
		"a budget's spec changes":    {budgetConcerns(&model.Budget{Generation: 1}, &model.Budget{Generation: 2}), everyGroup},
		"a ledger changes":           {recordConcerns(ledger("1"), ledger("2")), []string{"g"}},
		"a ledger goes":              {recordConcerns(ledger("1"), nil), []string{"g"}},
		"our own write is seen back": {recordConcerns(ledger("2"), ledger("2")), nil},
		"a status changes":           {recordConcerns(nil, &record{name: statusName + "-g", group: "g"}), nil},
	} {
		if !slices.Equal(tc.got, tc.want) {
			t.Errorf("%s: it wakes %q, want %q", name, tc.got, tc.want)
		}
	}
}

func TestPodsAreKeptByAscendingOrdinal(t *testing.T) {
	set := model.Key{Namespace: "ns", Name: "a"}
	pods := podTable{bySet: map[model.Key][]*model.Pod{}, sets: newByKey(setConcerns)}
	for _, ordinal := range []int{10, 2, 7, 2} {
		pods.put(set.Pod(ordinal), &model.Pod{Ordinal: ordinal})
	}
	pods.drop(set.Pod(7))
	if got := pods.bySet[set]; len(got) != 2 || got[0].Ordinal != 2 || got[1].Ordinal != 10 {
		t.Errorf("it has %v", got)
	}
	if pods.clear("other"); len(pods.bySet) != 1 {
		t.Error("a new list of one namespace dropped the pods of another")
	}
}

func TestALateWatchEventDoesNotUndoALiveRead(t *testing.T) {
	records, key := recordTable{newByKey(recordConcerns)}, model.Key{Name: ledgerPrefix + "g"}
	for _, version := range []string{"10", "9"} {
		records.put(key, &record{resourceVersion: version})
	}
	if got := records.items[key].resourceVersion; got != "10" {
		t.Errorf("it has version %s", got)
	}
}

func TestEveryGroupHasARecordNameOfItsOwn(t *testing.T) {
	names := map[string]bool{}
	for _, group := range []string{"prod-a", "Prod-A", "prod_a", "prod.a", "prod..a", strings.Repeat("A", 63)} {
		name := recordName(ledgerPrefix, group)
		if problems := validation.IsDNS1123Subdomain(name); names[name] || len(problems) > 0 {
			t.Errorf("group %s gets %s: %q", group, name, problems)
		}
		names[name] = true
	}
	// These are stored, so they may never change.
	if !names["trino-rollout-ledger-prod-a"] || !names["trino-rollout-ledger-prod-a-92666829"] {
		t.Errorf("the names are %v", names)
	}
}
