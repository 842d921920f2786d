package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

const (
	certFile  = "tls.crt"
	keyFile   = "tls.key"
	tokenFile = "tokens.csv"
)

// writeCredentials makes one key for TLS and ServiceAccount tokens, and an administrator.
func (p *Plane) writeCredentials(host string, addresses []net.IP) (*rest.Config, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", addresses, []string{"localhost", "kubernetes.default.svc"})
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	config := &rest.Config{
		Host: host, BearerToken: token, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: certPEM},
	}
	return config, errors.Join(
		os.WriteFile(p.path(certFile), certPEM, 0o600),
		os.WriteFile(p.path(keyFile), keyPEM, 0o600),
		os.WriteFile(p.path(tokenFile), []byte(token+",admin,admin,system:masters\n"), 0o600),
	)
}

// ServiceAccount returns a config with only the rights of an existing ServiceAccount, good for a day.
func (p *Plane) ServiceAccount(ctx context.Context, namespace, name string) (*rest.Config, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	granted, err := p.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("get a token for %s/%s: %w", namespace, name, err)
	}
	config := rest.CopyConfig(p.Config)
	config.BearerToken = granted.Status.Token
	return config, nil
}

// WriteKubeconfig writes a kubeconfig whose one context, "local", names the namespace.
func WriteKubeconfig(path string, config *rest.Config, namespace string) error {
	const name = "local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}
