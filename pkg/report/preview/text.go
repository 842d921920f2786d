package preview

import (
	"fmt"
	"io"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// style is how a preview is laid out.
type style struct {
	// word makes text of what may come from a manifest.
	word           func(string) string
	heading, entry string
	table          func(io.Writer, func(row func(...string)))
}

// Text prints a preview for a terminal.
func (p Preview) Text(out io.Writer) {
	p.print(out, style{word: render.Plain, heading: "%s\n\n", entry: "  %s: %s\n", table: render.Table})
}

// Markdown prints it for a pull request.
func (p Preview) Markdown(out io.Writer) {
	p.print(out, style{word: code, heading: "### %s\n\n", entry: "- %s: %s\n", table: markdownTable})
}

// code keeps a text from becoming markup, a link or a mention.
func code(text string) string {
	return "`" + strings.NewReplacer("`", "'", "|", "/").Replace(render.Plain(text)) + "`"
}

func markdownTable(out io.Writer, fill func(row func(...string))) {
	first := true
	fill(func(cells ...string) {
		fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
		if first {
			fmt.Fprintf(out, "|%s\n", strings.Repeat(" --- |", len(cells)))
		}
		first = false
	})
}

func (s style) list(items []string) string {
	if len(items) == 0 {
		return "-"
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = s.word(item)
	}
	return strings.Join(words, "; ")
}

func (p Preview) print(out io.Writer, s style) {
	var sections []func()
	if len(p.Groups) == 0 {
		sections = append(sections, func() { fmt.Fprintln(out, "The daemon would restart no cluster.") })
	}
	for _, g := range p.Groups {
		sections = append(sections, func() { g.print(out, s) })
	}
	for i, remarks := range [][]Remark{p.Unguarded, p.Notes} {
		if len(remarks) == 0 {
			continue
		}
		sections = append(sections, func() {
			fmt.Fprintf(out, s.heading, []string{"Not guarded", "Notes"}[i])
			for _, remark := range remarks {
				fmt.Fprintf(out, s.entry, s.word(remark.Object), s.word(remark.Text))
			}
		})
	}
	for i, section := range sections {
		if i > 0 {
			fmt.Fprintln(out)
		}
		section()
	}
}

func (g Group) print(out io.Writer, s style) {
	length := "; there is no estimate until a restart has been seen"
	if g.Seconds > 0 {
		length = ", in about " + render.Span(g.Seconds) + " once nothing holds them"
	}
	fmt.Fprintf(out, s.heading, fmt.Sprintf("Group %s would restart %s%s", s.word(g.Name), render.Plural(len(g.Clusters), "cluster"), length))
	s.table(out, func(row func(...string)) {
		row("#", "CLUSTER", "PODS", "ESTIMATE", "WAITS FOR", "CHANGES")
		for i, c := range g.Clusters {
			estimate := "-"
			if c.Seconds > 0 {
				estimate = render.Span(c.Seconds)
			}
			row(fmt.Sprint(i+1), s.word(c.Name), fmt.Sprint(c.Pods), estimate, s.list(c.Gates), s.list(c.Changes))
		}
	})
}
