package config

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestThePodsPortsFillInWhatTheConfigLeavesOpen(t *testing.T) {
	chart, both, stackable := Ports{HTTP: 8081}, Ports{HTTP: 8081, HTTPS: 8443}, Ports{HTTPS: 8443}
	for _, tc := range []struct {
		trino string
		ports Ports
		want  string
	}{
		{"{}", Ports{}, "http 8080"},
		{"{}", chart, "http 8081"},
		{"{}", stackable, "https 8443"},
		{"{}", both, "http 8081"},
		{"{passwordFile: /p}", both, "https 8443"},
		{"{passwordFile: /p, headers: {x-forwarded-proto: https}}", both, "http 8081"},
		{"{certFile: /c, keyFile: /k}", Ports{}, "https 8080"},
		{"{scheme: https}", both, "https 8443"},
		{"{scheme: https}", Ports{}, "https 8080"},
		{"{scheme: http, passwordFile: /p}", both, "http 8081"},
		{"{port: 8443}", both, "https 8443"},
		{"{port: 9000}", stackable, "http 9000"},
	} {
		scheme, port := mustParse(t, "defaults: {trino: "+tc.trino+"}").Defaults.Trino.Endpoint(tc.ports)
		if got := fmt.Sprint(scheme, " ", port); got != tc.want {
			t.Errorf("%s with %+v gives %s, want %s", tc.trino, tc.ports, got, tc.want)
		}
	}
}

func TestTrinoIsOnUnlessSwitchedOff(t *testing.T) {
	for text, want := range map[string]string{
		"": "implied", "defaults: {soak: 1m}": "implied", "defaults: {trino: {}}": "set", "groups: {g: {trino: {idleFor: 1s}}}": "set",
		"defaults: {trino: null}": "off", "defaults: {trino: }": "off", "defaults: {trino: false}": "off", `groups: {g: {trino: "off"}}`: "off",
	} {
		got := "off"
		if trino := mustParse(t, text).Group("g").Trino; trino != nil && trino.Implied {
			got = "implied"
		} else if trino != nil {
			got = "set"
		}
		if got != want {
			t.Errorf("%q: trino is %s, want %s", text, got, want)
		}
	}
}

func TestHeadersAreLaidOverOneByOne(t *testing.T) {
	c := mustParse(t, "defaults: {trino: {headers: {x-a: 1, X-B: b}}}\ngroups: {g: {trino: {headers: {X-A: null, x-c: ' c '}}}}")
	if got := c.Defaults.Trino.Headers; !maps.Equal(got, map[string]string{"X-A": "1", "X-B": "b"}) {
		t.Errorf("the defaults have %v", got)
	}
	if got := c.Group("g").Trino.Headers; !maps.Equal(got, map[string]string{"X-B": "b", "X-C": "c"}) {
		t.Errorf("the group has %v", got)
	}
}

func TestAWrongHeaderIsNamedWithoutItsValue(t *testing.T) {
	for text, want := range map[string]string{
		`{authorization: Bearer hush}`: "passwordFile or tokenFile",
		`{X-Trino-User: hush}`:         "use the key user",
		`{X-A: "hush\r\nX-B: b"}`:      "one line",
		`{"X A": hush}`:                "not a header's name",
		`{X-Key:hush}`:                 "not a header's name",
		`{x-a: hush, X-A: hush}`:       "set twice",
		`{X-A: [hush]}`:                "single value",
		`[hush]`:                       "must be a mapping",
		"{X-A: " + strings.Repeat("hush", 2000) + "}": "more than 4 KiB",
	} {
		_, err := Parse([]byte("defaults: {trino: {gateway: {kind: trino-lb, url: 'http://lb', headers: " + text + "}}}"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.50s: got %v, want %q", text, err, want)
		}
	}
}
