package daemon

import "runtime/debug"

// Version is what the Go toolchain stamped: a tag, or a pseudo-version that ends in the commit,
// with +dirty for uncommitted changes. It needs no build flags, so it holds for go install too.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
