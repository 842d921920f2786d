package config

import (
	"strings"
	"testing"
)

func TestAWrongSiteOrLeaveLastNamesItsFix(t *testing.T) {
	const lb = "defaults: {trino: {gateway: {kind: trino-lb, url: 'http://lb', leaveLast: true}}}\n"
	for text, want := range map[string]string{
		"sites: {west: {namespace: a}}\nlockSite: wets": `line 2: lockSite: "wets" is not listed under sites; name one of west`,
		"lockSite: west":                       "remove lockSite to keep the lock here",
		"sites: {west: }":                      "sites.west: needs a kubeconfigFile",
		"sites: {a/b: {namespace: a}}":         "cannot name a site",
		"sites: {west: {namespace: Trino}}":    `"Trino" is not a namespace`,
		"sites: {west: {kubeconfig: /a/file}}": "did you mean kubeconfigFile?",
		"sites: [west]":                        "must be a mapping",
		lb + "groups: {g: {trino: {gateway: {kind: trino-gateway}}}}": "groups.g.trino.gateway: has leaveLast, but only trino-lb queues",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
