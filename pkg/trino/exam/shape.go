package exam

import (
	"hash/maphash"
	"regexp"

	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// shape stands for the queries of one user that differ only in their values and comments, as a retry or a dashboard's do.
type shape uint64

var (
	seed   = maphash.MakeSeed()
	values = regexp.MustCompile(`'[^']*'|--.*|(?s:/\*.*?\*/)|\b\d[\w.]*|\s+`)
)

// shapeBytes is how much of a text its shape depends on.
const shapeBytes = 4 << 10

func shapeOf(q trino.Query) shape {
	text := values.ReplaceAllString(q.Text[:min(len(q.Text), shapeBytes)], "")
	return shape(maphash.Comparable(seed, [4]string{q.User, q.Catalog, q.Schema, text}))
}

func succeeded(q trino.Query) bool { return q.State == "FINISHED" }

// failed leaves out the queries that somebody stopped or walked away from.
func failed(q trino.Query) bool {
	switch q.ErrorName {
	case "USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "ABANDONED_QUERY":
		return false
	}
	return q.State == "FAILED"
}
