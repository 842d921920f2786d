package daemon

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Service listens at the address of the webhooks' Service, and stands in for kube-proxy.
type Service struct {
	client   kubernetes.Interface
	name     string
	listener net.Listener

	mu       sync.Mutex
	backends []string
}

// ExposeWebhooks follows an Install with the webhooks on. It makes one change to the manifests: the Service's port
// 443, where only root may listen, becomes a free one.
func ExposeWebhooks(ctx context.Context, client kubernetes.Interface, params manifests.Params) (*Service, error) {
	services := client.CoreV1().Services(params.Namespace)
	service, err := services.Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	s := &Service{client: client, name: Name + "-" + params.Namespace}
	if s.listener, err = net.Listen("tcp", net.JoinHostPort(service.Spec.ClusterIP, "0")); err != nil {
		return nil, err
	}
	port := s.Port()
	for i := range service.Spec.Ports {
		if service.Spec.Ports[i].Name == "webhook" {
			service.Spec.Ports[i].Port = port
		}
	}
	if _, err = services.Update(ctx, service, metav1.UpdateOptions{}); err == nil {
		err = s.movePort(ctx, port)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	go s.accept()
	return s, nil
}

// Port is the one that stands in for 443.
func (s *Service) Port() int32 { return int32(s.listener.Addr().(*net.TCPAddr).Port) }

// movePort starts over if a replica writes the configurations meanwhile.
func (s *Service) movePort(ctx context.Context, port int32) error {
	api := s.client.AdmissionregistrationV1()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		validating, err := api.ValidatingWebhookConfigurations().Get(ctx, s.name, metav1.GetOptions{})
		if err == nil {
			for _, webhook := range validating.Webhooks {
				webhook.ClientConfig.Service.Port = &port
			}
			_, err = api.ValidatingWebhookConfigurations().Update(ctx, validating, metav1.UpdateOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		for _, name := range []string{s.name, model.FirstWebhooks + s.name} {
			mutating, err := api.MutatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) && name != s.name {
				continue // An earlier release has installed it.
			} else if err != nil {
				return err
			}
			for _, webhook := range mutating.Webhooks {
				webhook.ClientConfig.Service.Port = &port
			}
			if _, err = api.MutatingWebhookConfigurations().Update(ctx, mutating, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Touch has the API server read the webhook configurations again. While many others change, as here, it can cache
// an outdated one until that next changes.
func (s *Service) Touch() {
	ctx, api, patch := context.Background(), s.client.AdmissionregistrationV1(), []byte(`{"metadata": {"annotations": {"touched": "true"}}}`)
	_, _ = api.ValidatingWebhookConfigurations().Patch(ctx, s.name, types.MergePatchType, patch, metav1.PatchOptions{})
	for _, name := range []string{s.name, model.FirstWebhooks + s.name} {
		_, _ = api.MutatingWebhookConfigurations().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
}

// Route puts a replica's -webhook.listen-address behind the Service. One that does not answer is passed over.
func (s *Service) Route(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backends = append(s.backends, address)
}

// Close also deletes the webhook configurations, since every request is matched against each one that is left.
func (s *Service) Close() {
	api := s.client.AdmissionregistrationV1()
	_ = api.ValidatingWebhookConfigurations().Delete(context.Background(), s.name, metav1.DeleteOptions{})
	_ = api.MutatingWebhookConfigurations().Delete(context.Background(), s.name, metav1.DeleteOptions{})
	_ = api.MutatingWebhookConfigurations().Delete(context.Background(), model.FirstWebhooks+s.name, metav1.DeleteOptions{})
	_ = s.listener.Close()
}

func (s *Service) accept() {
	for turn := 0; ; turn++ {
		client, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.mu.Lock()
		first := turn % max(1, len(s.backends))
		backends := slices.Concat(s.backends[first:], s.backends[:first])
		s.mu.Unlock()
		go forward(client, backends)
	}
}

func forward(client net.Conn, backends []string) {
	defer client.Close()
	for _, address := range backends {
		if server, err := net.Dial("tcp", address); err == nil {
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, client)
			}()
			_, _ = io.Copy(client, server)
			return
		}
	}
}
