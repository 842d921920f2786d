// Package flux is a module of its own, since Flux's library needs a newer client-go than the daemon.
package flux

import (
	"fmt"
	"os"
	"testing"

	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	inGroup  = "labels: {rollout-group: trino}, "
	whole    = "replicas: 2, updatedReplicas: 2, availableReplicas: 2"
	outdated = "replicas: 2, availableReplicas: 2"
)

func marked(state string, generation int) string {
	return fmt.Sprintf("%sannotations: {trino-rollout/state: %s, trino-rollout/state-generation: '%d'}, ", inGroup, state, generation)
}

func TestHealthExpressions(t *testing.T) {
	text, err := os.ReadFile("../../jsonnet/flux/health.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var spec struct {
		Checks []kustomize.CustomHealthCheck `json:"healthCheckExprs"`
	}
	if err := yaml.UnmarshalStrict(text, &spec); err != nil || len(spec.Checks) != 2 {
		t.Fatalf("got %d checks, and %v", len(spec.Checks), err)
	}
	for _, check := range spec.Checks {
		evaluator, err := cel.NewStatusEvaluator(&check.HealthCheckExpressions)
		if err != nil {
			t.Fatal(err)
		}
		for name, c := range map[string]struct{ metadata, status, want string }{
			"done":                       {marked("done", 0), whole, "Current"},
			"not marked yet":             {inGroup, whole, "Current"},
			"in no group":                {"", whole, "Current"},
			"has left its group":         {"annotations: {trino-rollout/state: degraded}, ", whole, "Current"},
			"just made":                  {"", "", "InProgress"},
			"changed since it was done":  {marked("done", 0), outdated, "InProgress"},
			"on its canary":              {marked("progressing", 0), whole, "InProgress"},
			"waiting for approval":       {marked("suspended", 7), outdated, "InProgress"},
			"refused":                    {marked("degraded", 7), whole, "Failed"},
			"reverted since its refusal": {marked("degraded", 6), whole, "InProgress"},
		} {
			t.Run(check.Kind+"/"+name, func(t *testing.T) {
				data, err := yaml.YAMLToJSON(fmt.Appendf(nil,
					"{apiVersion: apps/v1, kind: %s, metadata: {%sgeneration: 7}, spec: {replicas: 2, updateStrategy: {type: OnDelete}}, status: {observedGeneration: 7, %s}}",
					check.Kind, c.metadata, c.status))
				var object unstructured.Unstructured
				if err != nil || object.UnmarshalJSON(data) != nil {
					t.Fatalf("cannot read %s: %v", data, err)
				}
				if got, err := evaluator.Evaluate(t.Context(), &object); err != nil || got.Status.String() != c.want {
					t.Errorf("got %v, %v; want %s", got, err, c.want)
				}
			})
		}
	}
}
