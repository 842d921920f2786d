//go:build release

package integration

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/development/cluster/daemonpod"
)

// ociDocument has the fields in use of an image's index, manifest and config.
type ociDocument struct {
	Manifests, Layers []ociDescriptor
	Config            struct {
		Digest, User string
		Entrypoint   []string
	}
}

type ociDescriptor struct {
	Digest   string
	Platform struct{ OS, Architecture string }
}

func packagedRead(t *testing.T, pattern string) (path string, data []byte) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) != 1 {
		t.Fatalf("%s matches %v: %v", pattern, paths, err)
	}
	if data, err = os.ReadFile(paths[0]); err != nil {
		t.Fatal(err)
	}
	return paths[0], data
}

// packagedImage unpacks this machine's platform from an OCI archive.
func packagedImage(t *testing.T, archive string) daemonpod.Image {
	t.Helper()
	layout, root := t.TempDir(), t.TempDir()
	packagedRun(t, layout, "tar", "-xf", archive)
	blob := func(digest string) string { return filepath.Join("blobs", strings.Replace(digest, ":", "/", 1)) }
	read := func(name string) (document ociDocument) {
		if _, data := packagedRead(t, filepath.Join(layout, name)); json.Unmarshal(data, &document) != nil {
			t.Fatalf("%s is %s", name, data)
		}
		return document
	}
	platforms := read(blob(read("index.json").Manifests[0].Digest)).Manifests
	own := slices.IndexFunc(platforms, func(d ociDescriptor) bool { return d.Platform.Architecture == runtime.GOARCH })
	if own < 0 {
		t.Fatalf("the image has only %+v", platforms)
	}
	manifest := read(blob(platforms[own].Digest))
	for _, layer := range manifest.Layers {
		packagedRun(t, root, "tar", "-xpf", filepath.Join(layout, blob(layer.Digest)))
	}
	config := read(blob(manifest.Config.Digest)).Config
	if config.User != "65532:65532" {
		t.Errorf("the image's user is %q", config.User)
	}
	// Under Bubblewrap the pod's user owns the files, which in a container it does not.
	for _, file := range []string{"trino-rollout", "etc/ssl/certs/ca-certificates.crt", "LICENSE"} {
		if info, err := fs.Stat(os.DirFS(root), file); err != nil || info.Mode().Perm()&7 != info.Mode().Perm()>>6&5 {
			t.Errorf("the pod's user cannot use %s: %v, %v", file, info, err)
		}
	}
	return daemonpod.Image{Root: root, Entrypoint: config.Entrypoint}
}

func TestPackagedImageRunsFromThePackagedChart(t *testing.T) {
	clone, _ := packagedClone(t)
	packagedRun(t, clone, "make", "dist", "PLATFORMS=linux/"+runtime.GOARCH, "REGISTRY=registry.invalid/team")
	dist := filepath.Join(clone, "dist")

	var plugin struct {
		Spec struct {
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	_, manifest := packagedRead(t, filepath.Join(dist, "krew", "*.yaml"))
	if err := yaml.Unmarshal(manifest, &plugin); err != nil || len(plugin.Spec.Platforms) != 1 {
		t.Fatalf("the krew manifest: %v\n%s", err, manifest)
	}
	t.Logf("%s", manifest)
	platform, unpacked := plugin.Spec.Platforms[0], t.TempDir()
	archive := filepath.Base(platform.URI)
	if _, sums := packagedRead(t, filepath.Join(dist, "SHA256SUMS")); !strings.Contains(string(sums), platform.SHA256+"  "+archive) {
		t.Errorf("krew's checksum is not among\n%s", sums)
	}
	packagedRun(t, unpacked, "tar", "-xf", filepath.Join(dist, archive))
	packagedWantVersion(t, clone, filepath.Join(unpacked, platform.Bin))

	image := packagedImage(t, filepath.Join(dist, "image.tar"))
	chart, _ := packagedRead(t, filepath.Join(clone, "bin", "chart", "*.tgz"))
	chartLifeCycle(t, image.Launch, chart)
}
