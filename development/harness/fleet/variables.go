package fleet

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Variable sets an environment variable. An empty value removes it.
func Variable(name, value string) Option {
	return func(set *appsv1.StatefulSet) {
		trino := &set.Spec.Template.Spec.Containers[0]
		switch i := slices.IndexFunc(trino.Env, func(v corev1.EnvVar) bool { return v.Name == name }); {
		case i < 0 && value != "":
			trino.Env = append(trino.Env, corev1.EnvVar{Name: name, Value: value})
		case value != "":
			trino.Env[i].Value = value
		case i >= 0:
			trino.Env = slices.Delete(trino.Env, i, i+1)
		}
	}
}
