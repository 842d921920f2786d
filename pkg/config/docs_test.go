package config

import (
	"os"
	"strings"
	"testing"
)

func TestEveryKeyIsDocumented(t *testing.T) {
	data, err := os.ReadFile("../../docs/configuration.md")
	must(t, err)
	page := string(data)
	for prefix, mappings := range map[string][]fields{
		"":               {configFields(&Config{}, nil), groupFields(&Group{}), trinoFields(&Trino{}), windowFields(&Window{}), freezeFields(&freezeText{}), adoptionFields(&Adoption{})},
		"evictions.":     {evictionFields(&Evictions{})},
		"rehearse.":      {rehearseFields(&Rehearse{})},
		"hook.":          {hookFields(&Hook{})},
		"canary.":        {canaryFields(&Canary{})},
		"canary.promql.": {promQLFields(&PromQL{})},
		"gateway.":       {gatewayFields(&Gateway{})},
		"stages[].":      {stageFields(&Stage{})},
		"sites.NAME.":    {siteFields(&Site{})},
		"notify[].":      {receiverFields(&Receiver{})},
		"volumes.":       {volumeFields(&Volumes{})},
	} {
		for _, mapping := range mappings {
			for key := range mapping {
				if quoted := "`" + prefix + key; !strings.Contains(page, quoted+"`") && !strings.Contains(page, quoted+".") {
					t.Errorf("docs/configuration.md lacks %s%s", prefix, key)
				}
			}
		}
	}
	_, example, _ := strings.Cut(page, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if mustParse(t, example).Group("production").Trino.Gateway == nil {
		t.Error("the example's production group has no gateway")
	}
}
