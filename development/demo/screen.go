package main

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// SGR parameters.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	blue   = "34"
)

// mark is how a pod is drawn. The shapes differ, so that colour is never needed.
type mark struct{ name, glyph, letter, colour string }

var (
	oldPod      = mark{"old", "○", "o", blue}
	stoppingPod = mark{"stopping", "▼", "v", red}
	startingPod = mark{"starting", "▲", "^", yellow}
	newPod      = mark{"new", "●", "N", green}
)

// row is one cluster.
type row struct{ coordinators, workers []mark }

func (r row) serving() bool {
	up := func(m mark) bool { return m == oldPod || m == newPod }
	return slices.ContainsFunc(r.coordinators, up) && slices.ContainsFunc(r.workers, up)
}

func markOf(pod corev1.Pod) mark {
	switch {
	case pod.DeletionTimestamp != nil:
		return stoppingPod
	case !fleet.Up(&pod):
		return startingPod
	case pod.Spec.Containers[0].Image == fleet.OldImage:
		return oldPod
	}
	return newPod
}

// pictureOf draws a StatefulSet's pods by ordinal, and a Deployment's by age, however many it has.
func pictureOf(pods []corev1.Pod) []row {
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	set := func(cluster, role string, replicas int) []mark {
		marks, next := slices.Repeat([]mark{startingPod}, replicas), 0
		for _, pod := range pods {
			if pod.Labels[fleet.ClusterLabel] != cluster || pod.Labels[fleet.RoleLabel] != role {
				continue
			}
			if ordinal, err := strconv.Atoi(pod.Labels[appsv1.PodIndexLabel]); err == nil {
				next = ordinal
			}
			marks, next = slices.Replace(marks, next, min(next+1, len(marks)), markOf(pod)), next+1
		}
		return marks
	}
	rows := make([]row, len(clusters))
	for i, cluster := range clusters {
		rows[i] = row{set(cluster, fleet.Coordinator, 1), set(cluster, fleet.Worker, workers)}
	}
	return rows
}

// screen redraws the fleet in place on a terminal, and prints a line of ASCII for each change anywhere else.
type screen struct {
	out              io.Writer
	terminal, colour bool
	drawn            []row
}

func newScreen(out *os.File) *screen {
	terminal := term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
	return &screen{out: out, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

func (s *screen) paint(style, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s *screen) note(text string) { fmt.Fprintln(s.out, s.paint(dim, text)) }

func (s *screen) heading(text string) {
	fmt.Fprintf(s.out, "\n%s\n", s.paint(bold, text))
	s.drawn = nil
}

func (s *screen) marks(marks ...mark) string {
	var text strings.Builder
	for _, m := range marks {
		if s.terminal {
			text.WriteString(s.paint(m.colour, m.glyph) + " ")
		} else {
			text.WriteString(m.letter)
		}
	}
	return text.String()
}

func (s *screen) legend() {
	fmt.Fprint(s.out, "\nPods:")
	for _, m := range []mark{oldPod, stoppingPod, startingPod, newPod} {
		fmt.Fprintf(s.out, "  %s %s", strings.TrimSpace(s.marks(m)), m.name)
	}
	if !s.terminal {
		fmt.Fprint(s.out, "  (the coordinator, then the workers)")
	}
	fmt.Fprintln(s.out)
}

func (s *screen) draw(elapsed time.Duration, rows []row) {
	serving := 0
	for _, r := range rows {
		if r.serving() {
			serving++
		}
	}
	summary := fmt.Sprintf("%d of %d clusters serving", serving, len(rows))
	if serving == 0 {
		summary = s.paint(bold+";"+red, "NO CLUSTER SERVING")
	}
	if s.terminal {
		s.redraw(rows, fmt.Sprintf("%-9s %s", seconds(elapsed), summary))
	} else if !reflect.DeepEqual(rows, s.drawn) {
		fmt.Fprintf(s.out, "%7s", seconds(elapsed))
		for i, r := range rows {
			fmt.Fprintf(s.out, "   %s %s %s", clusters[i], s.marks(r.coordinators...), s.marks(r.workers...))
		}
		fmt.Fprintf(s.out, "   %s\n", summary)
	}
	s.drawn = rows
}

func (s *screen) redraw(rows []row, footer string) {
	var frame strings.Builder
	if s.drawn != nil {
		fmt.Fprintf(&frame, "\x1b[%dF", len(s.drawn)+1)
	}
	for i, r := range rows {
		state := s.paint(dim, "serving")
		if !r.serving() {
			state = s.paint(red, "down")
		}
		fmt.Fprintf(&frame, "   %-9s coordinator %s  workers %s  %s\x1b[K\n", clusters[i], s.marks(r.coordinators...), s.marks(r.workers...), state)
	}
	fmt.Fprintf(s.out, "%s   %s\x1b[K\n", frame.String(), footer)
}
