package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

func TestAPinnedPodHasTheNewerFieldsOfItsOwnTemplate(t *testing.T) {
	for want, template := range map[string]json.RawMessage{`"newerB":1`: nil, `"newerB":2`: fmt.Appendf(nil, newerSpec, 2)} {
		handler := reviewer{maxSize: maxSetReview, decide: func(_ context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
			_, before, err := readWrite[corev1.Pod](request)
			if err != nil {
				return nil, err
			}
			pod := before.DeepCopy()
			pod.Spec.Hostname = "a-0"
			objects.Rename(&pod.Spec, map[string]string{"catalogs": "copy"})
			return PodOptions{}.answer(request, before, pod, template)
		}}
		got := strings.ReplaceAll(amended(t, handler, "Pod", "", fmt.Sprintf(`{"metadata": {}, "spec": `+newerSpec+`}`, 1)), " ", "")
		if !strings.Contains(got, want) || !strings.Contains(got, `"copy"`) || !strings.Contains(got, `"a-0"`) {
			t.Errorf("want %s, a copy and a hostname in %s", want, got)
		}
	}
}
