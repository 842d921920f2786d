package config

import (
	"strings"
	"testing"
	"time"
)

func TestTheChecksOfARelease(t *testing.T) {
	cfg := mustParse(t, `
defaults:
  onBadRelease: undo
  trino: {rehearse: {}, canary: {promql: {url: "http://p:9090/", failIf: 'up{c="{namespace}/{cluster}"} == 0'}}}
  clusters:
    etl: {onBadRelease: hold, trino: {rehearse: null, canary: {for: 1h, maxMoreFailures: 10%}}}
`)
	group := cfg.Group("any")
	if canary := group.Trino.Canary; group.OnBadRelease != UndoBadRelease || group.Trino.Rehearse.Queries != 50 || canary.For != 10*time.Minute || canary.MaxMoreFailures != 5 {
		t.Errorf("the group has %v, %+v and %+v", group.OnBadRelease, group.Trino.Rehearse, canary)
	}
	etl := group.Cluster("ns", "etl")
	if canary := etl.Trino.Canary; etl.OnBadRelease != HoldBadRelease || etl.Trino.Rehearse != nil || canary.For != time.Hour || canary.MaxMoreFailures != 10 {
		t.Errorf("etl has %v, %+v and %+v", etl.OnBadRelease, etl.Trino.Rehearse, canary)
	}
	if got := etl.Trino.Canary.PromQL.Expression("ns", "etl"); got != `up{c="ns/etl"} == 0` {
		t.Errorf("its expression is %s", got)
	}
	for trino, want := range map[string]string{
		"rehearse: {queries: 501}":            "from 1 to 500",
		"canary: {maxMoreFailures: 5}":        "like 5%",
		"canary: {promql: {failIf: up}}":      "needs a url",
		"canary: {promql: {url: 'http://p'}}": "needs a failIf",
	} {
		if _, err := Parse([]byte("defaults: {trino: {" + trino + "}}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", trino, err, want)
		}
	}
}

func TestBothChecksAreOnUnlessTheFileSaysOtherwise(t *testing.T) {
	cfg := mustParse(t, "groups: {plain: {trino: {user: robot}}, set: {trino: {rehearse: {}, canary: {maxSlowdown: null}}}, none: {trino: {rehearse: null, canary: false}}}")
	for _, name := range []string{"unnamed", "plain"} {
		if trino := cfg.Group(name).Trino; !trino.Rehearse.Implied || !trino.Canary.Implied || trino.Canary.For != 2*time.Minute || trino.Canary.MaxSlowdown != 3 || trino.Hook != nil {
			t.Errorf("group %s has %+v and %+v", name, trino.Rehearse, trino.Canary)
		}
	}
	if trino := cfg.Group("set").Trino; trino.Rehearse.Implied || trino.Canary.Implied || trino.Canary.For != 10*time.Minute || trino.Canary.MaxSlowdown != 0 {
		t.Errorf("group set has %+v and %+v", trino.Rehearse, trino.Canary)
	}
	if trino := cfg.Group("none").Trino; trino.Rehearse != nil || trino.Canary != nil {
		t.Errorf("group none has %+v and %+v", trino.Rehearse, trino.Canary)
	}
	for text, want := range map[string]string{
		"canary: {maxSlowdown: 1}": "is not a factor above 1", "canary: {maxSlowdown: 3x}": "is not a factor", "canary: {maxSlowdown: NaN}": "is not a factor",
		"hook: {timeout: 1m}": "needs a urlFile", "hook: {urlFile: 'https://example.com/secret'}": "is a URL, which is a secret;",
	} {
		if _, err := Parse([]byte("defaults: {trino: {" + text + "}}")); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "example.com") {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
