package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestASetThatIsMadeAgainKeepsItsNewerFields(t *testing.T) {
	saved := `{"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"uid": "old"}, "spec": {"template": {"spec": {"fromANewerKubernetes": 9007199254740993}},
		"volumeClaimTemplates": [{"spec": {"resources": {"requests": {"storage": "1Gi"}}}}]}}`
	got, err := resized([]byte(saved), []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}}, map[string]int64{"data": 2 << 30})
	if err != nil || !strings.Contains(string(got), `"fromANewerKubernetes":9007199254740993`) || !strings.Contains(string(got), "2Gi") {
		t.Errorf("got %s, %v", got, err)
	}
}
