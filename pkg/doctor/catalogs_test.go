package doctor

import (
	"strings"
	"testing"

	"github.com/magiconair/properties"
	corev1 "k8s.io/api/core/v1"
)

func TestWhereDynamicCatalogsAreLost(t *testing.T) {
	pod := &corev1.PodSpec{
		Containers: []corev1.Container{{Name: "trino", Env: []corev1.EnvVar{{Name: "CATALOG_MANAGEMENT", Value: "dynamic"}}, VolumeMounts: []corev1.VolumeMount{
			{Name: "config", MountPath: "/etc/trino"}, {Name: "scratch", MountPath: "/etc/trino/catalog/"}, {Name: "disk", MountPath: "/data"},
		}}},
		Volumes: []corev1.Volume{
			{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}},
			{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "disk", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}},
		},
	}
	for text, want := range map[string]string{
		"catalog.management=static,catalog.store=memory":                    "",
		"catalog.management=dynamic,catalog.store=memory":                   "in memory",
		"catalog.management=${ENV:CATALOG_MANAGEMENT},catalog.store=MEMORY": "in memory",
		"catalog.management : DYNAMIC ":                                     "in /etc/trino/catalog,",
		"catalog.management=dynamic,catalog.config-dir=/data/catalogs":      "",
		"catalog.management=dynamic,catalog.config-dir=/database":           "in /database,",
		"catalog.management=dynamic,catalog.store=jdbc":                     "",
	} {
		settings, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(strings.ReplaceAll(text, ",", "\r\n")))
		if got := volatileStore(settings.Map(), pod); err != nil || !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
}
