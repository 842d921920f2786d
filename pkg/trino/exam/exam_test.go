package exam

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// fake is a coordinator whose history the test writes.
type fake struct {
	history []trino.Query
	// refuses has the error for the texts that hold a word, and down fails every request.
	refuses map[string]string
	down    error

	mu        sync.Mutex
	validated []trino.Query
}

func (f *fake) History(_ context.Context, each func(trino.Query)) error {
	for _, q := range f.history {
		each(q)
	}
	return f.down
}

func (f *fake) Validate(_ context.Context, q trino.Query) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.validated = append(f.validated, q)
	for word, name := range f.refuses {
		if strings.Contains(q.Text, word) {
			return name, nil
		}
	}
	return "", f.down
}

// ran adds n queries that ended so long ago. errorName is "" for success.
func (f *fake) ran(n int, user, text, errorName string, ago time.Duration) *fake {
	for range n {
		at := time.Now().Add(-ago)
		q := trino.Query{ID: fmt.Sprint("q", len(f.history)), State: "FINISHED", Type: "SELECT", User: user, Text: text, Created: at, Ended: at}
		if q.ErrorName, q.ErrorType = errorName, userError; errorName != "" {
			q.State = "FAILED"
		}
		if strings.HasPrefix(errorName, "EXCEEDED") {
			q.ErrorType = "INSUFFICIENT_RESOURCES"
		}
		f.history = append(f.history, q)
	}
	return f
}

func subject(own *fake, peers ...*fake) Subject {
	s := Subject{
		Exam: model.Exam{Cluster: model.Key{Namespace: "ns", Name: "a"}, Sample: "r1"}, Own: own,
		Settings: &config.Trino{Rehearse: &config.Rehearse{Queries: 50}, Canary: &config.Canary{MinQueries: 20, MaxMoreFailures: 5}},
	}
	for _, peer := range peers {
		s.Others = append(s.Others, peer)
	}
	return s
}

func answer(t *testing.T, e *Examiner, topic model.Topic, s Subject) string {
	t.Helper()
	found, err := e.Answer(t.Context(), topic, s)
	said := fmt.Sprintf("bad: %s", found.Bad)
	switch {
	case err != nil:
		said = fmt.Sprintf("unknown: %v", err)
	case found.Blind:
		said = "blind: " + found.Note
	case found.Bad == "":
		said = "good: " + found.Note
	}
	if strings.Contains(said, "secret") {
		t.Errorf("%q quotes a query", said)
	}
	return said
}

func shop() *fake {
	return new(fake).ran(30, "ann", "SELECT secret FROM tpch.tiny.nation", "", time.Hour).ran(1, "bob", "SELECT secret FROM shop.public.orders", "", 2*time.Hour)
}

func TestRehearsal(t *testing.T) {
	lacks := map[string]string{"shop.": "CATALOG_NOT_FOUND"}
	refused := errors.New("connection refused")
	denies := func() *fake {
		return &fake{history: shop().history, refuses: map[string]string{"": "PERMISSION_DENIED"}}
	}
	for name, tc := range map[string]struct {
		before, after *fake
		peers         []*fake
		want          string
	}{
		"all is well":                   {shop(), &fake{}, []*fake{{}}, "good: 2 queries are still valid"},
		"a lost catalog":                {shop(), &fake{refuses: lacks}, []*fake{{}}, "bad: query q30 was valid before, and now fails with CATALOG_NOT_FOUND"},
		"a lost catalog, and no peer":   {shop(), &fake{refuses: lacks}, nil, "bad: query q30"},
		"one peer of two still has it":  {shop(), &fake{refuses: lacks}, []*fake{{refuses: lacks}, {}}, "bad: query q30"},
		"a dropped table":               {shop(), &fake{refuses: lacks}, []*fake{{refuses: lacks}}, "good: 1 queries are still valid, and 1 fail on its peers too"},
		"it was not valid before":       {&fake{history: shop().history, refuses: lacks}, &fake{refuses: lacks}, []*fake{{}}, "good: 1 queries"},
		"the peer does not answer":      {shop(), &fake{refuses: lacks}, []*fake{{down: refused}}, "unknown: a peer cannot be asked"},
		"the cluster does not answer":   {shop(), &fake{down: refused}, []*fake{{}}, "unknown: connection refused"},
		"its queue is full":             {shop(), &fake{refuses: map[string]string{"": "QUERY_QUEUE_FULL"}}, []*fake{{}}, "unknown: a validation was turned away"},
		"a new leader borrows a sample": {nil, &fake{refuses: lacks}, []*fake{shop()}, "bad: query q30"},
		"an idle cluster borrows one":   {&fake{}, &fake{}, []*fake{shop()}, "good: 2 queries are still valid; the sample is from a peer"},
		"the daemon may read nothing":   {denies(), denies(), []*fake{denies()}, "unknown: the daemon's user may validate none"},
		"the same, and no peer":         {denies(), denies(), nil, "blind: no query could be validated before the restart: the daemon's user"},
		"nobody has one":                {nil, &fake{}, []*fake{{}}, "blind: neither it nor a routed peer"},
	} {
		t.Run(name, func(t *testing.T) {
			var e Examiner
			if tc.before != nil {
				answer(t, &e, model.TopicSample, subject(tc.before))
			}
			if got := answer(t, &e, model.TopicRehearsal, subject(tc.after, tc.peers...)); !strings.HasPrefix(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestASampleIsVariedAndBounded(t *testing.T) {
	own := shop().ran(1, "bob", "SELECT broken", "SYNTAX_ERROR", 0).ran(1, "bob", "DROP TABLE t", "", 0)
	own.history[len(own.history)-1].Type = "DATA_DEFINITION"
	for i := range 500 {
		own.ran(1, "ann", fmt.Sprintf("SELECT c%d FROM tpch.tiny.nation", i), "", time.Minute)
	}
	for _, asOwner := range []bool{false, true} {
		s := subject(own)
		own.validated, s.Settings.Rehearse = nil, &config.Rehearse{Queries: 3, AsOwner: asOwner}
		answer(t, new(Examiner), model.TopicSample, s)
		i := slices.IndexFunc(own.validated, func(q trino.Query) bool { return !strings.Contains(q.Text, "tpch") })
		if len(own.validated) != 3 || i < 0 || own.validated[i].Text != "SELECT secret FROM shop.public.orders" || (own.validated[i].User == "bob") != asOwner {
			t.Errorf("with asOwner %t it validated %+v", asOwner, own.validated)
		}
	}
}

func TestASampleServesOneReleaseForADay(t *testing.T) {
	var e Examiner
	answer(t, &e, model.TopicSample, subject(shop()))
	next := subject(&fake{})
	next.Sample = "r2"
	if got := answer(t, &e, model.TopicRehearsal, next); !strings.HasPrefix(got, "blind") {
		t.Errorf("the next release got %q", got)
	}
	if e.Forget(time.Now().Add(sampleLife + time.Minute)); len(e.samples) > 0 {
		t.Error("texts are kept past their day")
	}
}

func TestCanary(t *testing.T) {
	const long, memory, heavy = time.Minute, "EXCEEDED_LOCAL_MEMORY_LIMIT", "SELECT secret FROM big"
	fine := func() *fake { return new(fake).ran(25, "ann", "SELECT 1", "", long) }
	many := func(f *fake, user, errorName string, n int, ago time.Duration) *fake {
		for i := range n {
			f.ran(1, strings.ReplaceAll(user, "#", fmt.Sprint(i)), fmt.Sprintf("SELECT secret%d", i), errorName, ago)
		}
		return f
	}
	for name, tc := range map[string]struct {
		before, own, peer *fake
		want              string
	}{
		"all is well":                       {nil, fine(), fine(), "good: 0 of 25"},
		"too few queries":                   {nil, new(fake).ran(3, "ann", "SELECT 1", "", 0), fine(), "blind: 0 of 3 queries failed, and it takes 20"},
		"one query that works on a peer":    {nil, fine().ran(8, "bob", heavy, memory, time.Second), fine().ran(1, "bob", heavy, "", 0), "bad: 8 of 33 queries failed, where 0% is usual; query q25 failed with " + memory},
		"the same, with no peer":            {fine().ran(1, "bob", heavy, "", long), fine().ran(8, "bob", heavy, memory, 0), nil, "bad: 8 of 33"},
		"many of one user run out":          {nil, many(fine(), "bob", memory, 8, 0), fine(), "bad: 8 of 33"},
		"several users lose a catalog":      {nil, many(fine(), "user#", "CATALOG_NOT_FOUND", 8, long), fine(), "bad: 8 of 33"},
		"a retry loop on this cluster":      {nil, fine().ran(500, "bob", "SELEC secret", "SYNTAX_ERROR", long), fine(), "good: 1 of 26"},
		"one person's many mistakes":        {nil, many(fine(), "bob", "SYNTAX_ERROR", 30, long), fine(), "good: 2 of 27"},
		"cancellations":                     {nil, many(fine(), "user#", "USER_CANCELED", 30, long), fine(), "good: 0 of 25"},
		"a table was dropped":               {nil, many(fine(), "user#", "TABLE_NOT_FOUND", 9, long), many(fine(), "user#", "TABLE_NOT_FOUND", 9, 0), "good: 0 of 25"},
		"a table was dropped this moment":   {nil, many(fine(), "user#", "TABLE_NOT_FOUND", 9, 0), many(fine(), "user#", "", 9, long), "good: 0 of 25"},
		"they failed before the release":    {many(fine(), "user#", "SYNTAX_ERROR", 9, long), many(fine(), "user#", "SYNTAX_ERROR", 9, long), nil, "good: 0 of 25"},
		"other queries fail as often there": {nil, many(fine(), "user#", memory, 6, long), many(fine(), "other#", memory, 5, long), "good: 6 of 31"},
		"the peer does not answer":          {nil, many(fine(), "bob", memory, 4, 0), &fake{down: errors.New("refused")}, "unknown: a peer cannot be asked"},
	} {
		t.Run(name, func(t *testing.T) {
			var e Examiner
			s := subject(tc.own)
			if tc.peer != nil {
				s = subject(tc.own, tc.peer)
			}
			if tc.before != nil {
				found, _ := e.Answer(t.Context(), model.TopicSample, subject(tc.before))
				s.Before = found.Tally
			}
			if got := answer(t, &e, model.TopicCanary, s); !strings.HasPrefix(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestAShapeIgnoresValuesAndComments(t *testing.T) {
	of := func(text string) shape { return shapeOf(trino.Query{Text: text}) }
	if of("SELECT a FROM t WHERE id = 1 AND s = 'x' -- try 1") != of("/* try 2 */ SELECT a\nFROM t WHERE id = 2.5 AND s = 'y'") || of("SELECT a FROM t1") == of("SELECT a FROM t2") {
		t.Error("shapes are told apart by the wrong things")
	}
}

// Every cluster fails the same share of ever new queries, and the canary is asked after every tenth.
func TestChanceRefusesFewGoodReleases(t *testing.T) {
	const runs = 5000
	random, settings := rand.New(rand.NewPCG(1, 2)), subject(nil).Settings.Canary
	for _, usual := range []float64{0.01, 0.05, 0.2} {
		refused := 0
		add := func(to *model.Tally, n int) {
			for range n {
				if to.Queries++; random.Float64() < usual {
					to.Failed++
				}
			}
		}
		for range runs {
			var before, own, peers model.Tally
			add(&before, 100)
			for own.Queries < 500 {
				add(&own, 10)
				add(&peers, 10)
				if _, bad := clearlyHigher(settings, own, before, peers); bad && own.Queries >= settings.MinQueries {
					refused++
					break
				}
			}
		}
		if t.Logf("at %.0f%%: %d of %d", 100*usual, refused, runs); refused*100 > runs {
			t.Errorf("%d of %d good releases were refused where %.0f%% of all queries fail", refused, runs, 100*usual)
		}
	}
}

func TestAPrometheusThatDoesNotAnswerInFullGivesNoVerdict(t *testing.T) {
	for body, want := range map[string]string{
		`{"status":"success","data":{"resultType":"vector","result":[]},"warnings":["a store is down"]}`: "only in part: a store is down",
		`{"status":"success","data":{"resultType":"scalar","result":[1,"0"]}}`:                           "no instant vector",
		`{"status":"success"}`: "unknown",
		`<html>`:               "is not answered",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) }))
		s := subject(nil)
		s.Settings.Canary.PromQL = &config.PromQL{URL: server.URL, FailIf: "up == 0"}
		if got := answer(t, new(Examiner), model.TopicPromQL, s); !strings.HasPrefix(got, "unknown") || !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", body, got, want)
		}
		server.Close()
	}
}
