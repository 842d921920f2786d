// Package browser loads a page on loopback in headless Chromium.
package browser

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// Load returns the page's DOM once its scripts have had five seconds of virtual time.
// flags may add such things as --screenshot=FILE.
func Load(ctx context.Context, url string, flags ...string) (string, error) {
	profile, remove, err := process.TempDir("chromium")
	if err != nil {
		return "", err
	}
	defer remove()
	cmd := exec.Command("chromium", append(flags,
		"--headless", "--disable-gpu", "--hide-scrollbars", "--user-data-dir="+profile,
		// Its sandbox does not start as root, which is how containers run tests.
		"--no-sandbox",
		// Nothing but loopback can be reached.
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking", "--disable-component-update",
		"--virtual-time-budget=5000", "--dump-dom", url,
	)...)
	var dom, log bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &dom, &log, 10*time.Second
	chromium, err := process.Start(cmd)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	defer context.AfterFunc(ctx, chromium.Kill)()
	if err := chromium.Wait(); err != nil {
		return "", fmt.Errorf("chromium: %w\n%s", err, &log)
	}
	return dom.String(), nil
}
