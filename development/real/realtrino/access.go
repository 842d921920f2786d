package realtrino

import (
	"context"
	"crypto/rand"
	_ "embed" // The access rules and the hook are files, so that a test can compare them with the manual's.
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/bcrypt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/trino-rollout/trino-rollout/development/real/clients"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

const (
	daemonUser = "trino-rollout"
	clientUser = "analyst"
	// siteSecret has the rules, logins and certificate. Trino's pods mount it at siteDir.
	siteSecret           = "site"
	siteDir              = "/etc/site"
	coordinatorRulesFile = "coordinator-rules.json"
	workerRulesFile      = "worker-rules.json"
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
func (s *Site) writeAccess(ctx context.Context) error {
	if s.opts.Plain {
		return nil
	}
	names := []string{"*." + s.opts.Namespace + ".svc.cluster.local", "*." + s.gatewayNamespace() + ".svc.cluster.local"}
	for _, cluster := range s.opts.Clusters {
		pods := fmt.Sprintf("*.%s-trino-coordinator.%s.svc", cluster.Name, s.opts.Namespace)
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
	return s.share(ctx, map[string]string{
		coordinatorRulesFile: coordinatorRules,
		workerRulesFile:      workerRules,
		shopRules:            fmt.Sprintf(shopRulesText, ".*"),
		stricterRules:        fmt.Sprintf(shopRulesText, "nobody"),
		"server.pem":         string(key) + string(chain),
		"ca.pem":             string(chain),
		"password":           s.password,
		"password.db":        daemonUser + ":" + hashed + "\n" + clientUser + ":" + hashed + "\n",
	})
}

// share puts files into the site's Secret, and into its directory for the programs outside the pods.
func (s *Site) share(ctx context.Context, files map[string]string) error {
	secret := applycorev1.Secret(siteSecret, s.opts.Namespace)
	for name, content := range files {
		s.shared[name] = []byte(content)
	}
	_, err := s.node.Client.CoreV1().Secrets(s.opts.Namespace).Apply(ctx, secret.WithData(s.shared), metav1.ApplyOptions{FieldManager: "site"})
	return errors.Join(err, tools.WriteFiles(s.dir, files))
}

func (s *Site) login() clients.Login {
	if !s.opts.Secure {
		return clients.Login{User: clientUser}
	}
	return clients.Login{User: clientUser, Password: s.password, CAFile: filepath.Join(s.dir, "ca.pem"), ServerPEM: filepath.Join(s.dir, "server.pem")}
}

// LetDaemonView gives the daemon's user the right to view the queries of others, or takes it away. It has the right
// at first. The coordinators follow within half a minute.
func (s *Site) LetDaemonView(ctx context.Context, allowed bool) error {
	rules := coordinatorRules
	if !allowed {
		rules = strings.Replace(rules, `["execute", "view"]`, `["execute"]`, 1)
	}
	return s.share(ctx, map[string]string{coordinatorRulesFile: rules})
}
