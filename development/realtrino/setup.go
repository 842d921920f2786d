package realtrino

import (
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const accessControl = "access-control.properties"

func fileAccess(dir, rules string) string {
	return "access-control.name=file\nsecurity.config-file=" + filepath.Join(dir, rules)
}

// Setup is what a node starts with. Options.Customize may change all of it.
type Setup struct {
	// Config is config.properties.
	Config map[string]string
	// Files are the other files of etc, such as catalog/tpch.properties.
	Files map[string]string
	// WithoutPlugins leaves out "tpch", or "pause" and with it the SQL function pause(milliseconds).
	WithoutPlugins []string
}

// setup returns a sound node's. shared is the site's directory.
func (n nodeSpec) setup(shared string) Setup {
	discovery, rules := n.discovery, "worker-rules.json"
	if n.coordinator {
		discovery, rules = net.JoinHostPort(n.ip, n.port), "coordinator-rules.json"
	}
	config := map[string]string{
		"coordinator":                          strconv.FormatBool(n.coordinator),
		"node.environment":                     "development",
		"node.id":                              n.name,
		"node.bind-ip":                         n.ip,
		"node.internal-address":                n.ip,
		"http-server.http.port":                n.port,
		"http-server.log.enabled":              "false",
		"discovery.uri":                        "http://" + discovery,
		"internal-communication.shared-secret": "development",
		"shutdown.grace-period":                "10s",
		// Small buffers keep a query running on its workers for as long as its client dawdles.
		"sink.max-buffer-size":     "1MB",
		"exchange.max-buffer-size": "1MB",
	}
	files := map[string]string{
		accessControl:             fileAccess(shared, rules),
		"catalog/tpch.properties": "connector.name=tpch\ntpch.splits-per-node=2",
	}
	if n.coordinator {
		config["node-scheduler.include-coordinator"] = "false"
		config["http-server.process-forwarded"] = "true"
	}
	if n.coordinator && n.install.release == Oldest {
		config["failure-detector.enabled"] = "false"
	}
	if n.coordinator && n.secure {
		config["http-server.https.enabled"] = "true"
		config["http-server.https.port"] = httpsPort
		config["http-server.https.keystore.path"] = filepath.Join(shared, "server.pem")
		config["http-server.authentication.type"] = "PASSWORD"
		files[accessControl] += "\nsecurity.refresh-period=3s"
		files["password-authenticator.properties"] = "password-authenticator.name=file\nfile.password-file=" + filepath.Join(shared, "password.db")
	}
	return Setup{Config: config, Files: files}
}

// etc returns every file of the node's etc directory.
func (s Setup) etc() map[string]string {
	var config strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s.Config)) {
		fmt.Fprintf(&config, "%s=%s\n", key, s.Config[key])
	}
	files := maps.Clone(s.Files)
	files["config.properties"] = config.String()
	return files
}
