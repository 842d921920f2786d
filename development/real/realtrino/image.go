package realtrino

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/real/jvm"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

const (
	repository = "localhost/trino"
	trinoHome  = "/usr/lib/trino"
	// withoutPause is a plugin directory that lacks the SQL function pause.
	withoutPause = "plugin-without-pause"
	// rebuilt ends a second tag of each image.
	rebuilt = "-rebuilt"
)

//go:embed scripts
var scripts embed.FS

// image returns a release's, which has its programs where the official chart looks for them.
func image(ctx context.Context, release Release) (node.Image, error) {
	in, err := install(ctx, release)
	if err != nil {
		return node.Image{}, err
	}
	layers, err := jvm.Layers(in.jdk)
	if err != nil {
		return node.Image{}, err
	}
	files := in.launchFiles()
	server, err := node.CachedLayer("trino-"+string(release), []string{fmt.Sprint(*in, files)}, func(root string) error {
		home := filepath.Join(root, trinoHome)
		if err := in.unpack(home, files); err != nil {
			return err
		}
		if err := in.archiveClasses(ctx, home); err != nil {
			return err
		}
		return errors.Join(os.RemoveAll(filepath.Join(home, "etc")), os.Symlink("/etc/trino", filepath.Join(home, "etc")))
	})
	name := repository + ":" + string(release)
	return node.Image{
		Names: []string{name, name + rebuilt}, Layers: append(layers, server),
		Config: oci.ImageConfig{Cmd: []string{trinoHome + "/bin/run-trino"}, WorkingDir: trinoHome, User: "1000:1000", Env: []string{"PATH=/usr/bin:/bin"}},
	}, err
}

// launchFiles has a relative class path, so that the class-data archive stays valid when it moves into the image.
func (in *installation) launchFiles() map[string]string {
	var classPath []string
	for _, jar := range in.classPath {
		classPath = append(classPath, "lib/"+filepath.Base(jar))
	}
	files := map[string]string{
		"java.args": strings.Join(slices.Concat(jvm.Frugal, in.flags, []string{
			"-Xms256m", "-Xlog:cds*=off", "-XX:-UseContainerSupport", "-cp", strings.Join(classPath, ":"),
		}), "\n"),
		"main.args": "-Dconfig=etc/config.properties\n" + in.mainClass,
	}
	for _, name := range []string{"run-trino", "health-check"} {
		script, _ := scripts.ReadFile("scripts/" + name)
		files["bin/"+name] = string(script)
	}
	return files
}

func (in *installation) unpack(home string, files map[string]string) error {
	err := errors.Join(
		node.Copy(filepath.Join(home, "lib"), in.classPath...), tools.WriteFiles(home, files), os.Mkdir(filepath.Join(home, withoutPause), 0o755),
		os.Chmod(filepath.Join(home, "bin", "run-trino"), 0o755), os.Chmod(filepath.Join(home, "bin", "health-check"), 0o755),
	)
	for _, name := range slices.Sorted(maps.Keys(in.plugins)) {
		err = errors.Join(err, node.Copy(filepath.Join(home, "plugin", name), in.plugins[name]...))
		if name != "pause" {
			err = errors.Join(err, os.Symlink(filepath.Join("..", "plugin", name), filepath.Join(home, withoutPause, name)))
		}
	}
	return err
}

const loneCoordinator = `node.environment=archive
node.bind-ip=%[1]s
node.internal-address=%[1]s
http-server.http.port=%[2]s
http-server.log.enabled=false
discovery.uri=http://%[1]s:%[2]s`

// archiveClasses makes a class-data archive, which nearly halves a pod's start, from a coordinator that runs one query.
func (in *installation) archiveClasses(ctx context.Context, home string) error {
	address, err := process.FreeAddress()
	if err != nil {
		return err
	}
	ip, port, _ := net.SplitHostPort(address)
	if err := tools.WriteFiles(filepath.Join(home, "etc"), map[string]string{
		"config.properties": fmt.Sprintf(loneCoordinator, ip, port), "catalog/tpch.properties": "connector.name=tpch",
	}); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(in.jdk, "bin", "java"), "@java.args", "-Xmx768m", "-XX:ArchiveClassesAtExit=classes.jsa",
		"-Djdk.attach.allowAttachSelf=true", "-Djava.io.tmpdir="+filepath.Join(home, "etc"), "@main.args")
	cmd.Dir = home
	logFile := filepath.Join(home, "etc", "log")
	server, err := process.StartLogged(cmd, logFile)
	if err != nil {
		return err
	}
	defer server.Kill()
	login := &config.Trino{Credentials: config.Credentials{User: clientUser}, Scheme: "http", Probe: Short.Job.Statements[0]}
	login.Port, _ = strconv.Atoi(port)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	var refusal error
	if err := server.WaitUntil(ctx, func() bool {
		refusal = trino.Coordinator{Config: login, IP: ip}.Probe(ctx)
		return refusal == nil
	}); err != nil {
		log, _ := os.ReadFile(logFile)
		return fmt.Errorf("a coordinator: %w\n%s", errors.Join(err, refusal), jvm.LogTail(string(log)))
	}
	if err := server.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	_ = server.Wait() // Its code tells only of the signal.
	_, err = os.Stat(filepath.Join(home, "classes.jsa"))
	return err
}
