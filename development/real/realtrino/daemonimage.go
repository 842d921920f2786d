package realtrino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

const daemonImage = "localhost/trino-rollout:dev"

// daemonBinary builds the checkout's without cgo, as `make image` does.
var daemonBinary = sync.OnceValues(func() (string, error) {
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "development", "trino-rollout-static")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/trino-rollout")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	return path, tools.Run(build)
})

// loadDaemonImage follows the Dockerfile's instructions, so that the two images cannot drift apart.
func (s *Site) loadDaemonImage(ctx context.Context) error {
	checkout, err := tools.Root()
	if err != nil {
		return err
	}
	binary, err := daemonBinary()
	if err != nil {
		return err
	}
	dockerfile, err := os.ReadFile(filepath.Join(checkout, "Dockerfile"))
	if err != nil {
		return err
	}
	sources := map[string]string{
		"dist/trino-rollout-linux-${TARGETARCH}": binary,
		"dist/ca-certificates.crt":               "/etc/ssl/certs/ca-certificates.crt",
		"LICENSE":                                filepath.Join(checkout, "LICENSE"),
	}
	root, image := filepath.Join(s.dir, "image"), node.Image{Names: []string{daemonImage}}
	for line := range strings.Lines(string(dockerfile)) {
		line = strings.TrimSpace(line)
		switch verb, rest, _ := strings.Cut(line, " "); {
		case verb == "COPY":
			from, to, _ := strings.Cut(rest, " ")
			err = tools.Run(exec.CommandContext(ctx, "install", "-D", sources[from], filepath.Join(root, to)))
		case verb == "USER":
			image.Config.User = rest
		case verb == "ENTRYPOINT":
			err = json.Unmarshal([]byte(rest), &image.Config.Entrypoint)
		case verb != "" && verb != "#" && verb != "ARG" && verb != "EXPOSE" && line != "FROM scratch":
			err = errors.New("this builder lacks that instruction")
		}
		if err != nil {
			return fmt.Errorf("follow the Dockerfile's %s: %w", line, err)
		}
	}
	layer, err := node.Pack(root, root+".tar")
	if err != nil {
		return err
	}
	image.Layers = []node.Layer{layer}
	return s.node.Load(ctx, image)
}
