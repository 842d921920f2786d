// Package api is a clientset for the few API groups that we use. client-go's own, like each of its typed clients and
// its leader election, links every group of Kubernetes.
package api

import (
	"context"
	"net/http"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

var groups = map[schema.GroupVersion]func(*runtime.Scheme) error{
	admissionv1.SchemeGroupVersion:     admissionv1.AddToScheme,
	appsv1.SchemeGroupVersion:          appsv1.AddToScheme,
	authorizationv1.SchemeGroupVersion: authorizationv1.AddToScheme,
	coordinationv1.SchemeGroupVersion:  coordinationv1.AddToScheme,
	corev1.SchemeGroupVersion:          corev1.AddToScheme,
	discoveryv1.SchemeGroupVersion:     discoveryv1.AddToScheme,
	networkingv1.SchemeGroupVersion:    networkingv1.AddToScheme,
	policyv1.SchemeGroupVersion:        policyv1.AddToScheme,
	storagev1.SchemeGroupVersion:       storagev1.AddToScheme,
}

var (
	// Scheme knows the types of those groups.
	Scheme = newScheme()
	// ParameterCodec turns options into a query.
	ParameterCodec = runtime.NewParameterCodec(Scheme)
)

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	for _, add := range groups {
		utilruntime.Must(add(scheme))
	}
	return scheme
}

// Clientset reaches each group over one connection.
type Clientset struct {
	groups map[schema.GroupVersion]Group
}

// New sends no request.
func New(config *rest.Config) (*Clientset, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return Over(client, config)
}

// Over is New with a given HTTP client.
func Over(client *http.Client, config *rest.Config) (*Clientset, error) {
	c := &Clientset{groups: map[schema.GroupVersion]Group{}}
	codecs := serializer.NewCodecFactory(Scheme).WithoutConversion()
	for version := range groups {
		own := *config
		own.GroupVersion, own.APIPath, own.NegotiatedSerializer = &version, "/apis", codecs
		if version.Group == corev1.GroupName {
			own.APIPath = "/api"
		}
		group, err := rest.RESTClientForConfigAndClient(&own, client)
		if err != nil {
			return nil, err
		}
		c.groups[version] = Group{group}
	}
	return c, nil
}

// Ping succeeds if the API server answers. It needs no rights.
func (c *Clientset) Ping(ctx context.Context) error {
	return c.CoreV1().client.Get().AbsPath("/version").Do(ctx).Error()
}

// Group is one version of an API group.
type Group struct{ client rest.Interface }

// RESTClient is for requests that our types would not carry whole.
func (g Group) RESTClient() rest.Interface { return g.client }

type object[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

type list[L any] interface {
	*L
	runtime.Object
}

func resource[T, L any, PT object[T], PL list[L]](g Group, name, namespace string) *gentype.ClientWithList[PT, PL] {
	return gentype.NewClientWithList(name, g.client, ParameterCodec, namespace, func() PT { return new(T) }, func() PL { return new(L) })
}
