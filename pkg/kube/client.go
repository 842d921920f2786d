// Package kube is the API server as the daemon uses it: caches, live reads, writes, Events and the lease.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const requestTimeout = api.Timeout

// Target says which API server to use. Empty fields mean the usual kubeconfig, else the pod's own cluster.
type Target struct {
	ConfigFile, Context string
	// Namespace is the daemon's own.
	Namespace string
}

// Client is a connection to the API server.
type Client struct {
	API *api.Clientset
	// Namespace is the daemon's own, where the ledgers are.
	Namespace string
	host      string
	pulse     pulse
}

// In returns the same connection, for a daemon in another namespace.
func (c *Client) In(namespace string) *Client {
	return &Client{API: c.API, Namespace: namespace, host: c.host}
}

// Connect reads the kubeconfig. It sends no request.
func Connect(target Target) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = target.ConfigFile
	overrides := &clientcmd.ConfigOverrides{CurrentContext: target.Context}
	overrides.Context.Namespace = target.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	return connect(loader, errors.New("this is not a pod, and there is no kubeconfig: name one, or set KUBECONFIG"))
}

// connect returns empty for a kubeconfig that names no server.
func connect(loader clientcmd.ClientConfig, empty error) (*Client, error) {
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, empty
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	// A limiter of our own would queue a burst of evictions past their timeout; the API server has fair queuing.
	config.QPS = -1
	config.UserAgent = model.Name
	config.ContentType = runtime.ContentTypeProtobuf
	clients, err := api.New(config)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	return &Client{API: clients, Namespace: namespace, host: config.Host}, nil
}

// Explain makes one plain sentence of a failed request, the same each time. action is such as "list pods in namespace x".
func (c *Client) Explain(action string, err error) error {
	var transport *url.Error
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return explained{fmt.Sprintf("no permission to %s: %v", action, err), err}
	case errors.Is(err, context.DeadlineExceeded):
		return explained{fmt.Sprintf("cannot reach the API server at %s: no answer in time", c.host), err}
	case errors.As(err, &transport):
		cause := transport.Err
		// Its own text has a local port, which differs each time.
		if op, ok := errors.AsType[*net.OpError](cause); ok {
			cause = op.Err
		}
		return explained{fmt.Sprintf("cannot reach the API server at %s: %v", c.host, cause), errors.Join(err, model.ErrUnreachable)}
	}
	return fmt.Errorf("%s: %w", action, err)
}

type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }

func in(namespace string) string {
	if namespace == "" {
		return " in all namespaces"
	}
	return " in namespace " + namespace
}
