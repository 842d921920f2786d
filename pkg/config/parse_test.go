package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

func mustParse(t testing.TB, text string) *Config {
	t.Helper()
	config, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func fullFile(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantSame(t *testing.T, got, want *Config) {
	t.Helper()
	got.Hash = want.Hash
	if len(got.Groups) == 0 && len(want.Groups) == 0 {
		got.Groups = want.Groups
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\n     %+v\nwant %+v\n     %+v", got, got.Defaults.Trino, want, want.Defaults.Trino)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	selector, _ := labels.Parse("app.kubernetes.io/name=trino")
	wantSame(t, mustParse(t, fullFile(t)), &Config{
		Settle:        time.Second,
		SyncSkew:      time.Minute,
		RepairAfter:   3 * time.Minute,
		ClusterDomain: "k8s.example",
		Defaults: Group{
			MaxUnavailable: Amount{25, true}, TolerateUnavailable: Amount{2, false}, MinAvailableClusters: 3,
			ProgressDeadline: 20 * time.Minute, OnBadRelease: UndoBadRelease, IgnoreBudgets: true, Paused: true, Soak: 4 * time.Minute,
			Evictions:  Evictions{WorkersBySet: true, MaxWait: time.Hour},
			Windows:    Windows{{Days: [7]bool{time.Monday: true, time.Tuesday: true}, Start: 22 * 60, End: 270, Zone: berlin}},
			ConfigMaps: KeepConfigMaps, After: []string{"staging"},
			Stages: []Stage{{Clusters: []string{"dev", "test-*"}, Soak: time.Hour, Manual: true}},
			Trino: &Trino{
				Credentials:   Credentials{User: "robot", PasswordFile: "/secrets/password", CAFile: "/secrets/ca.crt", CertFile: "/secrets/tls.crt", KeyFile: "/secrets/tls.key"},
				IgnoreQueries: &QueryFilter{Matches: []QueryMatch{{User: "gateway", Source: "monitor"}}},
				Scheme:        "https", Port: 8443, ServerName: "trino.example.com",
				IdleFor: 5 * time.Second, IdleTimeout: 2 * time.Hour, ProceedOnIdleTimeout: true,
				MinWorkers: Amount{4, false}, Probe: "SELECT count(*) FROM tpch.tiny.nation", DrainedMaxUnavailable: &Amount{100, true},
				Rehearse: &Rehearse{Queries: 7, AsOwner: true}, Hook: &Hook{URLFile: "/secrets/hook", Timeout: time.Minute},
				Standby: &Standby{Workers: Amount{50, true}},
				Canary:  &Canary{For: 10 * time.Minute, MinQueries: 20, MaxMoreFailures: 5, MaxSlowdown: 2.5},
				Gateway: &Gateway{
					Credentials: Credentials{User: "admin", TokenFile: "/secrets/token", CAFile: "/secrets/lb.crt"},
					Kind:        TrinoLB, URL: "https://lb:8443", LeaveLast: true,
				},
			},
		},
		Adopt:       []Adoption{{Selector: selector, Group: "trino", Annotations: map[string]string{"rollout-max-unavailable": "2"}}},
		RequestKeys: []RequestKey{{"example.com/restart", "now"}},
		Volumes:     Volumes{ReleaseAfter: 6 * time.Minute, MaintenanceTaints: []string{"example.com/maintenance"}},
		Sites:       map[string]Site{"west": {KubeconfigFile: "/sites/west", Namespace: "trino"}, "next-door": {Namespace: "etl"}},
		LockSite:    "west",
		Notify:      []Receiver{{Slack: true, URLFile: "/secrets/url", Events: []Event{EventStalled}}},
	})
}

func TestAnEmptyFileMeansTheDefaults(t *testing.T) {
	for _, text := range []string{"", "\n", "# nothing yet\n", "---\n", "{}", "null", "\ufeff", "defaults:\ngroups:\nadopt:\n"} {
		wantSame(t, mustParse(t, text), Default())
	}
	if got := mustParse(t, "defaults: {trino: {}}").Defaults.Trino; !reflect.DeepEqual(got, DefaultTrino()) {
		t.Errorf("an empty trino gave %+v", got)
	}
}

func TestTheHashIsTheStartOfTheFilesSHA256(t *testing.T) {
	if got := mustParse(t, "").Hash; got != "e3b0c44298fc" {
		t.Errorf("got %s", got)
	}
}

func TestAGroupIsLaidOverTheDefaultsKeyByKey(t *testing.T) {
	full := strings.Replace(fullFile(t), "groups: {}\n", "", 1)
	for text, change := range map[string]func(*Group){
		"":                                             func(*Group) {},
		"{paused: false}":                              func(g *Group) { g.Paused = false },
		"{evictions: {maxWait: 0s}}":                   func(g *Group) { g.Evictions.MaxWait = 0 },
		"{windows: []}":                                func(g *Group) { g.Windows = nil },
		"{trino: null}":                                func(g *Group) { g.Trino = nil },
		"{trino: {port: 1}}":                           func(g *Group) { g.Trino.Port = 1 },
		"{trino: {gateway: null}}":                     func(g *Group) { g.Trino.Gateway = nil },
		"{trino: {gateway: {url: 'http://b'}}}":        func(g *Group) { g.Trino.Gateway.URL = "http://b" },
		"{trino: {drainedMaxUnavailable: 3}}":          func(g *Group) { g.Trino.DrainedMaxUnavailable = &Amount{Value: 3} },
		"{trino: {drainedMaxUnavailable: }}":           func(g *Group) { g.Trino.DrainedMaxUnavailable = nil },
		"{trino: {passwordFile: null, tokenFile: /t}}": func(g *Group) { g.Trino.PasswordFile, g.Trino.TokenFile = "", "/t" },
		"{windows: [{start: '1:00', end: '24:00', days: [Sun]}]}": func(g *Group) {
			g.Windows = Windows{{Days: [7]bool{true}, Start: 60, End: 1440, Zone: time.UTC}}
		},
	} {
		t.Run(text, func(t *testing.T) {
			want, group := mustParse(t, full), mustParse(t, full).Defaults
			change(&group)
			want.Groups = map[string]Group{"a": group}
			wantSame(t, mustParse(t, "groups:\n  a: "+text+"\n"+full), want)
		})
	}
}

func TestOtherSpellingsReadLikeACleanFile(t *testing.T) {
	const clean = "groups:\n  a:\n    paused: true\n    maxUnavailable: 2\n  b:\n    paused: true\n    maxUnavailable: 3\n"
	for name, text := range map[string]string{
		"byte order mark":  "\ufeff" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"document markers": "---\n" + clean + "...\n---\n",
		"quotes":           strings.NewReplacer("true", `"true"`, "2", `"2"`, "3", "'3'").Replace(clean),
		"YAML 1.1":         strings.ReplaceAll(clean, "true", "Yes"),
		"JSON":             `{"groups": {"a": {"paused": true, "maxUnavailable": 2}, "b": {"paused": true, "maxUnavailable": 3}}}`,
		"alias":            "groups: {a: {paused: &p true, maxUnavailable: 2}, b: {paused: *p, maxUnavailable: 3}}",
		"merge":            "groups: {a: &a {paused: true, maxUnavailable: 2}, b: {maxUnavailable: 3, <<: *a}}",
		"first merge wins": "groups: {a: &a {paused: true, maxUnavailable: 2}, b: {<<: [{maxUnavailable: 3}, *a]}}",
	} {
		t.Run(name, func(t *testing.T) { wantSame(t, mustParse(t, text), mustParse(t, clean)) })
	}
}

func aliasBomb() string {
	text := "groups:\n  g0: &g0 {paused: true}\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("  g%d: &g%d {<<: [*g%d, *g%d]}\n", i, i, i-1, i-1)
	}
	return text
}

func TestAnErrorGivesTheLineTheKeyAndTheFix(t *testing.T) {
	for _, tc := range []struct{ text, want string }{
		{"settle: 1s\ndefaults:\n  maxUnavailble: 2", "line 3: defaults.maxUnavailble: unknown key; did you mean maxUnavailable?"},
		{"groups:\n  a:\n    max_unavailable: 2", "line 3: groups.a.max_unavailable: unknown key; did you mean maxUnavailable?"},
		{"paused: true", "line 1: paused: unknown key; check its indentation: the keys here are adopt, clusterDomain, defaults,"},
		{"settle: 1s\n\nsettle: 2s", "line 3: settle: is already set on line 1; remove one of the two"},
		{"groups:\n  a: {}\n  'a': {}", "line 3: groups.a: is already set on line 2"},
		{"settle: 1s\n---\nsettle: 2s", "line 2: a second YAML document starts here"},
		{"settle: 1s\n\tsoak: 1s", "not valid YAML: line 2"},
		{"defaults:\n\tsoak: 1s", "line 2 is indented with a tab: use spaces"},
		{"```yaml\nsettle: 1s\n```", "line 1 is a Markdown fence"},
		{"settle:\u00a01s\nrepairAfter: 1m", "line 1 has a no-break space"},
		{"defaults: {budgets: IGNORE}", "use ignore or respect"},
		{"- settle", "line 1: must be a mapping"},
		{"settle: {{ .Values.settle }}", "line 1: settle: must be a single value"},
		{"{[a]: b}", "line 1: a key must be a plain name"},
		{"#" + strings.Repeat("x", maxFileSize), "over the limit of 1 MiB"},
		{aliasBomb(), "aliases expand the file past the limit of 4 MiB"},
		{"defaults: &d {<<: *d}", "line 1: an alias refers to the value that contains it"},
		{"settle: " + strings.Repeat("[", 20000), "exceeded max depth"},
		{"settle: 10", `line 1: settle: "10" is not a duration; write it like 30s`},
		{"settle: -1s", `settle: "-1s" is negative`},
		{"repairAfter: 0s", "repairAfter: must be more than zero"},
		{"volumes: {releaseAfter: 0}", "volumes.releaseAfter: must be more than zero"},
		{"volumes: {maintenanceTaints: ['a=b:NoSchedule']}", `volumes.maintenanceTaints[0]: "a=b:NoSchedule" is not a Kubernetes key`},
		{"defaults: {progressDeadline: 0s}", "defaults.progressDeadline: must be more than zero"},
		{"defaults: {paused: }", "defaults.paused: has no value"},
		{"defaults: {paused: maybe}", `"maybe" is neither true nor false`},
		{"defaults: {maxUnavailable: 0}", "must be at least 1 or 1%; to stop rollouts, set paused: true"},
		{"defaults: {maxUnavailable: 101%}", `"101%" is not a whole number such as 2, or a percentage up to 100%`},
		{"defaults: {tolerateUnavailable: -1}", `"-1" is not a whole number`},
		{"defaults: {minAvailableClusters: 1.5}", `"1.5" is not a whole number from 0 up`},
		{"defaults: {budgets: obey}", `defaults.budgets: "obey" is not a choice; use ignore or respect`},
		{"defaults: {trino: true}", "defaults.trino: must be a mapping"},
		{"defaults: {trino: {port: 0}}", "is not a port from 1 to 65535"},
		{"defaults: {trino: {probe: ' '}}", "defaults.trino.probe: is empty"},
		{"defaults: {trino: {drainedMaxUnavailable: 0%}}", "must be at least 1"},
		{"defaults: {trino: {passwordFile: a}}\ngroups: {g: {trino: {tokenFile: b}}}", "line 2: groups.g.trino: has both passwordFile and tokenFile"},
		{"defaults: {trino: {gateway: {url: 'http://g'}}}", "needs a kind: trino-gateway or trino-lb"},
		{"defaults: {trino: {gateway: {kind: trino-lb}}}", "needs a url"},
		{"defaults: {trino: {gateway: {kind: trino-lb, url: 'gateway:8080'}}}", "is not an http or https URL"},
		{"defaults: {trino: {gateway: {kind: trino-lb, url: 'http://g', passwordFile: p}}}", "has a passwordFile but no user"},
		{"groups: {'a b': {}}", "groups.a b: cannot be a rollout-group label"},
		{"groups: {'': {}}", "cannot be a rollout-group label"},
		{"adopt: {selector: a=b}", "adopt: must be a list"},
		{"adopt: [{selector: '', group: g}]", "adopt[0].selector: is empty, and would adopt every StatefulSet"},
		{"adopt: [{selector: !canary a=b, group: g}]", "put the value in quotes"},
		{"adopt: [{selector: 'a in b', group: g}]", "is not a label selector"},
		{"adopt: [{group: g}]", "adopt[0]: needs a selector"},
		{"adopt: [{selector: a=b}]", "adopt[0]: needs the group"},
		{"adopt: [{selector: a=b, group: g, annotations: {'a b': c}}]", "is not an annotation's key"},
		{"requestKeys: [restart]", `requestKeys[0]: "restart" is not key=value`},
		{"defaults: {windows: [{start: '22:00'}]}", "defaults.windows[0]: needs a start and an end"},
		{"defaults: {windows: [{start: '24:00', end: '1:00'}]}", "write 00:00"},
		{"defaults: {windows: [{start: 1320}]}", `"1320" is not a time of day; write it in quotes`},
		{"defaults: {windows: [{days: []}]}", "the window would never open"},
		{"defaults: {windows: [{days: [Mon-Fri]}]}", `days[0]: "Mon-Fri" is not a day`},
		{"defaults: {windows: [{timeZone: Europe/Berln}]}", `"Europe/Berln" is not a known time zone`},
		{"defaults: {windows: [{timeZone: Local}]}", `"Local" is not a known time zone`},
	} {
		if _, err := Parse([]byte(tc.text)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.80q:\n got %v\nwant %s", tc.text, err, tc.want)
		}
	}
}

func TestAnErrorNeverRepeatsASecret(t *testing.T) {
	for gateway, want := range map[string]string{
		"{url: 'http://me:hunter2@g'}":     "must not hold credentials",
		"{url: 'http://me:hunter2/%zz@g'}": "must not hold credentials",
		"{url: 'http://g/?token=hunter2'}": "must not hold credentials",
		"{url: 'http://me:hunter2'}":       "is not an http or https URL",
		"{url:http://me:hunter2@g}":        "put a space after the colon",
		"'http://me:hunter2@g'":            "must be a mapping",
		"{user: 'me:hunter2'}":             "a password goes in passwordFile",
		"{password: hunter2}":              "did you mean passwordFile?",
	} {
		_, err := Parse([]byte("defaults: {trino: {gateway: " + gateway + "}}"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", gateway, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{fullFile(f), aliasBomb(), "groups: {a: &a {soak: 1s}, b: {<<: *a}}", "a: b\n---\nc",
		"defaults: {maxClustersOut: 4, onBadRelease: undo, clusters: {a: {soak: 1m}}, trino: {rehearse: {queries: 5}, canary: {for: 1m}}}"} {
		f.Add(seed, int64(1774746000))
	}
	placed := regexp.MustCompile(`^(line \d+: |not valid YAML: |the file is over)[^\n]+$`)
	f.Fuzz(func(t *testing.T, text string, seconds int64) {
		config, err := Parse([]byte(text))
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Fatalf("want one line that says where, got %q", err)
			}
			return
		}
		for name := range config.Groups {
			checkGroup(t, config.Group(name), seconds)
		}
		checkGroup(t, config.Defaults, seconds)
	})
}

func checkGroup(t *testing.T, group Group, seconds int64) {
	t.Helper()
	if group.MaxUnavailable.Value < 1 || group.ProgressDeadline <= 0 || group.Soak < 0 {
		t.Fatalf("accepted %+v", group)
	}
	now := time.Unix(seconds%(1<<32), 0)
	if opens := group.Windows.Opens(now); opens.Before(now) || !group.Windows.Opens(opens).Equal(opens) {
		t.Fatalf("at %s, %+v opens at %s", now, group.Windows, opens)
	}
}
