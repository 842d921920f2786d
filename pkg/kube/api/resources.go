package api

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/gentype"
)

// The groups, and their resources, are named as in client-go.
type (
	AdmissionregistrationV1 struct{ Group }
	AppsV1                  struct{ Group }
	AuthorizationV1         struct{ Group }
	CoordinationV1          struct{ Group }
	CoreV1                  struct{ Group }
	DiscoveryV1             struct{ Group }
	NetworkingV1            struct{ Group }
	PolicyV1                struct{ Group }
	StorageV1               struct{ Group }
)

func (c *Clientset) AdmissionregistrationV1() AdmissionregistrationV1 {
	return AdmissionregistrationV1{c.groups[admissionv1.SchemeGroupVersion]}
}

func (g AdmissionregistrationV1) MutatingWebhookConfigurations() *gentype.ClientWithList[*admissionv1.MutatingWebhookConfiguration, *admissionv1.MutatingWebhookConfigurationList] {
	return resource[admissionv1.MutatingWebhookConfiguration, admissionv1.MutatingWebhookConfigurationList](g.Group, "mutatingwebhookconfigurations", "")
}

func (g AdmissionregistrationV1) ValidatingWebhookConfigurations() *gentype.ClientWithList[*admissionv1.ValidatingWebhookConfiguration, *admissionv1.ValidatingWebhookConfigurationList] {
	return resource[admissionv1.ValidatingWebhookConfiguration, admissionv1.ValidatingWebhookConfigurationList](g.Group, "validatingwebhookconfigurations", "")
}

func (c *Clientset) AppsV1() AppsV1 { return AppsV1{c.groups[appsv1.SchemeGroupVersion]} }

func (g AppsV1) ControllerRevisions(namespace string) *gentype.ClientWithList[*appsv1.ControllerRevision, *appsv1.ControllerRevisionList] {
	return resource[appsv1.ControllerRevision, appsv1.ControllerRevisionList](g.Group, "controllerrevisions", namespace)
}

func (g AppsV1) Deployments(namespace string) *gentype.ClientWithList[*appsv1.Deployment, *appsv1.DeploymentList] {
	return resource[appsv1.Deployment, appsv1.DeploymentList](g.Group, "deployments", namespace)
}

func (g AppsV1) ReplicaSets(namespace string) *gentype.ClientWithList[*appsv1.ReplicaSet, *appsv1.ReplicaSetList] {
	return resource[appsv1.ReplicaSet, appsv1.ReplicaSetList](g.Group, "replicasets", namespace)
}

func (g AppsV1) StatefulSets(namespace string) *gentype.ClientWithList[*appsv1.StatefulSet, *appsv1.StatefulSetList] {
	return resource[appsv1.StatefulSet, appsv1.StatefulSetList](g.Group, "statefulsets", namespace)
}

func (c *Clientset) AuthorizationV1() AuthorizationV1 {
	return AuthorizationV1{c.groups[authorizationv1.SchemeGroupVersion]}
}

func (g AuthorizationV1) SubjectAccessReviews() *gentype.Client[*authorizationv1.SubjectAccessReview] {
	return gentype.NewClient("subjectaccessreviews", g.client, ParameterCodec, "", func() *authorizationv1.SubjectAccessReview { return &authorizationv1.SubjectAccessReview{} })
}

func (c *Clientset) CoordinationV1() CoordinationV1 {
	return CoordinationV1{c.groups[coordinationv1.SchemeGroupVersion]}
}

func (g CoordinationV1) Leases(namespace string) *gentype.ClientWithList[*coordinationv1.Lease, *coordinationv1.LeaseList] {
	return resource[coordinationv1.Lease, coordinationv1.LeaseList](g.Group, "leases", namespace)
}

func (c *Clientset) CoreV1() CoreV1 { return CoreV1{c.groups[corev1.SchemeGroupVersion]} }

func (g CoreV1) ConfigMaps(namespace string) *gentype.ClientWithList[*corev1.ConfigMap, *corev1.ConfigMapList] {
	return resource[corev1.ConfigMap, corev1.ConfigMapList](g.Group, "configmaps", namespace)
}

func (g CoreV1) Events(namespace string) *gentype.ClientWithList[*corev1.Event, *corev1.EventList] {
	return resource[corev1.Event, corev1.EventList](g.Group, "events", namespace)
}

func (g CoreV1) Namespaces() *gentype.ClientWithList[*corev1.Namespace, *corev1.NamespaceList] {
	return resource[corev1.Namespace, corev1.NamespaceList](g.Group, "namespaces", "")
}

func (g CoreV1) Nodes() *gentype.ClientWithList[*corev1.Node, *corev1.NodeList] {
	return resource[corev1.Node, corev1.NodeList](g.Group, "nodes", "")
}

func (g CoreV1) PersistentVolumes() *gentype.ClientWithList[*corev1.PersistentVolume, *corev1.PersistentVolumeList] {
	return resource[corev1.PersistentVolume, corev1.PersistentVolumeList](g.Group, "persistentvolumes", "")
}

func (g CoreV1) PersistentVolumeClaims(namespace string) *gentype.ClientWithList[*corev1.PersistentVolumeClaim, *corev1.PersistentVolumeClaimList] {
	return resource[corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimList](g.Group, "persistentvolumeclaims", namespace)
}

func (g CoreV1) Pods(namespace string) *gentype.ClientWithList[*corev1.Pod, *corev1.PodList] {
	return resource[corev1.Pod, corev1.PodList](g.Group, "pods", namespace)
}

func (g CoreV1) Secrets(namespace string) *gentype.ClientWithList[*corev1.Secret, *corev1.SecretList] {
	return resource[corev1.Secret, corev1.SecretList](g.Group, "secrets", namespace)
}

func (g CoreV1) Services(namespace string) *gentype.ClientWithList[*corev1.Service, *corev1.ServiceList] {
	return resource[corev1.Service, corev1.ServiceList](g.Group, "services", namespace)
}

func (c *Clientset) DiscoveryV1() DiscoveryV1 {
	return DiscoveryV1{c.groups[discoveryv1.SchemeGroupVersion]}
}

func (g DiscoveryV1) EndpointSlices(namespace string) *gentype.ClientWithList[*discoveryv1.EndpointSlice, *discoveryv1.EndpointSliceList] {
	return resource[discoveryv1.EndpointSlice, discoveryv1.EndpointSliceList](g.Group, "endpointslices", namespace)
}

func (c *Clientset) NetworkingV1() NetworkingV1 {
	return NetworkingV1{c.groups[networkingv1.SchemeGroupVersion]}
}

func (g NetworkingV1) NetworkPolicies(namespace string) *gentype.ClientWithList[*networkingv1.NetworkPolicy, *networkingv1.NetworkPolicyList] {
	return resource[networkingv1.NetworkPolicy, networkingv1.NetworkPolicyList](g.Group, "networkpolicies", namespace)
}

func (c *Clientset) PolicyV1() PolicyV1 { return PolicyV1{c.groups[policyv1.SchemeGroupVersion]} }

func (g PolicyV1) PodDisruptionBudgets(namespace string) *gentype.ClientWithList[*policyv1.PodDisruptionBudget, *policyv1.PodDisruptionBudgetList] {
	return resource[policyv1.PodDisruptionBudget, policyv1.PodDisruptionBudgetList](g.Group, "poddisruptionbudgets", namespace)
}

// Evict evicts the pod that an Eviction names.
func (g PolicyV1) Evict(ctx context.Context, eviction *policyv1.Eviction) error {
	// Its path is the core group's, and only this group's client can encode it.
	return g.client.Post().AbsPath("/api/v1").Namespace(eviction.Namespace).Resource("pods").Name(eviction.Name).SubResource("eviction").Body(eviction).Do(ctx).Error()
}

func (c *Clientset) StorageV1() StorageV1 { return StorageV1{c.groups[storagev1.SchemeGroupVersion]} }

func (g StorageV1) StorageClasses() *gentype.ClientWithList[*storagev1.StorageClass, *storagev1.StorageClassList] {
	return resource[storagev1.StorageClass, storagev1.StorageClassList](g.Group, "storageclasses", "")
}
