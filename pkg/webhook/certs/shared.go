// Package certs provides the webhook's certificate: its own, shared by the replicas, or one from files.
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	lifetime    = 365 * 24 * time.Hour
	renewBefore = lifetime / 3
	// trustDelay is how long every API server gets to learn of a certificate before it is served.
	trustDelay = 20 * time.Second
	// handover is how long the certificate of a deleted Secret stays trusted, for the replicas to leave it.
	handover = 2 * time.Minute
	// attempts bounds the starts over after another replica wrote first.
	attempts = 5
)

// Store is the Secret and the webhook configurations. Its writes fail with model.ErrConflict if they come second.
type Store interface {
	ReadCertificates(context.Context) (model.Record, error)
	WriteCertificates(context.Context, model.Record) error
	Publish(ctx context.Context, wanted func() (bundle []byte, secret string, err error)) (unvouched bool, err error)
}

// SharedOptions is what Shared needs.
type SharedOptions struct {
	Store Store
	// Name is the DNS name that the API server asks for.
	Name string
	Now  func() time.Time
	// Trust hears whose reviews to answer, before each certificate is returned.
	Trust func(model.Trust)
}

type shared struct {
	SharedOptions
	serving entry
	// published is when this process first saw each certificate in the bundle.
	published model.Seen
}

// Shared makes and renews certificates, keeps the API server trusting them, and picks the one to serve.
func Shared(opts SharedOptions) Source { return (&shared{SharedOptions: opts}).load }

func (s *shared) load(ctx context.Context) (*tls.Certificate, error) {
	var entries []entry
	var trust model.Trust
	var err error
	for range attempts {
		trust.Anybody, err = s.Store.Publish(ctx, func() (bundle []byte, secret string, err error) {
			if entries, err = s.renew(ctx); err != nil {
				return nil, "", err
			}
			trust.Secrets = nil
			for _, e := range entries {
				if bundle = append(bundle, e.Certificate...); e.Key != "" {
					trust.Secrets = append(trust.Secrets, e.secret())
				}
			}
			// Every replica has long known the oldest.
			return bundle, trust.Secrets[0], nil
		})
		if !errors.Is(err, model.ErrConflict) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	s.Trust(trust)
	s.serving = s.choose(entries)
	return s.serving.pair()
}

// renew returns the stored certificates, after dropping the expired and adding one if it is due. The last can be served.
func (s *shared) renew(ctx context.Context) ([]entry, error) {
	record, err := s.Store.ReadCertificates(ctx)
	if err != nil {
		return nil, err
	}
	before, err := decode(record)
	if err != nil {
		return nil, fmt.Errorf("the Secret %s-webhook is left as it is, and deleting it gets a new one: %w", model.Name, err)
	}
	now := s.Now()
	entries := slices.DeleteFunc(slices.Clone(before), func(e entry) bool { return !now.Before(e.Until) })
	if record.ResourceVersion == "" && s.serving.Key != "" {
		entries = []entry{{Certificate: s.serving.Certificate, Until: now.Add(handover)}}
	}
	if last := len(entries) - 1; last < 0 || !entries[last].serves(s.Name) || entries[last].Until.Sub(now) < renewBefore {
		fresh, err := issue(s.Name, now)
		if err != nil {
			return nil, fmt.Errorf("make a certificate: %w", err)
		}
		entries = append(entries, fresh)
	}
	if slices.Equal(before, entries) {
		return entries, nil
	}
	if record.Data, err = encode(entries); err != nil {
		return nil, err
	}
	return entries, s.Store.WriteCertificates(ctx, record)
}

// choose takes the newest that has been published for trustDelay, else the one that has been trusted longest.
func (s *shared) choose(entries []entry) (chosen entry) {
	timers := model.NewTimers(s.Now(), s.published)
	s.published = timers.Seen
	for _, e := range entries {
		if e.Certificate == s.serving.Certificate {
			e = s.serving
		}
		if trusted := timers.Lasted(e.Certificate, trustDelay); e.serves(s.Name) && (trusted || chosen.Key == "") {
			chosen = e
		}
	}
	return chosen
}

// Unshared makes a certificate that is stored nowhere, and so trusted by nobody.
func Unshared(name string, now time.Time) Source {
	made, err := issue(name, now)
	return func(context.Context) (*tls.Certificate, error) {
		if err != nil {
			return nil, fmt.Errorf("make a certificate: %w", err)
		}
		return made.pair()
	}
}
