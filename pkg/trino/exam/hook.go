package exam

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// hookCall is what the user's own check is posted. docs/checks.md describes it.
type hookCall struct {
	Group       string `json:"group"`
	Namespace   string `json:"namespace"`
	Cluster     string `json:"cluster"`
	Coordinator string `json:"coordinator"`
	Release     string `json:"release"`
}

func callHook(ctx context.Context, s Subject) (model.Finding, error) {
	body, err := json.Marshal(hookCall{Group: s.Group, Namespace: s.Cluster.Namespace, Cluster: s.Cluster.Name, Coordinator: s.Own.URL(), Release: s.Release})
	if err != nil {
		return model.Finding{}, err
	}
	switch status, err := httpclient.PostJSON(ctx, s.Settings.Hook.URLFile, body, s.Settings.Hook.Timeout); {
	case err != nil:
		return model.Finding{}, err
	case status >= http.StatusOK && status < http.StatusMultipleChoices:
		return model.Finding{Outcome: model.Passed}, nil
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return finding(model.Failed, "the hook answers HTTP %d", status), nil
	default:
		return model.Finding{}, fmt.Errorf("the answer is HTTP %d", status)
	}
}
