package exam

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// maxSearched bounds the names that are taken from users' queries. Some are no catalogs, but fields of a row.
const maxSearched = 50

// findCatalogs lists a coordinator's catalogs. Trino shows a user only those that it may read, so the others are looked for by name.
func findCatalogs(ctx context.Context, s Subject) (model.Finding, error) {
	listed, err := s.Own.Catalogs(ctx)
	if err != nil {
		return model.Finding{}, err
	}
	listed = append(listed, systemCatalog)
	sought := slices.DeleteFunc(slices.Clone(s.Catalogs), func(name string) bool { return slices.Contains(listed, name) })
	if s.Search {
		// The listed ones are worth keeping without the history.
		queries, _, _ := readCandidates(ctx, s.Own)
		limit := len(sought) + maxSearched
		for _, q := range queries {
			for _, p := range placesOf(q) {
				if len(sought) < limit && !slices.Contains(listed, p.catalog) && !slices.Contains(sought, p.catalog) {
					sought = append(sought, p.catalog)
				}
			}
		}
	}
	errs := make([]error, len(sought))
	each(sought, func(i int) bool {
		var says string
		says, errs[i] = validate(ctx, s.Own, &config.Rehearse{}, trino.Query{Text: `SELECT 1 FROM "` + strings.ReplaceAll(sought[i], `"`, `""`) + `".information_schema.schemata`})
		if says != "" && says != denied {
			sought[i] = systemCatalog
		}
		return errs[i] == nil
	})
	own := func(names []string) []string {
		slices.Sort(names)
		return slices.DeleteFunc(names, func(name string) bool { return name == systemCatalog })
	}
	return model.Finding{Outcome: model.Passed, Catalogs: own(listed), Hidden: own(sought)}, cmp.Or(errs...)
}
