package node

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/trino-rollout/trino-rollout/development/tools"
)

// Image is a container image that was made here.
type Image struct {
	// Names start with "localhost/", so that no registry is asked for them.
	Names  []string
	Layers []Layer
	Config oci.ImageConfig
}

// Layer is a tar file.
type Layer struct {
	file   string
	digest digest.Digest
}

// Pack writes a directory to a file as a Layer. Root owns all of it, and anybody may read it.
func Pack(root, file string) (Layer, error) {
	if err := tools.Run(exec.Command("tar", "--create", "--file", file, "--directory", root, "--owner=0", "--group=0",
		"--numeric-owner", "--mode=a+rX", "--exclude=./usr/share/doc", "--exclude=./usr/share/locale", ".")); err != nil {
		return Layer{}, err
	}
	packed, err := os.Open(file)
	if err != nil {
		return Layer{}, err
	}
	defer packed.Close()
	sum, err := digest.FromReader(packed)
	return Layer{file, sum}, err
}

// CachedLayer returns the Layer of a directory that fill has filled, now or in an earlier run with the same inputs.
func CachedLayer(name string, inputs []string, fill func(root string) error) (Layer, error) {
	const file, sumFile = "layer.tar", "digest"
	dir, err := tools.Cached("layer-"+name, inputs, func(dir string) error {
		root := filepath.Join(dir, "root")
		defer func() { _ = os.RemoveAll(root) }()
		if err := os.Mkdir(root, 0o755); err != nil {
			return err
		}
		if err := fill(root); err != nil {
			return err
		}
		layer, err := Pack(root, filepath.Join(dir, file))
		return errors.Join(err, tools.WriteFiles(dir, map[string]string{sumFile: layer.digest.String()}))
	})
	if err != nil {
		return Layer{}, err
	}
	sum, err := os.ReadFile(filepath.Join(dir, sumFile))
	return Layer{filepath.Join(dir, file), digest.Digest(sum)}, err
}

// Copy copies files and directories into a directory, which it makes. It follows links, and keeps times.
func Copy(dir string, sources ...string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return tools.Run(exec.Command("cp", slices.Concat([]string{"--recursive", "--dereference", "--preserve=timestamps", "--target-directory", dir}, sources)...))
}

// Base is a small Debian with a shell, curl, the libraries of a JVM, and the user 1000.
var Base = sync.OnceValues(func() (Layer, error) {
	debian, err := unpackDebian("base", "base-files", "dash", "coreutils", "grep", "sed", "curl", "libstdc++6", "zlib1g")
	if err != nil {
		return Layer{}, err
	}
	const users = "root:x:0:0::/:/bin/sh\ntrino:x:1000:1000::/tmp:/bin/sh\n"
	return CachedLayer("base", []string{debian, users}, func(root string) error {
		tmp := filepath.Join(root, "tmp")
		return errors.Join(
			tools.Run(exec.Command("cp", "--archive", debian+"/.", root)),
			tools.WriteFiles(root, map[string]string{"etc/passwd": users}),
			os.MkdirAll(tmp, 0o700), os.Chmod(tmp, 0o777|os.ModeSticky),
		)
	})
})

// Load gives the node images.
func (n *Node) Load(ctx context.Context, images ...Image) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(writeArchive(writer, images)) }()
	cmd := ctr(ctx, "images", "import", "-")
	cmd.Stdin = reader
	if err := tools.Run(cmd); err != nil {
		return fmt.Errorf("load images: %w", err)
	}
	return nil
}

func ctr(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, debianDir+"/usr/bin/ctr", append([]string{"--namespace=k8s.io"}, args...)...)
}

// writeArchive writes what `docker save` would.
func writeArchive(w io.Writer, images []Image) error {
	type entry struct {
		Config           string
		RepoTags, Layers []string
	}
	archive := tar.NewWriter(w)
	add := func(name string, size int64, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}
	addJSON := func(name string, value any) error {
		text, err := json.Marshal(value)
		return errors.Join(err, add(name, int64(len(text)), strings.NewReader(string(text))))
	}
	var manifest []entry
	layers := map[string]string{}
	for i, image := range images {
		e := entry{Config: fmt.Sprintf("%d.json", i), RepoTags: image.Names}
		config := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH}, Config: image.Config, RootFS: oci.RootFS{Type: "layers"}}
		for _, layer := range image.Layers {
			layers[layer.digest.Encoded()] = layer.file
			e.Layers, config.RootFS.DiffIDs = append(e.Layers, layer.digest.Encoded()), append(config.RootFS.DiffIDs, layer.digest)
		}
		if err := addJSON(e.Config, config); err != nil {
			return err
		}
		manifest = append(manifest, e)
	}
	for name, path := range layers {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		var info fs.FileInfo
		if info, err = file.Stat(); err == nil {
			err = add(name, info.Size(), file)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return errors.Join(addJSON("manifest.json", manifest), archive.Close())
}
