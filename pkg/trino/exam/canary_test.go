package exam

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const memory, heavy = "EXCEEDED_LOCAL_MEMORY_LIMIT", "SELECT secret FROM big"

func fine() *fake { return new(fake).ran(25, "ann", "SELECT 1", "", 0) }

// many adds n queries of as many shapes. A # in user makes as many users.
func (f *fake) many(n int, user, errorName string) *fake {
	for i := range n {
		f.ran(1, strings.ReplaceAll(user, "#", fmt.Sprint(i)), fmt.Sprintf("SELECT secret%d", i), errorName, 0)
	}
	return f
}

// steady has four users send n queries each, of five shapes, of which so many in a hundred fail.
func steady(n, percent int) *fake {
	f := new(fake)
	for i := range 4 * n {
		errorName := ""
		if i/20*37%100 < percent {
			errorName = memory
		}
		f.ran(1, fmt.Sprint("user", i%4), fmt.Sprintf("SELECT c%d", i%5), errorName, time.Duration(4*n-i)*time.Millisecond)
	}
	return f
}

// taking changes the time of the queries from one on, and with a state their state.
func (f *fake) taking(from int, took time.Duration, state string) *fake {
	for i := from; i < len(f.history); i++ {
		if f.history[i].Elapsed = took; state != "" {
			f.history[i].State = state
		}
	}
	return f
}

func (f *fake) cancelled() *fake {
	for i := range f.history {
		f.history[i].ErrorName = "USER_CANCELED"
	}
	return f
}

func TestCanary(t *testing.T) {
	down := &fake{down: errors.New("refused")}
	withBob := func(n int, errorName string) *fake { return fine().ran(n, "bob", heavy, errorName, 0) }
	stuck := func(n int) *fake { return steady(n, 0).taking(0, 2*time.Minute, "RUNNING") }
	for name, tc := range map[string]struct {
		before, own, peer *fake
		want              string
	}{
		"all is well":                          {nil, fine(), fine(), "passed: 0 of 25"},
		"too few queries":                      {nil, new(fake).ran(3, "ann", "SELECT 1", "", 0), fine(), "unable: 0 of 3 queries failed, and it takes 20"},
		"every shape fails now and then":       {steady(1000, 2), steady(500, 2), steady(500, 2), "passed: 40 of 2000"},
		"and most do on the new release":       {steady(1000, 2), steady(500, 60), steady(500, 2), "failed: 1200 of 2000 queries failed, where 2% is usual; see query q"},
		"the same, with no peer":               {steady(1000, 2), steady(500, 60), nil, "failed: 1200 of 2000"},
		"the same, with a peer that is down":   {steady(1000, 2), steady(500, 60), down, "failed: 1200 of 2000"},
		"the same, with nothing to compare":    {nil, steady(500, 60), down, "unable: 1200 of 2000 queries failed, with too few others"},
		"within maxMoreFailures":               {steady(1000, 2), steady(500, 6), steady(500, 2), "passed"},
		"all of a few fail":                    {steady(50, 0), steady(3, 100), steady(3, 0), "failed: 12 of 12"},
		"they never end":                       {steady(50, 0), stuck(1), steady(1, 0), "failed: 4 of 4 queries hung"},
		"their clients give up":                {steady(50, 0), steady(5, 100).cancelled().taking(0, 2*time.Minute, ""), steady(5, 0), "failed: 20 of 20 queries hung"},
		"they hang on the peer too":            {steady(50, 0), stuck(5), stuck(5), "unable: 0 of 0"},
		"they always ran for an hour":          {steady(50, 0).taking(0, time.Hour, ""), stuck(5), nil, "unable: 0 of 0"},
		"they take five times as long":         {steady(50, 0), steady(20, 0).taking(0, time.Second, ""), steady(20, 0), "failed: 40 of 40 queries took over 3 times as long"},
		"they take twice as long":              {steady(50, 0), steady(20, 0).taking(0, 400*time.Millisecond, ""), steady(20, 0), "passed"},
		"they are slow on the peer too":        {steady(50, 0), steady(20, 0).taking(0, time.Second, ""), steady(20, 0).taking(0, time.Second, ""), "passed"},
		"they were slow while it was cold":     {steady(50, 0), steady(20, 0).taking(0, 5*time.Second, "").taking(35, 200*time.Millisecond, ""), steady(20, 0), "passed"},
		"one user runs out of memory":          {fine(), fine().many(40, "bob", memory), fine().many(9, "eve", ""), "passed: 40 of 65"},
		"on a query that used to work":         {withBob(10, ""), withBob(40, memory), nil, "passed: 40 of 65"},
		"which still does on a peer":           {withBob(10, ""), withBob(12, memory), withBob(12, ""), "failed: 12 of 37 queries failed, where 0% is usual; see query q"},
		"or fails there too":                   {withBob(10, ""), withBob(12, memory), withBob(12, memory), "passed"},
		"one account is all the traffic":       {new(fake).ran(50, "bi", heavy, "", 0), new(fake).ran(20, "bi", heavy, "", 0).ran(12, "bi", heavy, memory, 0), nil, "failed: 12 of 32"},
		"and has a retry loop":                 {fine(), fine().ran(500, "ann", "SELEC secret", "SYNTAX_ERROR", 0), fine(), "passed: 500 of 525"},
		"several users lose a catalog":         {fine().many(20, "user#", ""), fine().many(20, "user#", "CATALOG_NOT_FOUND"), nil, "failed: 20 of 45"},
		"cancellations":                        {fine(), fine().many(30, "user#", "USER_CANCELED"), fine(), "passed: 0 of 25"},
		"a table was dropped":                  {steady(500, 0), steady(20, 50), steady(20, 50), "passed: "},
		"they failed before the release":       {fine().many(9, "user#", "SYNTAX_ERROR"), fine().many(9, "user#", "SYNTAX_ERROR"), nil, "passed: 9 of 34"},
		"other queries fail as often on peers": {nil, fine().many(6, "user#", memory), fine().many(5, "other#", memory), "passed: 6 of 31"},
	} {
		t.Run(name, func(t *testing.T) {
			var e Examiner
			if tc.before != nil {
				answer(t, &e, model.TopicSample, subject(tc.before))
			}
			want(t, answer(t, &e, model.TopicCanary, subject(tc.own, tc.peer)), tc.want)
		})
	}
}

func TestASlowClusterGetsTimeToWarmUp(t *testing.T) {
	s := subject(steady(20, 0).taking(0, time.Second, ""), steady(20, 0))
	for until, said := range map[time.Duration]string{time.Hour: "passed", -time.Minute: "pending: 40 of 40 queries took", -time.Hour: "failed"} {
		s.Until = time.Now().Add(until)
		want(t, answer(t, new(Examiner), model.TopicCanary, s), said)
	}
	s.Until, s.Settings.Canary.MaxSlowdown = time.Now().Add(-time.Hour), 0
	want(t, answer(t, new(Examiner), model.TopicCanary, s), "passed")
}

func TestANewLeaderGoesByTheStoredTotal(t *testing.T) {
	s := subject(steady(50, 40))
	s.Before.Queries = model.Tally{Queries: 500, Failed: 10}
	want(t, answer(t, new(Examiner), model.TopicCanary, s), "failed")
	s.Own = fine().ran(50, "bob", heavy, memory, 0).ran(25, "eve", "SELECT 2", "", 0)
	want(t, answer(t, new(Examiner), model.TopicCanary, s), "passed")
}

func TestACanaryThatNobodyAskedForNeedsRecentUsers(t *testing.T) {
	for name, tc := range map[string]struct {
		before, peer *fake
		want         string
	}{
		"none for an hour": {shop(), shop(), "moot: it has had no user in the last hour"},
		"some before":      {fine(), shop(), "unable: 0 of 0"},
		"some on its peer": {shop(), fine(), "unable: 0 of 0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := subject(&fake{}, tc.peer)
			found, _ := new(Examiner).Answer(t.Context(), model.TopicSample, subject(tc.before))
			s.Before, s.Settings.Canary.Implied = found.Before, true
			want(t, answer(t, new(Examiner), model.TopicCanary, s), tc.want)
		})
	}
}
