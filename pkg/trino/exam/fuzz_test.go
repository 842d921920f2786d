package exam

import (
	"strconv"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// FuzzShape wants a query's values to make no difference to its shape.
func FuzzShape(f *testing.F) {
	f.Add("it's", uint32(7), "trace 1f")
	f.Fuzz(func(t *testing.T, text string, number uint32, comment string) {
		query := func(text string, number uint32, comment string) trino.Query {
			return trino.Query{Text: "SELECT a FROM t WHERE b = '" + strings.ReplaceAll(text, "'", "''") + "' AND c > " + strconv.Itoa(int(number)) + " /* " + comment + " */"}
		}
		if q := query(text, number, comment); !strings.Contains(comment, "*/") && !strings.ContainsRune(q.Text, 0) && shapeOf(q) != shapeOf(query("", 0, "")) {
			t.Fatalf("%q has a shape of its own", q.Text)
		}
	})
}

// FuzzText wants any text to be read to an end.
func FuzzText(f *testing.F) {
	f.Add(`EXECUTE IMMEDIATE 'SELECT "a"."b".c, $1 # x FROM t WHERE s = ''\'' /* c' USING 1`)
	f.Fuzz(func(t *testing.T, text string) {
		if q := (trino.Query{Text: text}); shapeOf(q) != shapeOf(trino.Query{Text: " " + text}) || len(placesOf(q)) == 0 {
			t.Fatalf("%q is misread", text)
		}
	})
}
