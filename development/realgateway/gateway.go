// Package realgateway runs the real Trino Gateway, on a real PostgreSQL and with the login of its API on.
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
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/cert"

	"github.com/trino-rollout/trino-rollout/development/jvm"
	"github.com/trino-rollout/trino-rollout/development/process"
	"github.com/trino-rollout/trino-rollout/development/tools"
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
}

// Gateway is one running replica.
type Gateway struct {
	opts               Options
	dir, url, password string
	database           database
	client             *http.Client
	// launch makes the command of server, and of each successor.
	launch  func() *exec.Cmd
	server  *process.Process
	closers []func()
}

//go:embed config.yaml
var configText string

var configTemplate = template.Must(template.New("config.yaml").Parse(configText))

// Start returns once the API answers. The first start on a machine downloads the gateway and PostgreSQL.
func Start(ctx context.Context, opts Options) (*Gateway, error) {
	opts.Monitor = cmp.Or(opts.Monitor, InfoAPI)
	opts.HealthEvery = cmp.Or(opts.HealthEvery, 2*time.Second)
	g := &Gateway{opts: opts, password: rand.Text()}
	if err := g.start(ctx); err != nil {
		g.Close()
		return nil, fmt.Errorf("start Trino Gateway: %w", err)
	}
	return g, nil
}

func (g *Gateway) start(ctx context.Context) error {
	home, err := jvm.Home()
	if err != nil {
		return err
	}
	var remove func()
	if g.dir, remove, err = process.TempDir("gateway"); err != nil {
		return err
	}
	g.closers = append(g.closers, remove)
	var jars []string
	var both errgroup.Group
	both.Go(func() error { return g.startDatabase(ctx) })
	both.Go(func() (err error) {
		jars, err = jvm.Fetch(ctx, "io.trino.gateway", "gateway-ha", Version)
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	address, err := process.FreeAddress()
	if err != nil {
		return err
	}
	if err := g.connect(address); err != nil {
		return err
	}
	if err := g.writeConfig(address); err != nil {
		return err
	}
	g.launch = func() *exec.Cmd {
		cmd := jvm.Command(home, jars, "-Xms128m", "-Xmx384m", "-Djava.io.tmpdir="+g.dir, "io.trino.gateway.ha.HaGatewayLauncher", "config.yaml")
		cmd.Dir = g.dir
		return cmd
	}
	return g.run(ctx)
}

func (g *Gateway) run(ctx context.Context) (err error) {
	if g.server, err = process.StartLogged(g.launch(), g.logFile()); err != nil {
		return err
	}
	g.closers = append(g.closers, g.server.Kill)
	if err := g.server.WaitUntil(ctx, func() bool { return g.call(ctx, http.MethodGet, "/gateway/backend/all", nil, nil) == nil }); err != nil {
		return fmt.Errorf("%w\n%s", err, g.Log())
	}
	return nil
}

// Restart kills the gateway, starts it again at its address, and returns once the API answers.
func (g *Gateway) Restart(ctx context.Context) error {
	g.server.Kill()
	return g.run(ctx)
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

func (g *Gateway) writeConfig(address string) error {
	_, port, _ := net.SplitHostPort(address)
	var config strings.Builder
	if err := configTemplate.Execute(&config, struct {
		Options
		Port, User, Password, MonitorUser, Database, DatabaseUser, DatabasePassword string
	}{g.opts, port, User, g.password, MonitorUser, g.database.address, databaseUser, g.database.password}); err != nil {
		return err
	}
	// The key signs the sessions of the gateway's own pages, and it will not start without one.
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return err
	}
	return tools.WriteFiles(g.dir, map[string]string{
		"config.yaml":    config.String(),
		"log.properties": "io.trino.gateway=WARN\nio.trino.gateway.ha.router.HaGatewayManager=INFO\n",
		"password":       g.password,
		"private.pem":    string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
		"public.pem":     string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
	})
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

// DaemonConfig is the value of the daemon's key trino.gateway, on one line.
func (g *Gateway) DaemonConfig() string {
	config := fmt.Sprintf("kind: trino-gateway, url: %q, user: %s, passwordFile: %q", g.url, User, g.PasswordFile())
	if g.opts.ServerPEM != "" {
		config += fmt.Sprintf(", caFile: %q", g.opts.CAFile)
	}
	return "{" + config + "}"
}

func (g *Gateway) String() string {
	return fmt.Sprintf("Trino Gateway %s on PostgreSQL %s", Version, g.database.version)
}

func (g *Gateway) logFile() string { return filepath.Join(g.dir, "log") }

// Log returns the end of the gateway's log.
func (g *Gateway) Log() string { return jvm.LogTail(g.logFile()) }
