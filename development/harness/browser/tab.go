package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// patience bounds each wait, on a loaded machine.
const patience = 2 * time.Minute

// Tab is an open page. Its methods end the test when they fail.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Open starts a browser that ends with the test, and loads a page.
func Open(t testing.TB, url string) *Tab {
	t.Helper()
	profile, remove, err := process.TempDir("chromium")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remove)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.UserDataDir(profile), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		// Its sandbox does not start as root, which is how containers run tests.
		chromedp.NoSandbox,
		// Nothing but loopback can be reached.
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-component-update", true),
	)...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	tab := &Tab{t: t, ctx: ctx}
	// The first action starts the browser, which lives as long as that action's context.
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start chromium: %v", err)
	}
	tab.Resize(1280, 720)
	tab.Go(url)
	return tab
}

func run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatal(err)
	}
	return value
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return run(tab, chromedp.Evaluate[T](expression))
}

// Go loads a page.
func (tab *Tab) Go(url string) { run(tab, chromedp.Navigate(url)) }

// Reload loads the page again.
func (tab *Tab) Reload() { run(tab, chromedp.Reload()) }

// Resize sets the size of the window.
func (tab *Tab) Resize(width, height int64) { run(tab, chromedp.EmulateViewport(width, height)) }

// Type presses keys; "\t" is Tab.
func (tab *Tab) Type(keys string) { run(tab, chromedp.KeyEvent(keys)) }

// Text returns what a reader sees of the elements that a selector matches, with single spaces.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	text := Eval[string](tab, fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter(e => e.nodeName == "TITLE" || e.checkVisibility()).map(e => e.innerText).join(" ")`, selector))
	return strings.Join(strings.Fields(text), " ")
}

// WaitText waits until Text has the part, and returns all of it.
func (tab *Tab) WaitText(selector, part string) string {
	tab.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		text := tab.Text(selector)
		if strings.Contains(text, part) {
			return text
		}
		if time.Now().After(deadline) {
			tab.t.Fatalf("%s reads %q, want %q. The page:\n%s", selector, text, part, tab.Text("body"))
		}
	}
}

// Shoot saves a picture of the page as NAME.png, if SCREENSHOTS names a directory.
func (tab *Tab) Shoot(name string) {
	tab.t.Helper()
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), run(tab, chromedp.FullScreenshot(100)), 0o600); err != nil {
			tab.t.Fatal(err)
		}
	}
}
