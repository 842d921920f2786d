//go:build mutants

package mutants

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

const (
	simulation = "development/simulation"
	keptTest   = "TestKept"
	// catchersFile has the test that last caught each mutant. Trying that first saves minutes.
	catchersFile = "catchers.txt"
)

var (
	faultKind      = regexp.MustCompile(`fault of kind ([a-z-]+)`)
	faultySchedule = regexp.MustCompile(`schedule (\d+) has a fault`)
	failedTest     = regexp.MustCompile(`(?m)^(?:    )?--- FAIL: (\w+|TestKept/\S+) `)
	panicked       = regexp.MustCompile(`(?m)^panic: `)
)

// bench runs packages' tests with one guard removed. It builds each package once, with every mutant in it.
type bench struct {
	root, dir, overlay string
	binaries           sync.Map
}

// run returns the output of tests that fail, and "" if they pass.
func (b *bench) run(t *testing.T, pkg, guard string, args ...string) string {
	t.Helper()
	binary := filepath.Join(b.dir, strings.ReplaceAll(pkg, "/", "-")+".test")
	play := func(guard string, args ...string) ([]byte, error) {
		cmd := exec.Command(binary, append(args, "-test.timeout=10m")...)
		cmd.Dir, cmd.Env = filepath.Join(b.root, pkg), append(os.Environ(), Variable+"="+guard)
		return cmd.CombinedOutput()
	}
	build, _ := b.binaries.LoadOrStore(pkg, sync.OnceValue(func() error {
		cmd := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-w", "-overlay", b.overlay, "-o", binary, "./"+pkg)
		cmd.Dir = b.root
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build the mutants of %s: %w\n%s", pkg, err, out)
		}
		if out, err := play("", quickTests(pkg)); err != nil {
			return fmt.Errorf("the tests of %s fail with every guard in place: %w\n%s", pkg, err, out)
		}
		return nil
	}))
	must(t, build.(func() error)())
	if out, err := play(guard, args...); err != nil {
		return string(out)
	}
	return ""
}

// matches lists what a pattern's group finds. A mutant that only crashes or spins has broken the code, and shows
// nothing about the tests.
func matches(pattern *regexp.Regexp, output string) string {
	found := map[string]bool{}
	for _, match := range pattern.FindAllStringSubmatch(output, -1) {
		found[match[1]] = true
	}
	delete(found, "panic")
	if delete(found, "spin"); panicked.MatchString(output) {
		return ""
	}
	return strings.Join(slices.Sorted(maps.Keys(found)), ", ")
}

// catcher is a test that fails without a guard.
type catcher struct{ pkg, test string }

// among returns the first of the tests that a run has failed which catches the guard by itself.
func (b *bench) among(t *testing.T, guard, pkg, output string) (catcher, bool) {
	for _, match := range failedTest.FindAllStringSubmatch(output, -1) {
		if c := (catcher{pkg, match[1]}); c.test != keptTest && b.catches(t, guard, c) {
			return c, true
		}
	}
	return catcher{}, false
}

func (b *bench) catches(t *testing.T, guard string, c catcher) bool {
	pattern := failedTest
	if c.pkg == simulation {
		pattern = faultKind
	}
	return matches(pattern, b.run(t, c.pkg, guard, "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(c.test), "/", "$/^")+"$")) != ""
}

// catch finds what notices that a guard is gone, trying the cheapest first. It returns nothing where only a search does.
func (b *bench) catch(t *testing.T, guard string, marked, named []string, last catcher) catcher {
	packages := named
	if len(named) == 0 {
		packages = append([]string{simulation}, marked...)
	}
	if slices.Contains(packages, last.pkg) && b.catches(t, guard, last) {
		return last
	}
	for _, pkg := range packages {
		if tests, _ := filepath.Glob(filepath.Join(b.root, pkg, "*_test.go")); len(tests) == 0 {
			continue
		}
		for _, more := range []string{"-test.failfast", "-test.short=false"} {
			if c, found := b.among(t, guard, pkg, b.run(t, pkg, guard, quickTests(pkg), more)); found {
				return c
			}
		}
	}
	if len(named) > 0 {
		t.Fatalf("no test of %s fails without this guard, short of a panic", strings.Join(named, ", "))
	}
	fmt.Printf("%-34s caught by %s\n", guard, b.search(t, guard))
	return catcher{}
}

func quickTests(pkg string) string {
	if pkg == simulation {
		return "-test.run=" + keptTest
	}
	return "-test.short"
}

// search passes over a schedule that also fails with the guard in place.
func (b *bench) search(t *testing.T, guard string) string {
	const limit = 20000
	play := func(guard string, from, count int) string {
		return b.run(t, simulation, guard, "-test.run=TestSchedules", "-faults=1", fmt.Sprint("-from=", from), fmt.Sprint("-schedules=", count))
	}
	for from := 0; from < limit; from++ {
		output := play(guard, from, limit-from)
		found := faultySchedule.FindStringSubmatch(output)
		if found == nil {
			break
		}
		from, _ = strconv.Atoi(found[1]) // It is all digits.
		if kinds := matches(faultKind, output); kinds != "" && !faultySchedule.MatchString(play("", from, 1)) {
			t.Log(output)
			return "a search, which is slow; keep the schedule that -v prints: " + kinds
		}
	}
	t.Fatal("nothing notices that this guard is gone")
	return ""
}

// gateDeleter takes the row that the mutant names out of the planner's table.
const gateDeleter = `package plan

import "slices"

func init() { gates = slices.DeleteFunc(gates, func(g gate) bool { return "gate "+g.name == runningMutant }) }
`

func TestMutants(t *testing.T) {
	root, err := tools.Root()
	must(t, err)
	tree, err := Scan(root)
	must(t, err)
	tree.replaced[filepath.Join(root, "pkg/plan/without_a_gate.go")] = []byte(gateDeleter)
	lists, err := filepath.Glob("guards/*.txt")
	must(t, err)
	listed := map[string][]string{}
	for _, name := range lists {
		list, err := os.ReadFile(name)
		must(t, err)
		maps.Copy(listed, ParseList(string(list)))
	}
	t.Run("lists", func(t *testing.T) { must(t, tree.Check(listed)) })

	b := &bench{root: root, dir: t.TempDir()}
	b.overlay, err = tree.WriteOverlay(b.dir)
	must(t, err)
	all := slices.Sorted(maps.Keys(tree.Packages))
	// A gate has no package, so only the simulation counts: a unit test would not show that any promise needs it.
	for name := range new(plan.Plan).Gates() {
		all = append(all, "gate "+name)
	}
	last, found := readCatchers(t), make([]catcher, len(all))
	t.Cleanup(func() {
		var text strings.Builder
		for i, guard := range all {
			if c := cmp.Or(found[i], last[guard]); c.test != "" {
				fmt.Fprintf(&text, "%s\t%s\t%s\n", guard, c.pkg, c.test)
			}
		}
		must(t, os.WriteFile(catchersFile, []byte(text.String()), 0o600))
	})
	for i, guard := range all {
		t.Run(guard, func(t *testing.T) {
			t.Parallel()
			if found[i] = b.catch(t, guard, tree.Packages[guard], listed[guard], last[guard]); found[i].test != "" {
				fmt.Printf("%-34s caught by %s: %s\n", guard, found[i].pkg, found[i].test)
			}
		})
	}
}

func readCatchers(t *testing.T) map[string]catcher {
	text, err := os.ReadFile(catchersFile)
	must(t, err)
	all := map[string]catcher{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); len(fields) == 3 {
			all[fields[0]] = catcher{fields[1], fields[2]}
		}
	}
	return all
}
