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
