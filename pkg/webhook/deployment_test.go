package webhook

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-kit/log"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// newerSpec has fields that client-go does not know, at several depths.
const newerSpec = `{"newerA": 1, "containers": [{"name": "trino", "newerB": %d}], "volumes": [{"name": "v", "configMap": {"name": "catalogs", "newerC": 1}}]}`

// amended returns an object as the API server stores it after a review.
func amended(t *testing.T, handler http.Handler, kind, old, next string) string {
	t.Helper()
	review := reviewOf(kind, "CREATE", "a", `"object": `+next)
	if old != "" {
		review = reviewOf(kind, "UPDATE", "a", `"object": `+next+`, "oldObject": `+old)
	}
	response := respond(t.Context(), t, handler, review)
	if response.Patch == nil {
		return next
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := patch.Apply([]byte(next))
	if err != nil {
		t.Fatal(err)
	}
	if strings.Count(string(stored), `"newer`) != 3 {
		t.Errorf("a newer field is lost from %s", stored)
	}
	return string(stored)
}

func TestAChangeToOnlyANewerFieldPausesADeployment(t *testing.T) {
	with := func(value int) string {
		return fmt.Sprintf(`{"metadata": {"labels": {"rollout-group": "g"}}, "spec": {"template": {"spec": `+newerSpec+`}}}`, value)
	}
	handler := Deployments(config.Default, false, log.NewNopLogger())
	for value, want := range map[int]bool{1: false, 2: true} {
		if got := amended(t, handler, model.KindDeployment, with(1), with(value)); strings.Contains(got, `"paused":true`) != want {
			t.Errorf("from 1 to %d: got %s", value, got)
		}
	}
}
