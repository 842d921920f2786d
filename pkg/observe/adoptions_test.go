package observe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
)

func TestCheckAdoptions(t *testing.T) {
	for annotations, want := range map[string]string{
		"rollout-max-unavailable: 25%, trino-rollout/backend: b, trino-rollout/after: a": "<nil>",
		"rollout-max-unavailable: many": `adopt[0].annotations.rollout-max-unavailable: "many"`,
		"trino-rollout/paused: maybe":   `adopt[0].annotations.trino-rollout/paused: "maybe" is neither true nor false`,
		"trino-rollout/pause: true":     "adopt[0].annotations.trino-rollout/pause: the daemon reads no such annotation",
	} {
		cfg, err := config.Parse([]byte("adopt: [{selector: a=b, group: g, annotations: {" + annotations + "}}]"))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(observe.CheckAdoptions(cfg)); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %q, want %q", annotations, got, want)
		}
	}
}
