package cli

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/trino-rollout/trino-rollout/pkg/report/render"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// watchPoll is as often as the daemon publishes.
var watchPoll = time.Second

// sight is one look at the status. problem says why it is old, or less than was asked for.
type sight struct {
	status  status.Status
	problem string
}

// watch follows the status until it is interrupted. It outlasts the daemon and the API server, once that has answered.
func (c *cli) watch(ctx context.Context, read func(context.Context) (status.Status, error), scope status.Scope) error {
	var last sight
	for first := true; ; first = false {
		now := sight{status: last.status}
		s, err := read(ctx)
		if err == nil {
			if now.status, err = s.Narrow(scope); !s.Running {
				now.problem, err = s.Absent(), nil
			} else if err != nil && (s.Daemon.Identity == "" || s.Gravest().State == status.Unknown) {
				// A daemon that has just started may yet see what is asked for.
				now.problem, err = err.Error(), nil
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && first:
			return err
		case err != nil:
			now.problem = "this may be out of date: " + err.Error()
		}
		if err := c.draw(now, last, first); err != nil {
			return err
		}
		last = now
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchPoll):
		}
	}
}

// draw redraws a terminal, so that the ages move. Anything else gets what has changed.
func (c *cli) draw(now, last sight, first bool) error {
	if width := terminalWidth(c.stdout); width > 0 && !c.json() {
		var text strings.Builder
		if now.problem != "" {
			fmt.Fprintln(&text, "Warning:", render.Plain(now.problem))
		}
		p := printer(c.stdout)
		p.Out = &text
		p.Status(now.status)
		_, height, _ := term.GetSize(int(c.stdout.(*os.File).Fd()))
		_, err := fmt.Fprint(c.stdout, "\x1b[H\x1b[J", screenful(text.String(), width, height))
		return err
	}
	if now.problem != "" && now.problem != last.problem {
		fmt.Fprintln(c.stderr, "warning:", now.problem)
	}
	switch {
	case !first && reflect.DeepEqual(now.status, last.status):
		return nil
	case c.json():
		return printJSON(c.stdout, now.status)
	}
	p := printer(c.stdout)
	p.Status(now.status)
	_, err := fmt.Fprintf(c.stdout, "--- as of %s\n\n", p.Now.Format(time.RFC3339))
	return err
}

// screenful cuts a text short where it would scroll its headline away. A height of zero is unknown.
func screenful(text string, width, height int) string {
	rows, end := 0, 0
	for line := range strings.Lines(text) {
		if rows += (utf8.RuneCountInString(line) + width - 1) / width; height > 0 && rows > height-2 {
			return text[:end] + "(more; name a cluster, or give --group)\n"
		}
		end += len(line)
	}
	return text
}
