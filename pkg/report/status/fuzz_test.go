package status

import (
	"strings"
	"testing"
)

// FuzzStatus reads what another site, or another release, has published.
func FuzzStatus(f *testing.F) {
	group := draw("a:o/oo b:n/nU")
	group.Name = "g"
	f.Add(group.encode())
	f.Add(doneGroup("g", "a"))
	own := stored{Daemon: &Daemon{Identity: "d", Groups: []string{"g"}}}.encode()
	f.Fuzz(func(t *testing.T, data string) {
		s, err := decode(map[string]string{"": own, "g": data})
		if err != nil || len(s.Groups) != 1 {
			t.Fatalf("one group's status spoils the rest: %v", err)
		}
		var printed strings.Builder
		if (Printer{Out: &printed}).Status(s); strings.Contains(printed.String(), "\x1b") {
			t.Fatalf("it steers the terminal: %q", printed.String())
		}
	})
}
