package cli

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"
)

func FuzzSince(f *testing.F) {
	for _, seed := range []string{"12h", "7d", "2030-01-31", "2030-01-31T22:00:00+01:00", "-1h", "300y"} {
		f.Add(seed)
	}
	now := time.Date(2030, 2, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if since, err := parseSince(text, now); err == nil && since.After(now) && strings.Count(text, "-") < 2 {
			t.Fatalf("the age %q is in the future: %s", text, since)
		}
	})
}

func FuzzRespell(f *testing.F) {
	for _, seed := range []string{"-n trino status", "-all pause -namespace=x", "restart -- -dry-run", "-version", "- -- --", "help wait"} {
		f.Add(seed)
	}
	bare := func(args []string) (words []string) {
		for _, arg := range args {
			words = append(words, strings.TrimLeft(arg, "-"))
		}
		slices.Sort(words)
		return words
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if got := respell((&cli{stdout: io.Discard, stderr: io.Discard}).root(), args); !slices.Equal(bare(got), bare(args)) {
			t.Fatalf("%q became %q, which has other words", args, got)
		}
	})
}
