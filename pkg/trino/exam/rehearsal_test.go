package exam

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

func shop() *fake {
	return new(fake).ran(30, "ann", "SELECT secret FROM tpch.tiny.nation", "", 2*time.Hour).ran(1, "bob", "SELECT secret FROM shop.public.orders", "", 3*time.Hour)
}

func refusing(word, errorName string) *fake {
	return &fake{history: shop().history, refuses: map[string]string{word: errorName}}
}

func TestRehearsal(t *testing.T) {
	lacks, denies := func() *fake { return refusing("shop.", "CATALOG_NOT_FOUND") }, func() *fake { return refusing("", denied) }
	refused := errors.New("connection refused")
	bigShop := shop().ran(1, "bob", "SELECT 1 FROM shop.public.items", "", 0).ran(1, "bob", "SELECT 1 FROM shop.public.sales", "", 0)
	for name, tc := range map[string]struct {
		before, after *fake
		peers         []*fake
		want          string
	}{
		"all is well":                     {shop(), &fake{}, []*fake{{}}, "passed: 2 of 2 queries are still valid"},
		"a lost catalog":                  {shop(), lacks(), []*fake{{}}, "failed: query q30 was valid before, and now fails with CATALOG_NOT_FOUND"},
		"a lost catalog, and no peer":     {shop(), lacks(), nil, "failed: query q30"},
		"one peer of two still has it":    {shop(), lacks(), []*fake{lacks(), {}}, "failed: query q30"},
		"a database that does not answer": {shop(), refusing("shop.", hangs), []*fake{{}}, "failed: query q30 was valid before, and now fails with no answer in time"},
		"every statement queues":          {shop(), refusing("", hangs), []*fake{{}}, "error: the query did not finish in time"},
		"a dropped table":                 {shop(), lacks(), []*fake{lacks()}, "passed: 1 of 2 queries are still valid, 1 fail for another cause"},
		"a dropped table, and no peer":    {bigShop, refusing("orders", "TABLE_NOT_FOUND"), nil, "passed: 3 of 4 queries are still valid, 1 fail for another cause"},
		"an empty metastore, and no peer": {bigShop, refusing("shop.", "SCHEMA_NOT_FOUND"), nil, "failed: query"},
		"it was not valid before":         {lacks(), lacks(), []*fake{{}}, "passed: 1 of 1 queries"},
		"the peer does not answer":        {shop(), lacks(), []*fake{{down: refused}}, "error: a peer cannot be asked"},
		"the cluster does not answer":     {shop(), &fake{down: refused}, []*fake{{}}, "error: connection refused"},
		"its queue is full":               {shop(), refusing("", "QUERY_QUEUE_FULL"), []*fake{{}}, "error: a validation was turned away"},
		"a new leader borrows a sample":   {nil, lacks(), []*fake{shop()}, "failed: query q30"},
		"an idle cluster borrows one":     {&fake{}, &fake{}, []*fake{shop()}, "passed: 2 of 2 queries are still valid; the sample is from a peer"},
		"the daemon may read nothing":     {denies(), denies(), []*fake{denies()}, "unable: user trino-rollout may read nothing"},
		"it is then given the right":      {denies(), &fake{}, nil, "passed: 2 of 2 queries"},
		"it still sees a lost catalog":    {denies(), lacks(), []*fake{denies()}, "failed: query q30"},
		"it may read one catalog":         {refusing("shop.", denied), refusing("shop.", denied), nil, "passed: 1 of 2 queries are still valid, 1 are denied as before"},
		"a stricter rule":                 {shop(), refusing("shop.", denied), []*fake{{}}, "failed: query q30"},
		"nobody has a query yet":          {nil, &fake{}, []*fake{{}}, "unable: there was no recent query"},
		"nobody could have one":           {&fake{}, &fake{}, nil, "moot: there was no recent query"},
	} {
		t.Run(name, func(t *testing.T) {
			var e Examiner
			if tc.before != nil {
				answer(t, &e, model.TopicSample, subject(tc.before))
			}
			want(t, answer(t, &e, model.TopicRehearsal, subject(tc.after, tc.peers...)), tc.want)
		})
	}
}

func TestARehearsalThatMayNotImpersonateDoesNotPass(t *testing.T) {
	var e Examiner
	s := subject(refusing("", denied))
	s.Settings.Rehearse.AsOwner = true
	answer(t, &e, model.TopicSample, s)
	want(t, answer(t, &e, model.TopicRehearsal, s), "unable: every validation is denied: let user trino-rollout impersonate")
}

func TestNoTableFunctionIsValidated(t *testing.T) {
	own := shop()
	own.views = map[string]string{"passthrough": "SELECT * FROM TABLE(mysql.system.query('CALL x()'))", "nation": "SELECT 1"}
	for _, text := range []string{
		"SELECT * FROM TABLE(mysql.system.query(query => 'x'))", "select * from table\n (query('x'))", "SELECT * FROM TABLE /* c */ (query('x'))",
		"SELECT a FROM TABLE -- c\n(query('x'))", "EXECUTE IMMEDIATE 'SELECT c FROM TABLE(query(?))' USING 'x'",
		`EXECUTE IMMEDIATE U&'SELECT * FROM \0054ABLE(query(?))' USING 'x'`, "SELECT * FROM hive.views.passthrough", "EXECUTE s1 USING 'x'",
	} {
		own.ran(1, "eve", text, "", 0)
	}
	own.history[len(own.history)-1].Prepared = "SELECT b FROM TABLE(query(?))"
	var e Examiner
	answer(t, &e, model.TopicSample, subject(own))
	want(t, answer(t, &e, model.TopicRehearsal, subject(own)), "passed: 2 of 2 queries are still valid")
	for _, q := range own.validated {
		if !strings.Contains(q.Text, "secret") {
			t.Errorf("it validated %q", q.Text)
		}
	}
}

func TestASampleIsVariedAndBounded(t *testing.T) {
	own := shop().ran(1, "bob", "SELECT broken", "SYNTAX_ERROR", 0).ran(1, "bob", "DROP TABLE t", "", 0)
	own.history[len(own.history)-1].Type, own.history[30].Roles = "DATA_DEFINITION", "shop=ALL"
	for i := range 500 {
		own.ran(1, fmt.Sprint("user", i%7), fmt.Sprintf("SELECT c%d FROM tpch.tiny.nation", i), "", time.Minute)
	}
	for _, asOwner := range []bool{false, true} {
		s := subject(own)
		own.validated, s.Settings.Rehearse = nil, &config.Rehearse{Queries: 3, AsOwner: asOwner}
		answer(t, new(Examiner), model.TopicSample, s)
		i := slices.IndexFunc(own.validated, func(q trino.Query) bool { return !strings.Contains(q.Text, "tpch") })
		if len(own.validated) != 3 || i < 0 || own.validated[i].ID != "q30" || (own.validated[i].User+own.validated[i].Roles != "") != asOwner {
			t.Errorf("with asOwner %t it validated %+v", asOwner, own.validated)
		}
	}
}

func TestASampleServesOneReleaseForADay(t *testing.T) {
	var e Examiner
	answer(t, &e, model.TopicSample, subject(shop()))
	next := subject(&fake{})
	next.Before.Sample = "r2"
	want(t, answer(t, &e, model.TopicRehearsal, next), "moot")
	if e.Forget(time.Now().Add(sampleLife + time.Minute)); len(e.samples) > 0 {
		t.Error("texts are kept past their day")
	}
}

func TestShapes(t *testing.T) {
	text := func(text string) trino.Query { return trino.Query{Text: text} }
	// The queries of each row are alike, and unlike those of any other.
	seen := map[shape]int{}
	for row, queries := range [][]trino.Query{
		{
			text(`SELECT a FROM t WHERE id IN (1) AND s = 'x\' -- try 1`), text("/* try 2 */ SELECT a\nFROM t WHERE id IN (2.5, 3, 4) AND s = 'it''s'"),
			text("EXECUTE IMMEDIATE 'SELECT a FROM t WHERE id IN (?) AND s = ''z''' USING 7"),
			{Text: "EXECUTE statement1 USING 1, 'a'", Prepared: "SELECT a FROM t WHERE id IN (?) AND s = ?"},
		},
		{text("-- python\nexecute immediate 'SELECT a FROM t1 WHERE b = ?' USING 'x'"), text("EXECUTE IMMEDIATE 'SELECT a FROM t1 WHERE b = ?' USING 'y'")},
		{text("EXECUTE IMMEDIATE 'SELECT a FROM t2 WHERE b = ?' USING 'x'")},
		{{Text: "EXECUTE _trino_go USING 1", Prepared: "SELECT c FROM t WHERE id = ?"}, {Text: "EXECUTE statement9 USING 2", Prepared: "SELECT c FROM t WHERE id = ?"}},
		{{Text: "EXECUTE _trino_go USING 1", Prepared: "SELECT d FROM t WHERE id = ?"}},
	} {
		for i, q := range queries {
			if other, known := seen[shapeOf(q)]; known != (i > 0) || known && other != row {
				t.Errorf("%+v has the wrong shape", q)
			}
			seen[shapeOf(q)] = row
		}
	}
}
