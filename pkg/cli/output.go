package cli

import (
	"encoding/json"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/trino-rollout/trino-rollout/pkg/report/render"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(render.Escaping(w))
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// terminalWidth is zero for anything but a terminal that can redraw a line.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

func printer(w io.Writer) status.Printer {
	return status.Printer{Out: w, Colour: terminalWidth(w) > 0 && os.Getenv("NO_COLOR") == "", Now: time.Now()}
}
