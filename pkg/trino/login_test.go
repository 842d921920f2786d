package trino

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
)

func TestAClientCertificate(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	ownCert, ownKey, err := cert.GenerateSelfSignedCertKey("trino-rollout", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, c := start(t, standin.Options{
		TLS:    &tls.Config{Certificates: issuer.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert, MinVersion: tls.VersionTLS12},
		Script: standin.Script{Workers: oneWorker},
		Before: func(_ *standin.Coordinator, r *http.Request) {
			if names := r.TLS.PeerCertificates[0].DNSNames; names[0] != "trino-rollout" {
				t.Errorf("the certificate is for %q", names)
			}
		},
	})
	dir := t.TempDir()
	c.Config.Scheme, c.Config.ServerName, c.DNSName = "https", "{cluster}.com", issuer.Certificate().DNSNames[0]
	c.Config.CAFile = write(t, filepath.Join(dir, "ca"), encode(issuer.Certificate()))
	if c.Probe(t.Context()) == nil {
		t.Error("the probe passes without a certificate")
	}
	c.Config.CertFile, c.Config.KeyFile = write(t, filepath.Join(dir, "cert"), ownCert), write(t, filepath.Join(dir, "key"), []byte("secret"))
	wantError(t, c.Probe(t.Context()), "cannot use the client certificate "+c.Config.CertFile+": tls: failed to find any PEM data in key input")
	write(t, c.Config.KeyFile, ownKey)
	for _, err := range everyCall(t.Context(), c) {
		wantError(t, err, "")
	}
}

func encode(certificate *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
}

func TestKerberosIsNamed(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Negotiate")
		w.WriteHeader(http.StatusUnauthorized)
	})
	if err := c.Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "Kerberos, which is not supported") {
		t.Errorf("got %v", err)
	}
}

func TestIdentityIsAskedWithoutALogin(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the password was sent")
		}
		_, _ = io.WriteString(w, `{"nodeId":"n","nodeVersion":{"version":"484"},"environment":"lab","coordinator":false,"starting":false,"uptime":"1.50d"}`)
	})
	c.Config.PasswordFile = write(t, filepath.Join(t.TempDir(), "password"), []byte("secret"))
	for _, address := range []string{"", c.base().String() + "/"} {
		got, err := c.Identity(t.Context(), address)
		if err != nil || got.Coordinator || got.NodeID+got.Environment+got.Version != "nlab484" || time.Since(got.Started).Round(time.Hour) != 36*time.Hour {
			t.Errorf("at %q: got %+v, %v", address, got, err)
		}
	}
}

func TestTheIdentityOfAnOlderRelease(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{
			"/v1/info": `{"coordinator":true,"starting":false,"uptime":"1.50d"}`, "/v1/status": `{"nodeId":"n"}`,
		}[r.URL.Path])
	})
	got, err := c.Identity(t.Context(), "")
	if err != nil || got.NodeID != "n" || got.Slack.Truncate(864*time.Second) != 864*time.Second {
		t.Errorf("got %+v, %v", got, err)
	}
}
