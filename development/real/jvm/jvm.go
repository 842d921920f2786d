// Package jvm fetches, compiles and runs the Java programs of the tests, and keeps them in the user's cache.
package jvm

import (
	"context"
	_ "embed" // The pom is a file so that Maven can be run on it by hand.
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/trino-rollout/trino-rollout/development/tools"
)

//go:embed pom.xml
var pom string

// Frugal are the flags of a JVM that lives for minutes and shares two cores with several others.
var Frugal = []string{
	"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dguice_bytecode_gen_option=DISABLED", "-Dfile.encoding=UTF-8",
}

// Home returns the directory of a JDK 25, and installs one if need be.
var Home = sync.OnceValues(func() (string, error) {
	javac, err := tools.Find("java", "javac")
	if err != nil {
		return "", err
	}
	javac, err = filepath.EvalSymlinks(javac)
	return filepath.Dir(filepath.Dir(javac)), err
})

// Command runs a frugal JVM of the JDK at home.
func Command(home string, classPath []string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(home, "bin", "java"), slices.Concat(Frugal, []string{"-cp", joinPath(classPath)}, args)...)
}

func joinPath(jars []string) string { return strings.Join(jars, string(filepath.ListSeparator)) }

// Jars lists a directory's jars in a fixed order, which a class-data archive needs and the JVM's wildcard lacks.
func Jars(dir string) ([]string, error) { return filepath.Glob(filepath.Join(dir, "*.jar")) }

// Fetch returns the jars of a Maven artifact and of all that it needs at run time.
func Fetch(ctx context.Context, group, name, version string) ([]string, error) {
	dir, err := tools.Cached(name+"-"+version, []string{group, pom}, func(dir string) error {
		maven, err := tools.Find("maven", "mvn")
		if err != nil {
			return err
		}
		if err := tools.WriteFiles(dir, map[string]string{"pom.xml": pom}); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, maven, "--batch-mode", "--quiet", "--strict-checksums", "dependency:copy-dependencies",
			"-Djar.group="+group, "-Djar.name="+name, "-Djar.version="+version)
		cmd.Dir = dir
		// Maven keeps the machine's Java, which trusts the machine's certificates. conda-forge's brings one beside it.
		cmd.Env = append(os.Environ(), "PATH="+joinPath([]string{os.Getenv("PATH"), filepath.Dir(maven)}),
			"MAVEN_OPTS="+strings.Join(Frugal, " ")+" "+os.Getenv("MAVEN_OPTS"))
		return tools.Run(cmd)
	})
	if err != nil {
		return nil, err
	}
	return Jars(dir)
}

// Build returns a jar of these files, with those that are Java source compiled. Java 17 can load it.
func Build(ctx context.Context, name string, classPath []string, files map[string]string) (string, error) {
	inputs := slices.Clone(classPath)
	var sources []string
	for _, file := range slices.Sorted(maps.Keys(files)) {
		inputs = append(inputs, file, files[file])
		if filepath.Ext(file) == ".java" {
			sources = append(sources, file)
		}
	}
	jar := name + ".jar"
	dir, err := tools.Cached(name, inputs, func(dir string) error {
		home, err := Home()
		if err != nil {
			return err
		}
		content := filepath.Join(dir, "content")
		if err := tools.WriteFiles(content, files); err != nil {
			return err
		}
		run := func(program string, args ...string) error {
			cmd := exec.CommandContext(ctx, filepath.Join(home, "bin", program), args...)
			cmd.Dir = content
			return tools.Run(cmd)
		}
		if len(sources) > 0 {
			if err := run("javac", append([]string{"--release=17", "-proc:none", "-d", ".", "-cp", joinPath(classPath)}, sources...)...); err != nil {
				return err
			}
		}
		return run("jar", "--create", "--file", filepath.Join(dir, jar), ".")
	})
	return filepath.Join(dir, jar), err
}

// LogTail returns the last few entries of an Airlift server's log, without stack traces and the list of properties.
func LogTail(log string) string {
	var lines []string
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, " \n")
		if line != "" && line[0] != '\t' && !strings.Contains(strings.ToLower(line), "bootstrap") {
			lines = append(lines, line[:min(len(line), 300)])
		}
	}
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}
