// Command trino-rollout restarts the pods of Trino clusters without taking the service down.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // Windows name time zones, and a laptop or a bare image may have none.

	"github.com/trino-rollout/trino-rollout/pkg/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := cli.Run(ctx, os.Args, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
