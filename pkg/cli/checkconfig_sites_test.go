package cli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckConfigNamesWhatIsWrongWithASitesKubeconfig(t *testing.T) {
	const good = `apiVersion: v1
kind: Config
current-context: west
contexts: [{name: west, context: {cluster: west, user: peer}}]
clusters: [{name: west, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: peer, user: {token: a-secret}}]
`
	but := func(old, now string) string { return strings.Replace(good, old, now, 1) }
	for name, tc := range map[string]struct{ kubeconfig, want string }{
		"good":              {good, ""},
		"saved on Windows":  {"\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"), ""},
		"missing":           {"-", "no such file"},
		"empty":             {"", "has no current-context"},
		"a bare token":      {"a-secret", "read the kubeconfig"},
		"cut short":         {good[:len(good)-3], "read the kubeconfig"},
		"a user twice":      {but("users: [", "users: [{name: peer, user: {token: a-secret}}, "), "read the kubeconfig"},
		"a wrong context":   {but("current-context: west", "current-context: east"), "east"},
		"a wrong cluster":   {but("cluster: west,", "cluster: east,"), "no cluster with a server"},
		"a wrong user":      {but("user: peer}", "user: pier}"), `the user "pier"`},
		"a missing CA":      {but("server:", "certificate-authority: ca.crt, server:"), "ca.crt"},
		"a missing token":   {but("token: a-secret", "tokenFile: token"), "token: no such file"},
		"a CA that is none": {but("server:", "certificate-authority-data: AAAA, server:"), "root certificates"},
	} {
		t.Run(name, func(t *testing.T) {
			kubeconfig, config := filepath.Join(t.TempDir(), "west"), filepath.Join(t.TempDir(), "config.yaml")
			files := map[string]string{config: "sites: {west: {kubeconfigFile: " + kubeconfig + "}}"}
			if tc.kubeconfig != "-" {
				files[kubeconfig] = tc.kubeconfig
			}
			for path, text := range files {
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var stderr bytes.Buffer
			code := Run(t.Context(), []string{"trino-rollout", "check-config", config}, io.Discard, &stderr)
			said := stderr.String()
			if tc.want == "" && code != 0 || tc.want != "" && (code != exitFailure || !strings.Contains(said, "sites.west.kubeconfigFile") || !strings.Contains(said, tc.want)) {
				t.Errorf("exit %d with %q, want %q", code, said, tc.want)
			}
			if strings.Contains(said, "a-secret") {
				t.Errorf("the token is in %q", said)
			}
			if code := Run(t.Context(), []string{"trino-rollout", "check-config", "--skip-kubeconfigs", config}, io.Discard, io.Discard); code != 0 {
				t.Errorf("exit %d with --skip-kubeconfigs", code)
			}
		})
	}
}
