package jvm

import (
	"os"
	"path/filepath"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
)

// Java is the launcher's path in an image.
const Java = "/opt/java/bin/java"

// Layers returns the layers of an image that has a shell and the runtime of the JDK at home.
func Layers(home string) ([]node.Layer, error) {
	base, err := node.Base()
	if err != nil {
		return nil, err
	}
	release, err := os.ReadFile(filepath.Join(home, "release"))
	if err != nil {
		return nil, err
	}
	runtime, err := node.CachedLayer("java", []string{home, string(release)}, func(root string) error {
		dir := filepath.Join(root, "opt", "java")
		if err := node.Copy(dir, filepath.Join(home, "bin"), filepath.Join(home, "conf"), filepath.Join(home, "lib")); err != nil {
			return err
		}
		return os.RemoveAll(filepath.Join(dir, "lib", "src.zip"))
	})
	return []node.Layer{base, runtime}, err
}
