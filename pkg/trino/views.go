package trino

import (
	"context"
	"io"
	"net/url"
)

// Views returns the definitions of the views that a query has read, also through other views. One that is longer
// than 64 KiB is left out, and whole is false. Older releases of Trino give none.
func (c Coordinator) Views(ctx context.Context, id string) (texts []string, whole bool, err error) {
	whole = true
	err = c.get(ctx, "/v1/query/"+url.PathEscape(id), nil, maxDetailBytes, func(body io.Reader) error {
		in := newStream(body, maxTextBytes)
		return in.member("referencedTables", func() error {
			return in.each('[', true, func() error {
				var table struct{ ViewText string }
				err := in.next().Decode(&table)
				if wasCut(table.ViewText) {
					whole = false
				} else if table.ViewText != "" {
					texts = append(texts, table.ViewText)
				}
				return err
			})
		})
	})
	return texts, whole, err
}
