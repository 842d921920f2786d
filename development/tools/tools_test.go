package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAProgramOnPathIsUsed(t *testing.T) {
	dir := t.TempDir()
	want := filepath.Join(dir, "prometheus")
	if err := os.WriteFile(want, []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	if got, err := Find("prometheus", "prometheus"); got != want {
		t.Errorf("got %q, %v; want %s", got, err, want)
	}
}

func TestWithNoInstallerOneLineSaysWhatToInstall(t *testing.T) {
	script := exec.Command("./tools.sh", "kubernetes")
	script.Env = []string{"PATH=" + t.TempDir(), "XDG_CACHE_HOME=" + t.TempDir()}
	out, err := script.CombinedOutput()
	if text := string(out); err == nil || strings.Count(text, "\n") != 1 || !strings.Contains(text, "micromamba") || !strings.Contains(text, "kube-apiserver") {
		t.Errorf("got %q, %v", out, err)
	}
}
