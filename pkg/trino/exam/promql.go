package exam

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	samples "github.com/prometheus/common/model"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func prometheusAt(settings *config.PromQL) (prometheus.API, error) {
	client, err := api.NewClient(api.Config{Address: settings.URL, Client: httpclient.New(httpclient.Options{Credentials: settings.Credentials})})
	if err != nil {
		return nil, errors.New("promql.url is not a URL")
	}
	return prometheus.NewAPI(client), nil
}

func explainPrometheus(err error) error {
	if refusal, ok := errors.AsType[*prometheus.Error](err); ok {
		return fmt.Errorf("promql.failIf is not answered: %.200s", refusal.Msg)
	}
	return fmt.Errorf("promql.url does not answer: %w", httpclient.Explain(err))
}

func (s Subject) failIf() string {
	return s.Settings.Canary.PromQL.Expression(s.Cluster.Namespace, s.Cluster.Name)
}

// evaluate returns what the expression finds now.
func evaluate(ctx context.Context, s Subject) (samples.Vector, error) {
	server, err := prometheusAt(s.Settings.Canary.PromQL)
	if err != nil {
		return nil, err
	}
	value, warnings, _, err := server.Query(ctx, s.failIf(), time.Time{})
	if err != nil {
		return nil, explainPrometheus(err)
	}
	// Thanos and Mimir warn when a part of the data is missing. Thanos puts mere hints among those warnings.
	warnings = slices.DeleteFunc(warnings, func(warning string) bool { return strings.Contains(warning, "PromQL info:") })
	switch vector, ok := value.(samples.Vector); {
	case !ok:
		return nil, errors.New("promql.failIf returns no instant vector; make it a comparison that filters series")
	case len(vector) == 0 && len(warnings) > 0:
		return nil, fmt.Errorf("promql.failIf is answered only in part: %.200s", warnings[0])
	default:
		return vector, nil
	}
}

func askPrometheus(ctx context.Context, s Subject) (model.Finding, error) {
	switch vector, err := evaluate(ctx, s); {
	case err != nil:
		return model.Finding{}, err
	case len(vector) > 0:
		return finding(model.Failed, "promql.failIf returns %.120s at %s", vector[0].Metric, vector[0].Value), nil
	}
	return metricsExist(ctx, s), nil
}

// findMetrics says beforehand whether the expression could ever refuse a release.
func findMetrics(ctx context.Context, s Subject) (model.Finding, error) {
	if _, err := evaluate(ctx, s); err != nil {
		return model.Finding{}, err
	}
	return metricsExist(ctx, s), nil
}

// metricsExist is for an expression that returns nothing, as it always would with a misspelt name.
func metricsExist(ctx context.Context, s Subject) model.Finding {
	const quiet = "failIf returns nothing"
	names, err := metricNames(s.failIf())
	if err != nil {
		return finding(model.Passed, quiet+"; its metrics could not be told from it")
	}
	var known samples.LabelValues
	if server, _ := prometheusAt(s.Settings.Canary.PromQL); len(names) > 0 {
		now := time.Now()
		if known, _, _, err = server.LabelValues(ctx, samples.MetricNameLabel, selectors(names), now.Add(-recently), now); err != nil {
			return finding(model.Passed, quiet+"; the server does not say which metrics it has")
		}
	}
	for _, name := range names {
		//guard:metric-must-exist
		if !slices.Contains(known, samples.LabelValue(name)) {
			return finding(model.Unable, "promql.failIf names the metric %.120s, which the server does not have", name)
		}
	}
	return finding(model.Passed, quiet)
}

func selectors(names []string) (all []string) {
	for _, name := range names {
		all = append(all, fmt.Sprintf("{%s=%q}", samples.MetricNameLabel, name))
	}
	return all
}

// metricNames leaves out the selectors that match names by a pattern.
func metricNames(expression string) (names []string, _ error) {
	parsed, err := metricsql.Parse(expression)
	if err != nil {
		return nil, err
	}
	metricsql.VisitAll(parsed, func(part metricsql.Expr) {
		selector, ok := part.(*metricsql.MetricExpr)
		if !ok {
			return
		}
		for _, filter := range slices.Concat(selector.LabelFilterss...) {
			if filter.Label == samples.MetricNameLabel && !filter.IsRegexp && !filter.IsNegative && !slices.Contains(names, filter.Value) {
				names = append(names, filter.Value)
			}
		}
	})
	return names, nil
}
