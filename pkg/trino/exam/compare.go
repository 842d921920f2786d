package exam

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// comparison is how a cluster's queries fare beside others, like with like.
type comparison struct {
	// chance is that of so many with the symptom, or more, if the cluster were no worse.
	chance float64
	// excess is by what share of its queries it is worse.
	excess float64
}

// stratum is queries that should fare alike on both sides.
type stratum struct {
	user        string
	own, others model.Tally
}

func byShape(own, others runs, by measure) map[shape]*stratum {
	shapes := map[shape]*stratum{}
	for side, all := range []runs{own, others} {
		for _, r := range all {
			counts, has := by(r)
			if !counts {
				continue
			}
			if shapes[r.shape] == nil {
				shapes[r.shape] = &stratum{user: r.user}
			}
			if s := shapes[r.shape]; side == 0 {
				count(&s.own, has)
			} else {
				count(&s.others, has)
			}
		}
	}
	return shapes
}

// sameShapes returns a stratum for each shape that both sides have had.
func sameShapes(shapes map[shape]*stratum) (strata []stratum) {
	for _, s := range shapes {
		if s.own.Queries > 0 && s.others.Queries > 0 {
			strata = append(strata, *s)
		}
	}
	return strata
}

// compare goes shape by shape. A shape that only one side has had counts as one query, so that a retry loop raises no
// share, and is compared with the same user's other such shapes, or else with everybody's.
func compare(own, others runs, by measure) comparison {
	shapes, users := byShape(own, others, by), map[string]*stratum{}
	var everybody, unshared model.Tally
	mostly := func(t model.Tally) bool { return 2*t.Failed > t.Queries }
	for _, s := range shapes {
		if users[s.user] == nil {
			users[s.user] = &stratum{user: s.user}
		}
		if s.others.Queries == 0 {
			count(&users[s.user].own, mostly(s.own))
			continue
		}
		if count(&everybody, mostly(s.others)); s.own.Queries == 0 {
			count(&users[s.user].others, mostly(s.others))
			count(&unshared, mostly(s.others))
		}
	}
	if unshared.Queries > 0 {
		everybody = unshared
	}
	strata, newcomers := sameShapes(shapes), stratum{others: everybody}
	for _, s := range users {
		if s.others.Queries > 0 {
			strata = append(strata, *s)
			continue
		}
		newcomers.own.Queries, newcomers.own.Failed = newcomers.own.Queries+s.own.Queries, newcomers.own.Failed+s.own.Failed
	}
	return weigh(append(strata, newcomers))
}

// weigh sums up how much worse the cluster has fared in each stratum.
func weigh(strata []stratum) comparison {
	strata = slices.DeleteFunc(strata, func(s stratum) bool { return s.own.Queries == 0 || s.others.Queries == 0 })
	c, queries := comparison{chance: 1}, 0
	for _, s := range strata {
		queries += s.own.Queries
		c.excess += float64(s.own.Failed) - float64(s.own.Queries)*share(s.others)
	}
	if c.excess /= float64(max(1, queries)); c.excess > 0 {
		c.chance = chanceOf(strata)
	}
	return c
}

// chanceOf is Fisher's exact test, over several strata: had each one's queries been dealt out at random, how likely
// is it that the cluster would have got so many of those with the symptom? The normal curve makes too much of a few.
func chanceOf(strata []stratum) float64 {
	ways := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	// odds has the chance of each count, above the least that is possible.
	odds, seen := []float64{1}, 0
	for _, s := range strata {
		all, bad := s.own.Queries+s.others.Queries, s.own.Failed+s.others.Failed
		least, most := max(0, bad-s.others.Queries), min(bad, s.own.Queries)
		if seen += s.own.Failed - least; least == most {
			continue
		}
		next := make([]float64, len(odds)+most-least)
		for n := least; n <= most; n++ {
			floats.AddScaled(next[n-least:][:len(odds)], math.Exp(ways(s.own.Queries, n)+ways(s.others.Queries, bad-n)-ways(all, bad)), odds)
		}
		odds = next
	}
	return floats.Sum(odds[seen:])
}
