package exam

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	samples "github.com/prometheus/common/model"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func askPrometheus(ctx context.Context, settings *config.PromQL, cluster model.Key) (model.Finding, error) {
	client, err := api.NewClient(api.Config{Address: settings.URL, Client: httpclient.New(httpclient.Options{Credentials: settings.Credentials})})
	if err != nil {
		return model.Finding{}, errors.New("promql.url is not a URL")
	}
	value, warnings, _, err := prometheus.NewAPI(client).Query(ctx, settings.Expression(cluster.Namespace, cluster.Name), time.Time{})
	if refusal, ok := errors.AsType[*prometheus.Error](err); ok {
		return model.Finding{}, fmt.Errorf("promql.failIf is not answered: %.200s", refusal.Msg)
	} else if err != nil {
		return model.Finding{}, fmt.Errorf("promql.url does not answer: %w", httpclient.Explain(err))
	}
	switch vector, ok := value.(samples.Vector); {
	case !ok:
		return model.Finding{}, errors.New("promql.failIf returns no instant vector; make it a comparison that filters series")
	case len(vector) > 0:
		return model.Finding{Bad: fmt.Sprintf("promql.failIf returns %.120s at %s", vector[0].Metric, vector[0].Value)}, nil
	case len(warnings) > 0:
		// Thanos and Mimir say so when a part of the data is missing.
		return model.Finding{}, fmt.Errorf("promql.failIf is answered only in part: %.200s", warnings[0])
	}
	return model.Finding{Note: "failIf returns nothing"}, nil
}
