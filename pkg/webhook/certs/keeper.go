package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"

	"k8s.io/client-go/util/cert"
)

// Source returns the certificate to serve from now on. It is never called twice at once.
type Source func(context.Context) (*tls.Certificate, error)

// Files reads a certificate that somebody else renews.
func Files(certFile, keyFile string) Source {
	return func(context.Context) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("read the certificate in %s and %s: %w", certFile, keyFile, err)
		}
		return &pair, nil
	}
}

// Keeper holds the last good TLS settings.
type Keeper struct {
	source       Source
	clientCAFile string
	current      atomic.Pointer[tls.Config]
}

// NewKeeper returns a Keeper that has nothing to serve before its first Refresh. With a clientCAFile, a client needs a certificate from it.
func NewKeeper(source Source, clientCAFile string) *Keeper {
	return &Keeper{source: source, clientCAFile: clientCAFile}
}

// Refresh takes up any change. After an error the earlier settings stay in force.
func (k *Keeper) Refresh(ctx context.Context) error {
	pair, err := k.source(ctx)
	if err != nil {
		return err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{*pair}}
	if k.clientCAFile != "" {
		if config.ClientCAs, err = cert.NewPool(k.clientCAFile); err != nil {
			return fmt.Errorf("read the client authorities: %w", err)
		}
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	k.current.Store(config)
	return nil
}

// Serving returns the certificate in force, or nil.
func (k *Keeper) Serving() *tls.Certificate {
	if config := k.current.Load(); config != nil {
		return &config.Certificates[0]
	}
	return nil
}

// Config is for a listener. Each handshake gets the settings then in force.
func (k *Keeper) Config() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if config := k.current.Load(); config != nil {
			return config, nil
		}
		return nil, errors.New("there is no certificate yet")
	}}
}
