package integration

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
)

func certificateBundle(env *harness.Env, hooks *harness.Webhooks) []byte {
	env.T.Helper()
	configuration, err := env.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(env.Ctx, hooks.Name(), metav1.GetOptions{})
	env.Must(err)
	return configuration.Webhooks[0].ClientConfig.CABundle
}

// certificateMake returns, as PEM, a certificate for the Service that is its own authority, fit for a client too.
func certificateMake(env *harness.Env, until time.Time) (certificate, key []byte) {
	env.T.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	env.Must(err)
	template := &x509.Certificate{DNSNames: []string{reviewServerName(env)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: until}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	env.Must(err)
	certificate, err = cert.EncodeCertificates(&x509.Certificate{Raw: der})
	env.Must(err)
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	env.Must(err)
	return certificate, key
}

func TestCertificateIsRenewedWithNoFailedRequest(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	hooks := env.InstallWebhooks("")
	until := time.Now().Add(24 * time.Hour)
	old, key := certificateMake(env, until)
	_, err := env.Client.CoreV1().Secrets(env.Namespace).Create(env.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "trino-rollout-webhook"},
		StringData: map[string]string{"certificates.json": fmt.Sprintf(
			`{"version": 1, "certificates": [{"certificate": %q, "key": %q, "until": %q}]}`, old, key, until.Format(time.RFC3339))},
	}, metav1.CreateOptions{})
	env.Must(err)

	replicas := []*harness.Daemon{hooks.StartDaemon(), hooks.StartDaemon()}
	env.WaitFor("both replicas to leave the old certificate", func() (left bool) {
		env.Must(env.WebhooksAnswer())
		left = true
		for _, d := range replicas {
			evictionWant(env, reviewClientFor(env, hooks, d).evict("web"), http.StatusCreated, "")
			left = left && reviewClientTrusting(env, hooks.Address(d), old).evict("web").Code == 0
		}
		return left
	})
	for _, d := range replicas {
		if served := d.Lines("serving certificate"); len(served) != 2 {
			t.Errorf("want the old certificate served, then the new one, got %q", served)
		}
	}
	if trusted, err := cert.ParseCertsPEM(certificateBundle(env, hooks)); len(trusted) != 2 {
		t.Errorf("the bundle has %d certificates (%v), want the old and one new", len(trusted), err)
	}
}

func TestCertificateBundleIsPutBack(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	hooks := env.InstallWebhooks("")
	hooks.StartDaemon()
	bundle := certificateBundle(env, hooks)
	_, err := env.Kubectl("patch", "validatingwebhookconfiguration", hooks.Name(), "--type=json", "--patch", `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`)
	env.Must(err)
	env.WaitFor("the same bundle to be back", func() bool { return bytes.Equal(certificateBundle(env, hooks), bundle) })
	env.Eventually(env.WebhooksAnswer)
}

func TestCertificateSecretOfANewerReleaseKeepsTheDaemonUnready(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	hooks := env.InstallWebhooks("")
	_, err := env.Kubectl("create", "secret", "generic", "trino-rollout-webhook", `--from-literal=certificates.json={"version": 2}`)
	env.Must(err)
	d := hooks.NewDaemon(daemon.Options{})
	env.Must(d.Start())
	d.WaitLog("from a newer release")
	env.WaitFor("/ready to name the certificate", func() bool {
		code, body, _ := d.Get(env.Ctx, "/ready")
		return code == http.StatusServiceUnavailable && strings.Contains(body, "no certificate")
	})
	env.Must(env.Client.CoreV1().Secrets(env.Namespace).Delete(env.Ctx, "trino-rollout-webhook", metav1.DeleteOptions{}))
	hooks.Route(d)
}

func TestCertificateFilesAreReloadedAndClientsChecked(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	dir, until := t.TempDir(), time.Now().Add(time.Hour)
	write := func(name string, data []byte) string {
		env.Must(os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	identity := func(certificate, key []byte) []tls.Certificate {
		pair, err := tls.X509KeyPair(certificate, key)
		env.Must(err)
		return []tls.Certificate{pair}
	}
	first, firstKey := certificateMake(env, until)
	apiServer, apiServerKey := certificateMake(env, until)
	d := hooks.NewDaemon(daemon.Options{Flags: []string{
		"-webhook.cert-file=" + write("tls.crt", first), "-webhook.key-file=" + write("tls.key", firstKey), "-webhook.client-ca-file=" + write("ca.crt", apiServer),
	}})
	d.Run()

	client := reviewClientTrusting(env, hooks.Address(d), first)
	evictionWant(env, client.evict("a-worker-0"), 0, "")
	client.tls.Certificates = identity(certificateMake(env, until))
	evictionWant(env, client.evict("a-worker-0"), 0, "")
	evictionWantNothingReserved(env)
	client.tls.Certificates = identity(apiServer, apiServerKey)
	evictionWant(env, client.evict("a-worker-0"), http.StatusCreated, "")

	second, secondKey := certificateMake(env, until)
	write("tls.crt", second)
	d.WaitLog("private key does not match")
	evictionWant(env, client.evict("web"), http.StatusCreated, "")
	write("tls.key", secondKey)
	client.tls.RootCAs = reviewClientTrusting(env, "", second).tls.RootCAs
	env.WaitFor("the new certificate", func() bool { return client.evict("web").Code == http.StatusCreated })
	if len(certificateBundle(env, hooks)) > 0 {
		t.Error("the daemon wrote a caBundle for a certificate that is not its own")
	}
}

func TestDryRunWebhooksLetEverythingThroughAndWriteNothing(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	certificate, key := certificateMake(env, time.Now().Add(time.Hour))
	file := filepath.Join(t.TempDir(), "pair.pem")
	env.Must(os.WriteFile(file, append(key, certificate...), 0o600))
	env.Params.Certificate.SecretName, env.Params.Certificate.CABundle = "own", string(certificate)
	hooks := env.InstallWebhooks(stackableConfig)
	d := hooks.StartDaemon("-dry-run", "-webhook.cert-file="+file, "-webhook.key-file="+file)

	stackableOwner{env: env, clusters: []string{"c"}}.create()
	d.WaitLog("would amend a write", "set=c-worker-default", "OnDelete")
	d.WaitLog("would adopt", "c-worker-default")
	stackableWantAdopted(env, false, "c")
	env.Inject("a-worker-0", kubelet.SlotUnready)
	env.WaitFor("a refusal that is only logged", func() bool {
		evictionWant(env, env.EvictWith(env.Ctx, "b-worker-0", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}), http.StatusCreated, "")
		return len(d.Lines("would refuse the eviction of pod b-worker-0", "a-worker-0")) > 0
	})
	evictionWant(env, env.Evict("b-worker-0"), http.StatusCreated, "")
	// Without files it has a certificate of its own, and stores none.
	hooks.NewDaemon(daemon.Options{Flags: []string{"-dry-run"}}).Run()
	for _, request := range env.Requests() {
		if request.Writes() {
			t.Errorf("a dry run sent %v", request)
		}
	}
}
