package plan_test

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestAnOpenTransactionKeepsAClusterBusy(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.queries["a"] = model.Queries{Transactions: 1}
	s.restarts("")
	s.quiet()
	s.waits(model.CodeBusy, "open transactions: 1")
	s.queries["a"] = model.Queries{NoTransactions: "Access Denied"}
	s.waits(model.CodeBusy, "must last")
	s.warns(model.CodeExposed, "does not wait for open transactions")
	s.quiet()
	s.restarts("a-coordinator-0")
}
