// Package page draws a status as HTML, and serves that and the JSON.
// It takes the status as a template does, by the names of its fields, since pkg/report/status exports the type and imports this.
package page

import (
	"embed"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

//go:embed page.html page.css page.js
var assets embed.FS

// square is one pod on the page.
type square struct {
	Class, Title string
}

var legend = []struct {
	Letter rune
	square
}{
	{render.PodCurrent, square{"current", "up to date"}},
	{render.PodOutdated, square{"outdated", "outdated"}},
	{render.PodRequested, square{"requested", "labelled for a restart"}},
	{render.PodRestarting, square{"restarting", "restarting"}},
	{render.PodDown, square{"down", "down"}},
	{render.PodMissing, square{"missing", "missing"}},
}

// squares draws a set's pods. labelled lists the outdated ones that also ask for a restart.
func squares(set interface{ PodName(int) string }, pods string, labelled []int) []square {
	all := make([]square, 0, len(pods))
	for i, letter := range strings.ReplaceAll(pods, string(render.PodBroken), string(render.PodDown)) {
		if _, asks := slices.BinarySearch(labelled, i); asks && letter == render.PodOutdated {
			all = append(all, square{"requested", set.PodName(i) + ": outdated, and labelled for a restart"})
			continue
		}
		for _, entry := range legend {
			if entry.Letter == letter {
				all = append(all, square{entry.Class, set.PodName(i) + ": " + entry.Title})
			}
		}
	}
	return all
}

// pageStep is one step of a turn on the page.
type pageStep struct {
	Name      model.Step
	Past, Now bool
}

func pageSteps(steps []model.Step, now model.Step) []pageStep {
	all := make([]pageStep, len(steps))
	for i, step := range steps {
		all[i] = pageStep{Name: step, Past: i < slices.Index(steps, now), Now: step == now}
	}
	return all
}

// phrase is a stretch of a sentence, in which backticks mark what is to be typed.
type phrase struct {
	Text  string
	Typed bool
}

func phrases(advice string) (all []phrase) {
	for i, text := range strings.Split(advice, "`") {
		all = append(all, phrase{Text: text, Typed: i%2 == 1})
	}
	return all
}

// tagged reports a reason whose code is worth showing: it neither repeats the sentence's last word nor contradicts it.
func tagged(r model.Reason) bool {
	return r.Text != "" && !strings.HasSuffix(r.String(), string(r.Code)) && !reasons.Idle(r)
}

// parse needs the steps of a turn, in their order.
func parse(steps []model.Step) *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"age":     func(since time.Time) string { return render.Age(time.Now(), since) },
		"rfc3339": func(t time.Time) string { return t.Format(time.RFC3339) },
		"clock":   func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
		"dated":   func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") },
		"squares": squares,
		"steps":   func(now model.Step) []pageStep { return pageSteps(steps, now) },
		"phrases": phrases,
		"tagged":  tagged,
		"legend": func() (all []square) {
			for _, entry := range legend {
				all = append(all, entry.square)
			}
			return all
		},
	}).ParseFS(assets, "page.html"))
}
