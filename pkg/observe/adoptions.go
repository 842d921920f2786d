package observe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// CheckAdoptions reads the annotations under adopt: as it would those of a set.
// The daemon accepts a file with a wrong one, and warns about each set that gets it.
func CheckAdoptions(cfg *config.Config) error {
	var known []string
	for _, s := range settings {
		known = append(known, s.key)
	}
	var problems []error
	for i, adoption := range cfg.Adopt {
		for _, key := range slices.Sorted(maps.Keys(adoption.Annotations)) {
			err := fmt.Errorf("the daemon reads no such annotation; it reads %s", strings.Join(known, ", "))
			if at := slices.Index(known, key); at >= 0 {
				err = settings[at].parse(&model.Set{SetObject: &model.SetObject{}, Cluster: &model.Cluster{}}, strings.TrimSpace(adoption.Annotations[key]))
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("adopt[%d].annotations.%s: %w", i, key, err))
			}
		}
	}
	return errors.Join(problems...)
}
