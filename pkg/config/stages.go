package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// These bound the matching that every pass does.
const (
	maxStages   = 100
	maxPatterns = 1000
	maxAfter    = 100
)

// Stage is some of a group's clusters, which roll before those of the next stage.
type Stage struct {
	// Clusters has patterns for NAME or NAMESPACE/NAME.
	Clusters []string
	// Soak is how long they must stay healthy before the next stage starts.
	Soak time.Duration
	// Manual means that the stage starts only once somebody has approved it.
	Manual bool
}

// Names reports whether a pattern for NAME or NAMESPACE/NAME stands for a cluster.
func Names(pattern, namespace, name string) bool {
	if strings.Contains(pattern, "/") {
		name = namespace + "/" + name
	}
	matches, _ := path.Match(pattern, name) // Parse has checked the pattern.
	return matches
}

// StageOf returns the index of the first stage that names a cluster. For none it is len(Stages), which comes last.
func (g *Group) StageOf(namespace, name string) int {
	for i, stage := range g.Stages {
		if slices.ContainsFunc(stage.Clusters, func(pattern string) bool { return Names(pattern, namespace, name) }) {
			return i
		}
	}
	return len(g.Stages)
}

func stageFields(s *Stage) fields {
	return fields{
		"clusters": list(&s.Clusters, func(pattern *string) reader { return scalar(pattern, parsePattern) }),
		"soak":     scalar(&s.Soak, parseDuration),
		"approve":  choice(&s.Manual, map[string]bool{"auto": false, "manual": true}),
	}
}

func stages(into *[]Stage) reader {
	return func(v value) error {
		named := map[string]bool{}
		err := list(into, func(s *Stage) reader { return func(v value) error { return readStage(s, v, named) } })(v)
		if err == nil && (len(*into) > maxStages || len(named) > maxPatterns) {
			return v.errorf("is past the limit of %d stages and %d names; use a pattern such as prod-*", maxStages, maxPatterns)
		}
		return err
	}
}

func readStage(s *Stage, v value, named map[string]bool) error {
	if err := stageFields(s).read(v); err != nil {
		return err
	}
	if len(s.Clusters) == 0 {
		return v.errorf("needs its clusters, such as clusters: [dev]")
	}
	for _, pattern := range s.Clusters {
		if named[pattern] {
			return v.errorf("names %.64q a second time; a cluster belongs to one stage", pattern)
		}
		named[pattern] = true
	}
	return nil
}

func parseClustersOut(text string) (int, error) {
	count, err := parseCount(text)
	if err == nil && count == 0 {
		return 0, errors.New("would let no cluster restart; use 1 or more, or paused: true")
	}
	return count, err
}

func parsePattern(text string) (string, error) {
	if _, err := path.Match(text, ""); err != nil || text == "" || len(text) > 320 || strings.Count(text, "/") > 1 || strings.ContainsAny(text, ", ") {
		return "", fmt.Errorf("%.64q is not a cluster's name or a pattern; write it like dev, prod-* or NAMESPACE/dev", text)
	}
	return text, nil
}

func after(into *[]string) reader {
	return func(v value) error {
		err := list(into, func(name *string) reader { return scalar(name, parseUpstream) })(v)
		if err == nil && len(*into) > maxAfter {
			return v.errorf("is past the limit of %d groups", maxAfter)
		}
		return err
	}
}

func parseUpstream(text string) (string, error) {
	for _, part := range strings.SplitN(text, "/", 2) {
		if _, err := parseGroupName(part); err != nil {
			return "", errors.New("is not a group's name; write it like staging, or SITE/staging for one at another site")
		}
	}
	return text, nil
}
