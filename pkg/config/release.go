package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxRehearsed bounds the texts that are kept in memory, and the validations that a cluster waits for.
const maxRehearsed = 500

// OnBadRelease says what follows when a release fails a check.
type OnBadRelease int

// The choices.
const (
	// HoldBadRelease keeps every other cluster from the change that it had waiting.
	HoldBadRelease OnBadRelease = iota
	// UndoBadRelease also brings the cluster's pods back to its last good release.
	UndoBadRelease
	// IsolateBadRelease keeps the others only from its new images.
	IsolateBadRelease
)

// ConfigMaps says what a change to a ConfigMap means for the pods that use it.
type ConfigMaps int

// The choices.
const (
	// IgnoreConfigMaps restarts nothing.
	IgnoreConfigMaps ConfigMaps = iota
	// WatchConfigMaps makes the change a release.
	WatchConfigMaps
	// KeepConfigMaps also has a Deployment's pods use immutable copies.
	KeepConfigMaps
	// AutoConfigMaps keeps those that Trino reads once, in clusters that have a coordinator, and ignores the rest.
	AutoConfigMaps
)

// Rehearse has users' recent queries validated before a restarted cluster gets any.
type Rehearse struct {
	Queries int
	// AsOwner validates each as the user who sent it.
	AsOwner bool
	// Implied means that the file does not mention it. Where it cannot run, it then holds nothing.
	Implied bool
}

// Canary watches a cluster that has gone back into service.
type Canary struct {
	For        time.Duration
	MinQueries int
	// MaxMoreFailures is in percentage points.
	MaxMoreFailures int
	// MaxSlowdown is a factor. With zero, no query is too slow.
	MaxSlowdown float64
	PromQL      *PromQL
	// Implied is as in Rehearse.
	Implied bool
}

// Hook is the user's own check.
type Hook struct {
	// URLFile holds the URL, which is a secret.
	URLFile string
	Timeout time.Duration
}

// What `rehearse: {}` and `canary: {}` give.
var (
	emptyRehearse = Rehearse{Queries: 50}
	emptyCanary   = Canary{For: 10 * time.Minute, MinQueries: 20, MaxMoreFailures: 5, MaxSlowdown: 3}
)

func impliedChecks() (*Rehearse, *Canary) {
	r, c := emptyRehearse, emptyCanary
	r.Implied, c.Implied, c.For = true, true, 2*time.Minute
	return &r, &c
}

// PromQL calls a release bad once an expression returns a sample.
type PromQL struct {
	Credentials
	URL, FailIf string
}

// Expression returns FailIf for one cluster.
func (p *PromQL) Expression(namespace, cluster string) string {
	return strings.NewReplacer("{cluster}", cluster, "{namespace}", namespace).Replace(p.FailIf)
}

func onBadRelease(into *OnBadRelease) reader {
	return choice(into, map[string]OnBadRelease{"hold": HoldBadRelease, "undo": UndoBadRelease, "isolate": IsolateBadRelease})
}

func configMaps(into *ConfigMaps) reader {
	return choice(into, map[string]ConfigMaps{"auto": AutoConfigMaps, "ignore": IgnoreConfigMaps, "watch": WatchConfigMaps, "keep": KeepConfigMaps})
}

func rehearse(into **Rehearse) reader {
	return section(into, &emptyRehearse, func(r *Rehearse, v value) error {
		r.Implied = false
		return rehearseFields(r).read(v)
	})
}

func rehearseFields(r *Rehearse) fields {
	return fields{"queries": scalar(&r.Queries, parseSampleSize), "asOwner": scalar(&r.AsOwner, parseBool)}
}

func parseSampleSize(text string) (int, error) {
	n, err := parseCount(text)
	if err == nil && (n < 1 || n > maxRehearsed) {
		return 0, fmt.Errorf("must be from 1 to %d; to rehearse nothing, set rehearse to null", maxRehearsed)
	}
	return n, err
}

func canary(into **Canary) reader {
	return section(into, &emptyCanary, func(c *Canary, v value) error {
		if c.Implied {
			*c = emptyCanary
		}
		return canaryFields(c).read(v)
	})
}

func canaryFields(c *Canary) fields {
	return fields{
		"for":             scalar(&c.For, parsePositiveDuration),
		"minQueries":      scalar(&c.MinQueries, parseCount),
		"maxMoreFailures": scalar(&c.MaxMoreFailures, parsePercent),
		"maxSlowdown":     optional(&c.MaxSlowdown, scalar(&c.MaxSlowdown, parseSlowdown)),
		"promql":          section(&c.PromQL, &PromQL{}, readPromQL),
	}
}

// parseSlowdown takes false for null, as a section does.
func parseSlowdown(text string) (float64, error) {
	if on, err := parseBool(text); err == nil && !on {
		return 0, nil
	}
	if factor, err := strconv.ParseFloat(text, 64); err == nil && factor > 1 && factor <= 1000 {
		return factor, nil
	}
	return 0, fmt.Errorf("%.64q is not a factor above 1 and up to 1000, such as 3 or 2.5; null allows any", text)
}

func hookFields(h *Hook) fields {
	return fields{"urlFile": scalar(&h.URLFile, parseURLFile), "timeout": scalar(&h.Timeout, parsePositiveDuration)}
}

func hook(into **Hook) reader {
	return section(into, &Hook{Timeout: 10 * time.Minute}, func(h *Hook, v value) error {
		if err := hookFields(h).read(v); err != nil || h.URLFile != "" {
			return err
		}
		return v.errorf("needs a urlFile: the path of a file that holds the URL")
	})
}

func parsePercent(text string) (int, error) {
	amount, err := ParseAmount(text)
	if err != nil || !amount.Percent {
		return 0, errors.New("is not a share of the queries; write it like 5%")
	}
	return amount.Value, nil
}

func promQLFields(p *PromQL) fields {
	return withCredentials(&p.Credentials, fields{
		"user":   optional(&p.User, scalar(&p.User, parseUser)),
		"url":    scalar(&p.URL, parseURL),
		"failIf": scalar(&p.FailIf, parseText),
	})
}

func readPromQL(p *PromQL, v value) error {
	switch err := promQLFields(p).read(v); {
	case err != nil:
		return err
	case p.URL == "":
		return v.errorf("needs a url, such as http://prometheus:9090")
	case p.FailIf == "":
		return v.errorf("needs a failIf: an expression that returns a sample when the release is bad")
	}
	return checkCredentials(p.Credentials, v)
}
