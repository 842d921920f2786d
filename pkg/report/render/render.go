// Package render lays out text for people: tables, colours and lengths of time.
package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Plain keeps a server's error or an annotation from steering the terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if steers(r) {
			return ' '
		}
		return r
	}, text)
}

// Colour is a terminal's colour.
type Colour int

// The colours in use.
const (
	Uncoloured Colour = iota
	Red
	Green
	Yellow
	Cyan
)

// Paint adds the same number of bytes to any text, which keeps a table's columns straight.
func (c Colour) Paint(text string) string {
	codes := [...]int{Uncoloured: 39, Red: 31, Green: 32, Yellow: 33, Cyan: 36}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", codes[c], text)
}

// Table lines up the rows that fill adds, and leaves no spaces at their ends.
func Table(out io.Writer, fill func(row func(cells ...string))) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fill(func(cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")) })
	_ = w.Flush() // A Builder never fails.
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}

// Alike is the items that one sentence is about.
type Alike[T any] struct {
	Sentence string
	Items    []T
}

// Gather sorts items by what there is to say of them, in the order of their first mention. Those with nothing are left out.
func Gather[T any](items []T, say func(T) string) (all []Alike[T]) {
	places := map[string]int{}
	for _, item := range items {
		sentence := say(item)
		if sentence == "" {
			continue
		}
		if _, known := places[sentence]; !known {
			places[sentence], all = len(all), append(all, Alike[T]{Sentence: sentence})
		}
		all[places[sentence]].Items = append(all[places[sentence]].Items, item)
	}
	return all
}

// Plural counts something.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Age spells a time as kubectl does. The reader's clock may be behind the daemon's.
func Age(now, since time.Time) string { return duration.HumanDuration(max(0, now.Sub(since))) }

// Span spells a number of seconds, and none as less than one.
func Span(seconds float64) string {
	return duration.HumanDuration(max(time.Second, time.Duration(seconds*float64(time.Second)).Round(time.Second)))
}
