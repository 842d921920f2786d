package cli

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/daemon"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
)

// Config keys are held to the docs by a test in pkg/config, which can see the parser's tables.

// readTree joins the files with an extension under paths of the checkout, leaving out tests.
func readTree(t *testing.T, extension string, paths ...string) string {
	t.Helper()
	var all strings.Builder
	for _, path := range paths {
		err := filepath.WalkDir(filepath.Join("../..", path), func(name string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(name) != extension || strings.HasSuffix(name, "_test.go") {
				return err
			}
			data, err := os.ReadFile(name)
			all.Write(data)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

// findAll returns what the pattern's one group matches, and fails if that is nothing.
func findAll(t *testing.T, pattern, text string) []string {
	t.Helper()
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func TestEveryCodeHasAdviceAndIsInTheRunbook(t *testing.T) {
	runbook := readTree(t, ".md", "docs/runbook.md")
	for _, code := range findAll(t, `\bCode += "([^"]+)"`, readTree(t, ".go", "pkg")) {
		if reasons.Advice(model.Code(code)) == "" {
			t.Errorf("pkg/model/reasons/table.go lacks %s", code)
		}
		if !strings.Contains(runbook, "\n- `"+code+"`: ") {
			t.Errorf("docs/runbook.md lacks %s", code)
		}
	}
}

func TestEveryAlertHasItsRunbookSection(t *testing.T) {
	alerts := findAll(t, `alert\(\s+'(\w+)'`, readTree(t, ".libsonnet", "jsonnet/mixin"))
	for page, pattern := range map[string]string{"docs/runbook.md": `### TrinoRollout(\w+)`, "docs/monitoring.md": `\[TrinoRollout(\w+)\]`} {
		if documented := findAll(t, pattern, readTree(t, ".md", page)); !slices.Equal(documented, alerts) {
			t.Errorf("%s has the alerts %q, and the mixin %q", page, documented, alerts)
		}
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	exported := findAll(t, `"(trino_rollout_\w+)"`, readTree(t, ".go", "pkg"))
	documented := findAll(t, "`(trino_rollout_\\w+)`", readTree(t, ".md", "docs/monitoring.md"))
	for _, name := range slices.Concat(exported, documented) {
		if inCode, inDocs := slices.Contains(exported, name), slices.Contains(documented, name); inCode != inDocs {
			t.Errorf("%s: exported %t, in docs/monitoring.md %t", name, inCode, inDocs)
		}
	}
}

func TestEverySubcommandAndFlagIsDocumented(t *testing.T) {
	docs, reference := readTree(t, ".md", "docs"), readTree(t, ".md", "docs/reference.md")
	for _, name := range findAll(t, `(?m)^  (-\S+)`, daemon.Usage()) {
		if !strings.Contains(reference, "`"+name+"`") {
			t.Errorf("docs/reference.md lacks %s", name)
		}
	}
	for _, build := range subcommands {
		name := build(new(cli)).Name()
		if !regexp.MustCompile("(`|trino-rollout )" + name + `\b`).MatchString(docs) {
			t.Errorf("docs/ lacks the subcommand %s", name)
		}
		var help bytes.Buffer
		if code := Run(t.Context(), []string{"trino-rollout", name, "--help"}, &help, io.Discard); code != 0 || !strings.HasPrefix(help.String(), "Usage: trino-rollout "+name) {
			t.Errorf("%s --help exits %d with %q", name, code, &help)
		}
		for _, long := range regexp.MustCompile(`--[a-z-]+`).FindAllString(help.String(), -1) {
			if !regexp.MustCompile(long + `[^a-z-]`).MatchString(docs) {
				t.Errorf("docs/ lacks %s of %s", long, name)
			}
		}
	}
}
