package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// QueryFilter picks the queries that any of its matches describes.
type QueryFilter struct{ Matches []QueryMatch }

// QueryMatch describes queries. An empty field matches all.
type QueryMatch struct{ User, Source string }

// Has reports whether the filter picks a query. A nil filter picks none.
func (f *QueryFilter) Has(user, source string) bool {
	return f != nil && slices.ContainsFunc(f.Matches, func(m QueryMatch) bool {
		return cmp.Or(m.User, user) == user && cmp.Or(m.Source, source) == source
	})
}

func queryFilter(into **QueryFilter) reader {
	return func(v value) error {
		var matches []QueryMatch
		err := list(&matches, queryMatch)(v)
		if *into = nil; len(matches) > 0 {
			*into = &QueryFilter{Matches: matches}
		}
		return err
	}
}

func queryMatch(m *QueryMatch) reader {
	return func(v value) error {
		err := fields{"user": scalar(&m.User, parseText), "source": scalar(&m.Source, parseText)}.read(v)
		if err == nil && *m == (QueryMatch{}) {
			return v.errorf("would ignore every query; give it a user or a source, as in {user: gateway-monitor}")
		}
		return err
	}
}

// Place is where a pod of Trino runs.
type Place struct{ Cluster, Namespace, Service, Pod string }

func (p Place) fill(name string) string {
	return strings.NewReplacer("{cluster}", p.Cluster, "{namespace}", p.Namespace, "{service}", p.Service, "{pod}", p.Pod).Replace(name)
}

// CertificateName returns the name that a pod's certificate must have.
func (t *Trino) CertificateName(c *Config, p Place) string {
	if t.ServerName != "" {
		return p.fill(t.ServerName)
	}
	return p.Pod + "." + p.Service + "." + p.Namespace + ".svc." + cmp.Or(c.ClusterDomain, "cluster.local")
}

// FixedServerName returns ServerName where that is the same for every pod, and otherwise "".
func (t *Trino) FixedServerName() string {
	if strings.Contains(t.ServerName, "{") {
		return ""
	}
	return t.ServerName
}

func parseServerName(text string) (string, error) {
	if strings.ContainsAny(Place{}.fill(text), "{}") {
		return "", errors.New("has an unknown placeholder; use {cluster}, {namespace}, {service} or {pod}")
	}
	return parseText(text)
}

func parseDomain(text string) (string, error) {
	domain := strings.ToLower(strings.Trim(text, ". "))
	if len(validation.IsDNS1123Subdomain(domain)) > 0 {
		return "", errors.New("is not a DNS domain; write it like cluster.local")
	}
	return domain, nil
}
