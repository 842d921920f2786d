package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// version is that of the stored format. Every later release must still read it.
const version = 1

type stored struct {
	Version int `json:"version"`
	// Certificates has the oldest first.
	Certificates []entry `json:"certificates"`
}

// entry is a certificate that is its own authority. Until a time, the API server is told to trust it.
type entry struct {
	Certificate string `json:"certificate"`
	// Key is absent from one that only running replicas may still serve.
	Key   string    `json:"key,omitempty"`
	Until time.Time `json:"until"`
}

func (e entry) pair() (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair([]byte(e.Certificate), []byte(e.Key))
	return &pair, err
}

// secret follows from the key, so the replicas share it, and it is renewed and replaced with the key.
func (e entry) secret() string {
	mac := hmac.New(sha256.New, []byte(e.Key))
	mac.Write([]byte(model.VoucherPath))
	return hex.EncodeToString(mac.Sum(nil))
}

// serves reports whether a replica could answer to a name with it.
func (e entry) serves(name string) bool {
	pair, err := e.pair()
	return err == nil && pair.Leaf.VerifyHostname(name) == nil
}

func decode(record model.Record) ([]entry, error) {
	if record.ResourceVersion == "" {
		return nil, nil
	}
	var whole stored
	err := json.Unmarshal([]byte(record.Data), &whole)
	switch {
	case whole.Version > version:
		return nil, fmt.Errorf("it is of version %d, from a newer release; this one reads up to version %d", whole.Version, version)
	case err != nil || whole.Version < 1:
		// The parser's own error may quote a part of a key.
		return nil, errors.New("it is not in the daemon's format")
	}
	return whole.Certificates, nil
}

func encode(entries []entry) (string, error) {
	data, err := json.Marshal(stored{Version: version, Certificates: entries})
	return string(data), err
}

// issue uses ECDSA because a burst of evictions is a burst of handshakes.
func issue(name string, now time.Time) (entry, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return entry{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: model.Name}, DNSNames: []string{name},
		// The API server's clock may be behind ours.
		NotBefore: now.Add(-time.Hour), NotAfter: now.Add(lifetime).UTC().Truncate(time.Second),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return entry{}, err
	}
	certificate, errCertificate := cert.EncodeCertificates(&x509.Certificate{Raw: der})
	private, errKey := keyutil.MarshalPrivateKeyToPEM(key)
	return entry{Certificate: string(certificate), Key: string(private), Until: template.NotAfter}, errors.Join(errCertificate, errKey)
}
