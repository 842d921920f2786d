package exam

import (
	"cmp"
	"hash/maphash"
	"regexp"
	"strings"

	"github.com/DataDog/go-sqllexer"

	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// tokens yields a text's words and signs. Oracle's dialect quotes as Trino's does.
func tokens(text string) func(yield func(*sqllexer.Token) bool) {
	return func(yield func(*sqllexer.Token) bool) {
		lexer := sqllexer.New(text, sqllexer.WithDBMS(sqllexer.DBMSOracle))
		for token := lexer.Scan(); token.Type != sqllexer.EOF && token.Type != sqllexer.ERROR; token = lexer.Scan() {
			blank := token.Type == sqllexer.SPACE || token.Type == sqllexer.COMMENT || token.Type == sqllexer.MULTILINE_COMMENT
			if !blank && !yield(token) {
				return
			}
		}
	}
}

// statementOf returns the SQL that a query runs. A client sends one that has parameters inside an EXECUTE.
func statementOf(q trino.Query) string {
	if q.Prepared != "" {
		return q.Prepared
	}
	lead := []string{"EXECUTE", "IMMEDIATE"}
	for token := range tokens(q.Text) {
		switch {
		case len(lead) == 0 && token.Type == sqllexer.STRING:
			return strings.ReplaceAll(token.Value[1:len(token.Value)-1], "''", "'")
		case len(lead) == 0 || !strings.EqualFold(token.Value, lead[0]):
			return q.Text
		}
		lead = lead[1:]
	}
	return q.Text
}

// shape stands for the queries of one user that differ only in their values and comments, as a retry or a dashboard's do.
type shape uint64

var seed = maphash.MakeSeed()

func shapeOf(q trino.Query) shape {
	var hash maphash.Hash
	hash.SetSeed(seed)
	maphash.WriteComparable(&hash, [3]string{q.User, q.Catalog, q.Schema})
	for token := range tokens(statementOf(q)) {
		// Without the commas, lists of values are alike whatever their length.
		if token.Type != sqllexer.STRING && token.Type != sqllexer.NUMBER && token.Value != "," && token.Value != "?" {
			_, _ = hash.WriteString(token.Value)
		}
	}
	return shape(hash.Sum64())
}

// tableFunction goes by the bare text, and so also takes a literal or a comment for one. U&” could spell any word.
var tableFunction = regexp.MustCompile(`(?i)\btable\s*(\(|--|/\*)|\bu&'`)

// fullName finds the CATALOG.SCHEMA. of a table that a text names in full.
var fullName = regexp.MustCompile(`("[^"]+"|\w+)\.("[^"]+"|\w+)\.["\w]`)

// place is a catalog and a schema.
type place struct{ catalog, schema string }

// placesOf lists where a query may read: what it names in full, or else its session's.
func placesOf(q trino.Query) (places []place) {
	bare := func(name string) string { return strings.ToLower(strings.Trim(name, `"`)) }
	for _, name := range fullName.FindAllStringSubmatch(statementOf(q), maxPlaces) {
		places = append(places, place{bare(name[1]), bare(name[2])})
	}
	return append(places, place{cmp.Or(q.Catalog, systemCatalog), q.Schema})
}

const (
	maxPlaces     = 8
	systemCatalog = "system"
)
