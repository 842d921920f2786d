package release

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestEachNewImageIsShownWithTheOneThatItReplaces(t *testing.T) {
	for _, tc := range []struct{ old, next, want string }{
		{"trino:1 jmx:1", "trino:2 jmx:1", "trino:1 -> trino:2"},
		{"istio:1 mirror.example/trinodb/trino:1", "trinodb/trino:2", "trino:1 -> trino:2"},
		{"mirror.example/trino:1", "trinodb/trino:1", "mirror.example/trino:1 -> trinodb/trino:1"},
		{"trino:1", "own-build@sha256:ab", "trino:1 -> own-build@sha256:ab"},
		{"trino:1", "trino:1 jmx:1", "none -> jmx:1"},
		{"trino:1 jmx:1", "jmx:2 trino:2", "jmx:1 -> jmx:2, trino:1 -> trino:2"},
	} {
		r := Between(model.Template{Images: strings.Fields(tc.old)}, model.Template{Images: strings.Fields(tc.next)})
		if got := strings.Join(Describe(r), ", "); got != tc.want {
			t.Errorf("from %q to %q gives %q, want %q", tc.old, tc.next, got, tc.want)
		}
	}
}
