package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-kit/log"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

const rollingSet = `{"metadata": {"labels": {"app": "trino"}},
	"spec": {"fromANewerKubernetes": 1, "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}}}`

func adopting(more ...Step) http.Handler {
	cfg := &config.Config{Adopt: []config.Adoption{{Selector: labels.Set{"app": "trino"}.AsSelector(), Group: "g"}}}
	return StatefulSets(StatefulSetOptions{Steps: append([]Step{Adoption(func() *config.Config { return cfg })}, more...), Logger: log.NewNopLogger()})
}

func TestAdoptionPatchesOnlyItsOwnFields(t *testing.T) {
	var patch []jsonpatch.Operation
	response := respond(t.Context(), t, adopting(), reviewOf("StatefulSet", "CREATE", "a", `"object": `+rollingSet))
	if err := json.Unmarshal(response.Patch, &patch); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, operation := range patch {
		got = append(got, operation.Operation+" "+operation.Path)
	}
	slices.Sort(got)
	if want := []string{"add /metadata/annotations", "add /metadata/labels/rollout-group", "remove /spec/updateStrategy/rollingUpdate", "replace /spec/updateStrategy/type"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	other := reviewOf("StatefulSet", "CREATE", "a", `"object": `+strings.Replace(rollingSet, "trino", "kafka", 1))
	if response := respond(t.Context(), t, adopting(), other); !response.Allowed || response.Patch != nil {
		t.Errorf("a set that no entry matches got %v", &response)
	}
}

func TestAStepSeesTheOneBeforeAndMayRefuse(t *testing.T) {
	refuse := func(_ context.Context, _ *admissionv1.AdmissionRequest, old, set *appsv1.StatefulSet) error {
		return errors.New(string(old.Spec.UpdateStrategy.Type + " to " + set.Spec.UpdateStrategy.Type))
	}
	got := respond(t.Context(), t, adopting(refuse), reviewOf("StatefulSet", "UPDATE", "a", `"object": `+rollingSet+`, "oldObject": `+rollingSet))
	if got.Allowed || got.Patch != nil || got.Result.Message != "RollingUpdate to OnDelete" {
		t.Errorf("got %v", &got)
	}
}

func TestMalformedStatefulSetReviewsAreTurnedAway(t *testing.T) {
	for want, body := range map[string]string{
		"not of a CREATE or an UPDATE": reviewOf("StatefulSet", "DELETE", "a", `"oldObject": {}`),
		"object is not a StatefulSet":  reviewOf("StatefulSet", "CREATE", "a", `"object": {"spec": []}`),
		"oldObject is not":             reviewOf("StatefulSet", "UPDATE", "a", `"object": {}`),
		"limit of 7 MiB":               strings.Repeat(" ", 7<<20+1),
	} {
		if got := post(t.Context(), adopting(), "application/json", body); got.Code/100 != 4 || !strings.Contains(got.Body.String(), want) {
			t.Errorf("got %d %s, want a 4xx with %q", got.Code, got.Body, want)
		}
	}
}
