package ledger_test

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// A daemon may be upgraded while a set is absent, and this text is then all that is left of the set. Never change it.
const storedIntent = `{"version":1,"resize":{"set":"ns/a","uid":"u","resourceVersion":"7","sizes":{"data":2147483648},"shelved":true,"restored":"v",` +
	`"outline":{"labels":{"rollout-group":"g"},"annotations":{"trino-rollout/volume-sizes":"data=2Gi"},"replicas":2,"start":1,"onDelete":true,` +
	`"orderedReady":true,"minReadySeconds":3,"serviceName":"s","revision":"a-1","templateHash":"h","podLabels":{"app":"a"},"images":["i"],"preStop":true},` +
	`"manifest":{"kind":"StatefulSet","spec":{"ofALaterKubernetes":9007199254740993}}},` +
	`"release":{"pod":"ns/b-0","at":"2030-01-01T00:00:00Z","claims":["c"]}}`

func TestStoredIntentIsReadAndWrittenBackWhole(t *testing.T) {
	state, err := ledger.Decode(model.Record{ResourceVersion: "1", Data: storedIntent})
	if err != nil {
		t.Fatal(err)
	}
	intent := &state.Resize
	intent.Outline = model.NewResize(intent.StandIn(statefulset.Workload{}), nil, nil).Outline
	if again := encode(t, state); again != strings.Replace(storedIntent, `"version":1`, `"version":3`, 1) {
		t.Errorf("it came back as %s", again)
	}
}
