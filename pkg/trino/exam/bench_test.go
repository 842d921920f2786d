package exam

import (
	"fmt"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// BenchmarkCanary times the first look at a cluster and a peer, with texts of 500 bytes that all differ. Target: the 2 s between two looks.
func BenchmarkCanary(b *testing.B) {
	const columns = "o.orderkey, sum(l.extendedprice * (1 - l.discount)) AS revenue, o.orderdate, o.shippriority, "
	for _, n := range []int{100, 5000, 50000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var lists [2]fake
			for i := range 2 * n {
				text := fmt.Sprintf("SELECT %s%[1]s%[1]s%[1]s c%d FROM hive.sales.orders o JOIN hive.sales.lineitem l ON l.orderkey = o.orderkey WHERE o.custkey IN (%d, 7, 9)", columns, i%300, i)
				lists[i%2].ran(1, fmt.Sprint("user", i%50), text, "", time.Duration(i)*time.Millisecond)
			}
			for b.Loop() {
				if found, err := new(Examiner).Answer(b.Context(), model.TopicCanary, subject(&lists[0], &lists[1])); found.Outcome != model.Passed {
					b.Fatal(found.Note, err)
				}
			}
		})
	}
}
