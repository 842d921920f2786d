package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEverySpellingOfTheCommandLine(t *testing.T) {
	// Whatever gets as far as connecting fails on this file, and so shows how far it got.
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("KUBECONFIG", missing)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	good := filepath.Join(t.TempDir(), "good.yaml")
	if err := os.WriteFile(good, []byte("settle: 1s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		line string
		code int
		want string
	}{
		{"trino-rollout", 1, "msg=exiting"},
		{"trino-rollout -config.file MISSING", 1, "msg=exiting"},
		{"trino-rollout --dry-run --log.format=json -kubernetes.config-file=MISSING", 1, `"msg":"exiting"`},
		{"trino-rollout -config.fiel x", 2, "-config.fiel"},
		{"trino-rollout -dry-run status", 2, "a subcommand comes before its flags"},
		{"trino-rollout -dry-run -h", 0, "-reconcile.interval"},
		{"trino-rollout -h", 0, "-reconcile.interval"},
		{"trino-rollout -help", 0, "check-config"},
		{"trino-rollout help", 0, "check-config"},
		{"trino-rollout help wait", 0, "Usage: trino-rollout wait"},
		{"trino-rollout wait -help", 0, "--quiet-for"},
		{"trino-rollout --version", 0, "trino-rollout (devel) go"},
		{"trino-rollout -version", 0, "trino-rollout (devel) go"},
		{"trino-rollout version", 0, "trino-rollout (devel) go"},
		{"trino-rollout version 2", 2, "trino-rollout version:"},
		{"trino-rollout stauts", 2, "Did you mean this?\n\tstatus"},
		{"trino-rollout --bogus", 2, "unknown flag: --bogus"},
		{"trino-rollout -n trino --kubeconfig MISSING status", 1, "trino-rollout status: "},
		{"trino-rollout -n plan -o json status --kubeconfig=MISSING", 1, "trino-rollout status: "},
		{"trino-rollout status -ntrino -ojson -kubeconfig MISSING", 1, "MISSING"},
		{"trino-rollout status -o yaml", 2, "text or json"},
		{"trino-rollout plan a", 2, "--group picks a group"},
		{"trino-rollout expedite a", 2, "--for 2h"},
		{"trino-rollout wait --timeout 1s --quiet-for 1s", 2, "could never succeed"},
		{"trino-rollout check-config GOOD --skip-kubeconfigs", 0, "is valid"},
		{"trino-rollout check-config MISSING", 1, "MISSING"},
		{"trino-rollout check-config", 2, "name one file"},
		{"trino-rollout completion bash", 0, "__start_trino-rollout"},
		{"trino-rollout completion csh", 2, "bash, zsh"},
		{"kubectl-trino_rollout", 0, "Subcommands"},
		{"kubectl-trino_rollout -n trino", 0, "Subcommands"},
		{"kubectl-trino_rollout --all release --kubeconfig MISSING", 1, "trino-rollout release: "},
		{"kubectl_complete-trino_rollout stat", 0, "status\t"},
		{"kubectl_complete-trino_rollout status -o j", 0, "json\n"},
	} {
		t.Run(tc.line, func(t *testing.T) {
			paths := strings.NewReplacer("MISSING", missing, "GOOD", good)
			argv := strings.Fields(tc.line)
			for i := range argv {
				argv[i] = paths.Replace(argv[i])
			}
			var out bytes.Buffer
			if code := Run(t.Context(), argv, &out, &out); code != tc.code || !strings.Contains(out.String(), paths.Replace(tc.want)) {
				t.Errorf("it exits %d with %q, want %d with %q", code, &out, tc.code, tc.want)
			}
		})
	}
}
