package realtrino

import (
	"context"
	_ "embed" // The Java sources are files of their own.
	"fmt"
	"path/filepath"
	"strings"

	"github.com/trino-rollout/trino-rollout/development/real/jvm"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

// Release is a version of Trino. Oldest is conda-forge's package, and any other is assembled from Maven artifacts.
type Release string

// The releases that the tests run.
const (
	Oldest   Release = "434"
	Previous Release = "482"
	Current  Release = "483"
	// WithPasswords is Current with the plugin that checks passwords.
	WithPasswords = Current + withPasswords

	withPasswords = "-passwords"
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

// installation is the parts of one release.
type installation struct {
	jdk, mainClass string
	classPath      []string
	flags          []string
	// plugins has only what is used, since every node loads every plugin that it finds.
	plugins map[string][]string
}

func install(ctx context.Context, release Release) (*installation, error) {
	in := &installation{plugins: map[string][]string{}}
	find := in.assemble
	if release == Oldest {
		find = in.findPackage
	}
	if err := find(ctx, release); err != nil {
		return nil, fmt.Errorf("install Trino %s: %w", release, err)
	}
	pause, err := jvm.Build(ctx, "trino-pause", in.classPath, map[string]string{"Pause.java": pauseSource, pluginService: "Pause"})
	in.plugins["pause"] = []string{pause}
	return in, err
}

func (in *installation) findPackage(context.Context, Release) error {
	launcher, err := tools.Find("trino", "trino-server")
	if err != nil {
		return err
	}
	prefix := filepath.Dir(filepath.Dir(launcher))
	in.jdk, in.mainClass = filepath.Join(prefix, "lib", "jvm"), "io.trino.server.TrinoServer"
	home := filepath.Join(prefix, "opt", "trino-server")
	if in.classPath, err = jvm.Jars(filepath.Join(home, "lib")); err != nil || len(in.classPath) == 0 {
		return fmt.Errorf("%s is not conda-forge's trino-server: %s has no jars", launcher, home)
	}
	for _, name := range []string{"tpch", "postgresql"} {
		if in.plugins[name], err = jvm.Jars(filepath.Join(home, "plugin", name)); err != nil {
			return err
		}
	}
	return nil
}

func (in *installation) assemble(ctx context.Context, release Release) (err error) {
	version, passwords := strings.CutSuffix(string(release), withPasswords)
	if in.jdk, err = jvm.Home(); err != nil {
		return err
	}
	if in.classPath, err = jvm.Fetch(ctx, "io.trino", "trino-main", version); err != nil {
		return err
	}
	launcher, err := jvm.Build(ctx, "trino-launcher", in.classPath, map[string]string{"Launcher.java": launcherSource})
	if err != nil {
		return err
	}
	in.classPath, in.mainClass = append(in.classPath, launcher), "Launcher"
	in.flags = []string{"--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow"}
	if passwords {
		if err := in.fetchPlugin(ctx, "password-authenticators", passwordPluginRelease, "io.trino.plugin.password.PasswordAuthenticatorPlugin"); err != nil {
			return err
		}
	}
	return in.fetchPlugin(ctx, "tpch", version, "io.trino.plugin.tpch.TpchPlugin")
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
