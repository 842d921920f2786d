// Package realgateway runs the real Trino Gateway, on a real PostgreSQL, as a process or as a pod.
package realgateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	_ "embed" // The configuration reads better as the file that it becomes.
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/trino-rollout/trino-rollout/development/real/jvm"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

const (
	// Version is the release that runs.
	Version = "21"
	// User is the one login of the API. It has the role API and no other.
	User = "trino-rollout"
	// MonitorUser is who the health monitor is to Trino. It has no password.
	MonitorUser = "gateway-monitor"
)

// Monitor is a way in which the gateway checks its backends.
type Monitor string

// The gateway's monitors.
const (
	InfoAPI Monitor = "INFO_API"
	Metrics Monitor = "METRICS"
	JDBC    Monitor = "JDBC"
	JMX     Monitor = "JMX"
	UIAPI   Monitor = "UI_API"
	Noop    Monitor = "NOOP"
)

// Options configures a gateway.
type Options struct {
	// Monitor is InfoAPI, the gateway's default, if empty.
	Monitor Monitor
	// HealthEvery is the time between two health checks, 2 s if zero.
	HealthEvery time.Duration
	// NodeCountMetric replaces the metric that the Metrics monitor wants to be at least 1.
	NodeCountMetric string
	// ServerPEM is a file with a key and its certificate. With it the gateway serves HTTPS alone.
	// CAFile then vouches for the gateway and for its backends.
	ServerPEM, CAFile string
	// AnyName takes a backend's certificate whatever names it has.
	AnyName bool
	// Open leaves the login of the API off.
	Open bool
}

// Gateway is one running replica.
type Gateway struct {
	opts               Options
	dir, url, password string
	database           database
	client             *http.Client
	server             server
	closers            []func()
}

// server is a place where the gateway's program runs.
type server interface {
	// start runs it among these files, and waits until it answers.
	start(ctx context.Context, files map[string]string, answers func() error) error
	log() string
	stop()
}

const loopback = "127.0.0.1"

var launchArgs = []string{"-Xms128m", "-Xmx384m", "io.trino.gateway.ha.HaGatewayLauncher", "config.yaml"}

//go:embed config.yaml
var configText string

var configTemplate = template.Must(template.New("config.yaml").Parse(configText))

func fetch(ctx context.Context) (jdk string, jars []string, err error) {
	if jdk, err = jvm.Home(); err == nil {
		jars, err = jvm.Fetch(ctx, "io.trino.gateway", "gateway-ha", Version)
	}
	return jdk, jars, err
}

func start(ctx context.Context, opts Options, server server, address, databaseHost string) (*Gateway, error) {
	opts.Monitor = cmp.Or(opts.Monitor, InfoAPI)
	opts.HealthEvery = cmp.Or(opts.HealthEvery, 2*time.Second)
	g := &Gateway{opts: opts, password: rand.Text(), server: server}
	if err := g.start(ctx, address, databaseHost); err != nil {
		defer g.Close()
		return nil, fmt.Errorf("start Trino Gateway: %w\n%s", err, g.Log())
	}
	return g, nil
}

func (g *Gateway) start(ctx context.Context, address, databaseHost string) (err error) {
	var remove func()
	if g.dir, remove, err = process.TempDir("gateway"); err != nil {
		return err
	}
	g.closers = append(g.closers, remove)
	if err := errors.Join(tools.WriteFiles(g.dir, map[string]string{"password": g.password}), g.connect(address)); err != nil {
		return err
	}
	if err := g.startDatabase(ctx, databaseHost); err != nil {
		return err
	}
	files, err := g.configFiles(address)
	if err != nil {
		return err
	}
	g.closers = append(g.closers, g.server.stop)
	return g.server.start(ctx, files, func() error { return g.answers(ctx) })
}

func (g *Gateway) answers(ctx context.Context) error {
	// A Service that has just lost its pod drops packets.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return g.call(ctx, http.MethodGet, "/gateway/backend/all", nil, nil)
}

func (g *Gateway) connect(address string) error {
	transport := &http.Transport{DisableKeepAlives: true}
	g.url, g.client = "http://"+address, &http.Client{Transport: transport, Timeout: time.Minute}
	if g.opts.ServerPEM == "" {
		return nil
	}
	roots, err := cert.NewPool(g.opts.CAFile)
	g.url, transport.TLSClientConfig = "https://"+address, &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return err
}

func (g *Gateway) configFiles(address string) (map[string]string, error) {
	host, port, _ := net.SplitHostPort(address)
	var config strings.Builder
	if err := configTemplate.Execute(&config, struct {
		Options
		Loopback                                                                    bool
		Port, User, Password, MonitorUser, Database, DatabaseUser, DatabasePassword string
	}{g.opts, host == loopback, port, User, g.password, MonitorUser, g.database.address, databaseUser, g.database.password}); err != nil {
		return nil, err
	}
	// The key signs the sessions of the gateway's own pages, and it will not start without one.
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	files := map[string]string{
		"config.yaml":    config.String(),
		"log.properties": "io.trino.gateway=WARN\nio.trino.gateway.ha.router.HaGatewayManager=INFO\n",
		"private.pem":    string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
		"public.pem":     string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
	}
	for name, path := range map[string]string{"server.pem": g.opts.ServerPEM, "ca.pem": g.opts.CAFile} {
		if path != "" {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files[name] = string(content)
		}
	}
	return files, nil
}

// Close stops the gateway and its database, and removes their files.
func (g *Gateway) Close() {
	for _, closer := range slices.Backward(g.closers) {
		closer()
	}
	g.closers = nil
}

// URL is the address of both the API and the proxy.
func (g *Gateway) URL() string { return g.url }

// PasswordFile holds User's password.
func (g *Gateway) PasswordFile() string { return filepath.Join(g.dir, "password") }

// Password is User's.
func (g *Gateway) Password() string { return g.password }

func (g *Gateway) String() string {
	return fmt.Sprintf("Trino Gateway %s on PostgreSQL %s", Version, g.database.version)
}

// Log returns the end of the gateway's log.
func (g *Gateway) Log() string { return jvm.LogTail(g.server.log()) }
