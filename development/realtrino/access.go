package realtrino

import (
	"crypto/rand"
	_ "embed" // The access rules and the hook are files, so that a test can compare them with the manual's.
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/util/cert"

	"github.com/trino-rollout/trino-rollout/development/clients"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

const (
	daemonUser = "trino-rollout"
	clientUser = "analyst"
	// bcryptCost is the lowest that Trino accepts.
	bcryptCost = 8
)

var (
	//go:embed coordinator-rules.json
	coordinatorRules string
	//go:embed worker-rules.json
	workerRules string
	//go:embed prestop.sh
	preStopHook string
)

// writeAccess writes the rules, logins and certificate that the nodes share.
func (s *Site) writeAccess() error {
	var names []string
	for _, cluster := range s.opts.Clusters {
		pods := fmt.Sprintf("*.%s-coordinator.%s.svc", cluster.Name, s.opts.Namespace)
		names = append(names, pods, pods+".cluster.local")
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("trino", []net.IP{net.IPv4(127, 0, 0, 1)}, names)
	if err != nil {
		return err
	}

	s.password = rand.Text()
	hash, err := bcrypt.GenerateFromPassword([]byte(s.password), bcryptCost)
	if err != nil {
		return err
	}
	// Trino knows bcrypt only by htpasswd's prefix.
	hashed := "$2y$" + strings.TrimPrefix(string(hash), "$2a$")
	return tools.WriteFiles(s.dir, map[string]string{
		"coordinator-rules.json": coordinatorRules,
		"worker-rules.json":      workerRules,
		shopRules:                fmt.Sprintf(shopRulesText, ".*"),
		stricterRules:            fmt.Sprintf(shopRulesText, "nobody"),
		"server.pem":             string(key) + string(chain),
		"ca.pem":                 string(chain),
		"password":               s.password,
		"password.db":            daemonUser + ":" + hashed + "\n" + clientUser + ":" + hashed + "\n",
	})
}

func (s *Site) login() clients.Login {
	if !s.opts.Secure {
		return clients.Login{User: clientUser}
	}
	return clients.Login{User: clientUser, Password: s.password, CAFile: filepath.Join(s.dir, "ca.pem"), ServerPEM: filepath.Join(s.dir, "server.pem")}
}

// LetDaemonView gives the daemon's user the right to view the queries of others, or takes it away. It has the right
// at first. The coordinators of a Secure site follow within seconds.
func (s *Site) LetDaemonView(allowed bool) error {
	rules := coordinatorRules
	if !allowed {
		rules = strings.Replace(rules, `["execute", "view"]`, `["execute"]`, 1)
	}
	if err := tools.WriteFiles(s.dir, map[string]string{"next-rules.json": rules}); err != nil {
		return err
	}
	return os.Rename(filepath.Join(s.dir, "next-rules.json"), filepath.Join(s.dir, "coordinator-rules.json"))
}
