package realtrino

import (
	"context"
	_ "embed" // The Java sources are files of their own.
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/trino-rollout/trino-rollout/development/jvm"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

// Release is a version of Trino. Oldest is conda-forge's package, and any other is assembled from Maven artifacts.
type Release string

// The releases that the tests run.
const (
	Oldest   Release = "434"
	Previous Release = "482"
	Current  Release = "483"
)

// passwordPluginRelease is the last one published. An authenticator, unlike a connector, loads into a later Trino.
const passwordPluginRelease = "449"

const pluginService = "META-INF/services/io.trino.spi.Plugin"

var (
	//go:embed java/Launcher.java
	launcherSource string
	//go:embed java/Pause.java
	pauseSource string
)

// installation is one release, ready to run.
type installation struct {
	release        Release
	jdk, mainClass string
	classPath      []string
	flags          []string
	// plugins has only what is used, since every node loads every plugin that it finds.
	plugins map[string][]string
	// archive is a class-data archive, which nearly halves a node's start.
	archive string
}

func install(ctx context.Context, release Release, opts Options) (*installation, error) {
	in := &installation{release: release, plugins: map[string][]string{}}
	find := in.assemble
	if release == Oldest {
		find = in.findPackage
	}
	if err := find(ctx, opts); err != nil {
		return nil, fmt.Errorf("install Trino %s: %w", release, err)
	}
	pause, err := jvm.Build(ctx, "trino-pause", in.classPath, map[string]string{"Pause.java": pauseSource, pluginService: "Pause"})
	in.plugins["pause"] = []string{pause}
	return in, err
}

func (in *installation) findPackage(_ context.Context, opts Options) error {
	launcher, err := tools.Find("trino", "trino-server")
	if err != nil {
		return err
	}
	in.jdk, in.mainClass = filepath.Dir(filepath.Dir(launcher)), "io.trino.server.TrinoServer"
	home := filepath.Join(in.jdk, "opt", "trino-server")
	if in.classPath, err = jvm.Jars(filepath.Join(home, "lib")); err != nil || len(in.classPath) == 0 {
		return fmt.Errorf("%s is not conda-forge's trino-server: %s has no jars", launcher, home)
	}
	plugins := []string{"tpch", "password-authenticators"}
	if opts.Shop {
		plugins = append(plugins, "postgresql")
	}
	for _, name := range plugins {
		if in.plugins[name], err = jvm.Jars(filepath.Join(home, "plugin", name)); err != nil {
			return err
		}
	}
	return nil
}

func (in *installation) assemble(ctx context.Context, opts Options) (err error) {
	if in.jdk, err = jvm.Home(); err != nil {
		return err
	}
	if in.classPath, err = jvm.Fetch(ctx, "io.trino", "trino-main", string(in.release)); err != nil {
		return err
	}
	launcher, err := jvm.Build(ctx, "trino-launcher", in.classPath, map[string]string{"Launcher.java": launcherSource})
	if err != nil {
		return err
	}
	in.classPath, in.mainClass = append(in.classPath, launcher), "Launcher"
	in.flags = []string{"--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow"}
	if opts.Secure {
		if err := in.fetchPlugin(ctx, "password-authenticators", passwordPluginRelease, "io.trino.plugin.password.PasswordAuthenticatorPlugin"); err != nil {
			return err
		}
	}
	return in.fetchPlugin(ctx, "tpch", string(in.release), "io.trino.plugin.tpch.TpchPlugin")
}

// fetchPlugin adds the file that names the plugin's class, which Trino's build leaves out of the plain jar.
func (in *installation) fetchPlugin(ctx context.Context, name, version, class string) error {
	jars, err := jvm.Fetch(ctx, "io.trino", "trino-"+name, version)
	if err != nil {
		return err
	}
	service, err := jvm.Build(ctx, "trino-"+name+"-service", nil, map[string]string{pluginService: class})
	in.plugins[name] = append(jars, service)
	return err
}

// linkPlugins fills a node's plugin directory.
func (in *installation) linkPlugins(dir string, without []string) error {
	for _, name := range slices.Sorted(maps.Keys(in.plugins)) {
		if slices.Contains(without, name) {
			continue
		}
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
		for _, jar := range in.plugins[name] {
			if err := os.Symlink(jar, filepath.Join(dir, name, filepath.Base(jar))); err != nil {
				return err
			}
		}
	}
	return nil
}

// command runs a node from the directory that holds its etc. tpch alone keeps 300 MB of text on the heap.
func (in *installation) command(dir, archiveFlag string) *exec.Cmd {
	cmd := jvm.Command(in.jdk, in.classPath, slices.Concat(in.flags, []string{
		"-Xms256m", "-Xmx768m", archiveFlag, "-Xlog:cds*=off", "-Djdk.attach.allowAttachSelf=true", "-Djava.io.tmpdir=" + dir,
		"-Dconfig=etc/config.properties", in.mainClass,
	})...)
	cmd.Dir = dir
	return cmd
}
