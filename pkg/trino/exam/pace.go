package exam

import (
	"slices"
	"time"
)

const (
	// The fewest queries from which a shape's usual time is taken, and a user's, whose queries differ more.
	minShapeTimes, minUserTimes = 8, 30
	// instant is the least that counts as a usual time. Nobody waits for such a query, and its time is mostly noise.
	instant = 100 * time.Millisecond
)

// pace is how long queries usually take: nine in ten of those that succeed are no slower.
type pace struct {
	shapes map[shape][]time.Duration
	users  map[string][]time.Duration
	all    []time.Duration
}

func paceOf(usual runs) pace {
	p := pace{shapes: map[shape][]time.Duration{}, users: map[string][]time.Duration{}}
	usual = usual.where(func(r run) bool { return r.ending == succeeded })
	slices.SortFunc(usual, func(a, b run) int { return int(a.took - b.took) })
	for _, r := range usual {
		p.shapes[r.shape], p.users[r.user], p.all = append(p.shapes[r.shape], r.took), append(p.users[r.user], r.took), append(p.all, r.took)
	}
	return p
}

// usual goes by the shape, or where that has seldom run by its user, or else by everybody.
func (p pace) usual(r run) time.Duration {
	times := p.shapes[r.shape]
	if len(times) < minShapeTimes {
		if times = p.users[r.user]; len(times) < minUserTimes {
			times = p.all
		}
	}
	return max(instant, times[len(times)*9/10])
}

// slower measures the queries that take more than factor times as long as usual, and at least floor. One that is
// still running, or was cancelled, counts only once it has.
func (p pace) slower(factor float64, floor time.Duration) measure {
	return func(r run) (counts, has bool) {
		has = len(p.all) > 0 && r.took > max(floor, time.Duration(factor*float64(p.usual(r))))
		return has || r.ending == succeeded, has
	}
}
