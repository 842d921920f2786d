package config

import (
	"errors"
	"fmt"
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
}

// Canary watches a cluster that has gone back into service.
type Canary struct {
	For        time.Duration
	MinQueries int
	// MaxMoreFailures is in percentage points.
	MaxMoreFailures int
	PromQL          *PromQL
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
	return section(into, &Rehearse{Queries: 50}, func(r *Rehearse, v value) error { return rehearseFields(r).read(v) })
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
	return section(into, &Canary{For: 10 * time.Minute, MinQueries: 20, MaxMoreFailures: 5}, func(c *Canary, v value) error { return canaryFields(c).read(v) })
}

func canaryFields(c *Canary) fields {
	return fields{
		"for":             scalar(&c.For, parsePositiveDuration),
		"minQueries":      scalar(&c.MinQueries, parseCount),
		"maxMoreFailures": scalar(&c.MaxMoreFailures, parsePercent),
		"promql":          section(&c.PromQL, &PromQL{}, readPromQL),
	}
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
