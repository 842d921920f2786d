//go:build !linux

package node

import "log"

// Enter ends the program, since only Linux has the namespaces.
func Enter(func() error) { log.Fatal("the real node needs Linux") }

func inside() bool { return false }
