package config

import (
	"strings"
	"testing"
)

func TestIgnoreQueries(t *testing.T) {
	c := mustParse(t, `{defaults: {trino: {ignoreQueries: [{user: monitor}, {user: bi, source: ping}]}}, groups: {strict: {trino: {ignoreQueries: []}}}}`)
	for query, want := range map[QueryMatch]bool{
		{"monitor", "jdbc"}: true, {"bi", "ping"}: true, {"bi", "report"}: false, {"ann", "ping"}: false, {"", ""}: false,
	} {
		if got := c.Defaults.Trino.IgnoreQueries.Has(query.User, query.Source); got != want {
			t.Errorf("%+v: got %v, want %v", query, got, want)
		}
	}
	if c.Group("strict").Trino.IgnoreQueries != nil {
		t.Error("an empty list has not cleared the inherited one")
	}
}

func TestCertificateName(t *testing.T) {
	for text, want := range map[string]string{
		`{defaults: {trino: {}}}`:                                                           "p.s.n.svc.cluster.local",
		`{clusterDomain: .K8s.example., defaults: {trino: {}}}`:                             "p.s.n.svc.k8s.example",
		`{defaults: {trino: {serverName: "{cluster}-{pod}.{service}.{namespace}.x"}}}`:      "c-p.s.n.x",
		`{defaults: {trino: {serverName: all}, clusters: {c: {trino: {serverName: own}}}}}`: "own",
	} {
		c := mustParse(t, text)
		if got := c.Defaults.Cluster("n", "c").Trino.CertificateName(c, Place{"c", "n", "s", "p"}); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestMistakesInTrinoSettings(t *testing.T) {
	for text, want := range map[string]string{
		`{defaults: {trino: {ignoreQueries: [{}]}}}`:                     "would ignore every query",
		`{defaults: {trino: {ignoreQueries: [{usr: a}]}}}`:               "unknown key",
		`{defaults: {trino: {serverName: "{name}.x"}}}`:                  "unknown placeholder",
		`{defaults: {trino: {scheme: https, certFile: /c}}}`:             "needs both",
		`{defaults: {trino: {scheme: http, certFile: /c, keyFile: /k}}}`: "needs scheme: https",
		`{clusterDomain: "http://cluster.local"}`:                        "is not a DNS domain",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
