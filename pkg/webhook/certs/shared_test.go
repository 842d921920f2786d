package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const name = "trino-rollout.trino.svc"

// cluster is the Secret, the bundle and a clock.
type cluster struct {
	*testing.T
	now    time.Time
	secret model.Record
	writes int
	bundle []byte
	// published is the secret in the path, and trusts is what each replica accepts.
	published string
	trusts    map[*Keeper]model.Trust
}

func newCluster(t *testing.T) *cluster {
	return &cluster{T: t, trusts: map[*Keeper]model.Trust{}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func (c *cluster) ReadCertificates(context.Context) (model.Record, error) { return c.secret, nil }

func (c *cluster) WriteCertificates(_ context.Context, record model.Record) error {
	c.writes++
	c.secret = model.Record{ResourceVersion: strconv.Itoa(c.writes), Data: record.Data}
	return nil
}

func (c *cluster) Publish(_ context.Context, wanted func() ([]byte, string, error)) (bool, error) {
	bundle, secret, err := wanted()
	if err == nil {
		c.bundle, c.published = bundle, secret
	}
	return false, err
}

func (c *cluster) replica() (keeper *Keeper) {
	return NewKeeper(Shared(SharedOptions{
		Store: c, Name: name, Now: func() time.Time { return c.now }, Trust: func(trust model.Trust) { c.trusts[keeper] = trust },
	}), "")
}

func (c *cluster) refresh(replica *Keeper) *tls.Certificate {
	c.Helper()
	if err := replica.Refresh(c.Context()); err != nil {
		c.Fatal(err)
	}
	return replica.Serving()
}

func (c *cluster) wantTrusted(served *tls.Certificate, bundle []byte) {
	c.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	if _, err := served.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: c.now}); err != nil {
		c.Fatalf("at %s: %v", c.now, err)
	}
}

// run refreshes the replicas in turn, and fails unless each is trusted both by the bundle and by an API server that lags two steps.
func (c *cluster) run(steps int, step time.Duration, replicas ...*Keeper) {
	c.Helper()
	bundles := [][]byte{c.bundle, c.bundle}
	for i := range steps {
		c.now = c.now.Add(step)
		c.refresh(replicas[i%len(replicas)])
		for _, replica := range replicas {
			c.wantTrusted(replica.Serving(), c.bundle)
			c.wantTrusted(replica.Serving(), bundles[i])
		}
		bundles = append(bundles, c.bundle)
	}
}

func TestRenewalsNeverServeWhatIsNotTrustedYet(t *testing.T) {
	c := newCluster(t)
	a, b := c.replica(), c.replica()
	served := c.refresh(a)
	if !c.refresh(b).Leaf.Equal(served.Leaf) || c.writes != 1 {
		t.Fatalf("the replicas do not share one certificate after %d writes", c.writes)
	}
	for range 3 {
		c.now = served.Leaf.NotAfter.Add(-renewBefore - 10*time.Second)
		c.run(5, 3*time.Second, a, b)
		started := c.replica()
		c.wantTrusted(c.refresh(started), c.bundle)
		c.run(30, 3*time.Second, a, b, started)
		if a.Serving().Leaf.Equal(served.Leaf) || !a.Serving().Leaf.Equal(b.Serving().Leaf) {
			t.Fatal("the replicas have not moved to one new certificate")
		}
		served = a.Serving()
	}
	if trusted := strings.Count(string(c.bundle), "BEGIN"); trusted != 2 || c.writes > 7 {
		t.Errorf("%d certificates are trusted after %d writes, want the expired ones dropped", trusted, c.writes)
	}
}

func TestDeletingTheSecretReplacesTheKeyWithNoGap(t *testing.T) {
	c := newCluster(t)
	a, b := c.replica(), c.replica()
	c.refresh(a)
	c.refresh(b)
	old := string(c.bundle)
	c.secret = model.Record{}
	c.run(60, 3*time.Second, a, b)
	if strings.Contains(string(c.bundle), old) {
		t.Error("the old certificate is still trusted")
	}
}

func TestThePathIsRenewedOnlyToOneThatEveryReplicaKnows(t *testing.T) {
	c := newCluster(t)
	replicas := []*Keeper{c.replica(), c.replica()}
	c.refresh(replicas[1])
	seen := map[string]bool{}
	for day := range 3 * 365 {
		c.refresh(replicas[day%2])
		for _, replica := range replicas {
			if !slices.Contains(c.trusts[replica].Secrets, c.published) {
				t.Fatalf("on day %d a replica does not know the published path", day)
			}
		}
		seen[c.published], c.now = true, c.now.Add(24*time.Hour)
	}
	if len(seen) < 3 {
		t.Errorf("three years saw %d paths", len(seen))
	}
	old := c.published
	c.secret = model.Record{}
	if c.refresh(replicas[0]); slices.Contains(c.trusts[replicas[0]].Secrets, old) || len(c.trusts[replicas[0]].Secrets) != 1 {
		t.Error("deleting the Secret did not replace the path")
	}
}

func TestWhatCannotBeServedIsReplacedAtOnce(t *testing.T) {
	c := newCluster(t)
	expired, _ := issue(name, c.now.Add(-2*lifetime))
	foreign, _ := issue("trino-rollout.elsewhere.svc", c.now)
	for _, stale := range []entry{expired, foreign} {
		data, _ := encode([]entry{stale})
		c.secret = model.Record{ResourceVersion: "0", Data: data}
		c.wantTrusted(c.refresh(c.replica()), c.bundle)
	}
}

func TestASecretThatCannotBeReadIsLeftAlone(t *testing.T) {
	for data, want := range map[string]string{
		`{"version": 2, "certificates": {}}`: "from a newer release",
		`{"version": 1, "certificates": [{`:  "not in the daemon's format",
		"":                                   "not in the daemon's format",
	} {
		c := newCluster(t)
		replica := c.replica()
		served := c.refresh(replica)
		c.secret.Data = data
		if err := replica.Refresh(t.Context()); err == nil || !strings.Contains(err.Error(), want) || c.secret.Data != data {
			t.Errorf("%q: got %v and the Secret %q, want %q", data, err, c.secret.Data, want)
		}
		if replica.Serving() != served {
			t.Errorf("%q: the certificate in force was dropped", data)
		}
	}
}

// The file stays as it is for ever. Its key was made for this test and guards nothing.
func TestASecretOfVersion1Opens(t *testing.T) {
	data, err := os.ReadFile("testdata/secret-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	c := newCluster(t)
	c.secret = model.Record{ResourceVersion: "0", Data: string(data)}
	served := c.refresh(c.replica())
	c.wantTrusted(served, c.bundle)
	if want := time.Date(2030, 12, 1, 0, 0, 0, 0, time.UTC); !served.Leaf.NotAfter.Equal(want) || c.writes > 0 {
		t.Errorf("it serves a certificate until %s after %d writes, want the stored one", served.Leaf.NotAfter, c.writes)
	}
}
