package trino

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"

	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
)

// maxMetricsBytes allows for a server that ignores the filter, and sends every sample.
const maxMetricsBytes = 32 << 20

// counter is a number under /metrics, by each name that it has had.
type counter []string

// counters reads them in one request, since each makes Trino collect every bean.
func (c Coordinator) counters(ctx context.Context, wanted ...counter) ([]int64, error) {
	samples, err := c.samples(ctx, slices.Concat(wanted...))
	if refusedWith(err, http.StatusNotFound) {
		return nil, errors.New("the coordinator has no /metrics (HTTP 404), which the daemon reads its totals from")
	}
	if err != nil {
		return nil, c.needing(readSystemInformation, err)
	}
	values := make([]int64, len(wanted))
	for i, names := range wanted {
		at := slices.IndexFunc(names, func(name string) bool { _, ok := samples[name]; return ok })
		if at < 0 {
			return nil, fmt.Errorf("/metrics has no sample of %s", strings.Join(names, " or "))
		}
		values[i] = samples[names[at]]
	}
	return values, nil
}

func (c Coordinator) samples(ctx context.Context, names []string) (found map[string]int64, err error) {
	err = c.get(ctx, "/metrics", url.Values{"name[]": names}, maxMetricsBytes, func(body io.Reader) (err error) {
		found, err = readSamples(body, names)
		return err
	})
	return found, err
}

// readSamples leaves out a name that has no sample, several, or one that is not a count.
func readSamples(body io.Reader, names []string) (map[string]int64, error) {
	// The parser keeps all that it is given, so it is given only the lines that count.
	var kept strings.Builder
	lines, ended := bufio.NewScanner(body), false
	for lines.Scan() {
		line := lines.Text()
		ended = ended || line == "# EOF"
		if kept.Len() < maxValueBytes && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(line, name) }) {
			kept.WriteString(line + "\n")
		}
	}
	if err := lines.Err(); err != nil && !errors.Is(err, bufio.ErrTooLong) {
		return nil, httpclient.Explain(err)
	}
	parser := expfmt.NewTextParser(prometheus.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(kept.String()))
	if err != nil || len(families) == 0 && !ended {
		return nil, errNotTrino
	}
	found := map[string]int64{}
	for name, family := range families {
		if value := family.GetMetric()[0].GetUntyped().GetValue(); len(family.GetMetric()) == 1 && value >= 0 && value < math.MaxInt64 {
			// OpenMetrics wants this ending on a counter, which Trino leaves off so far.
			found[strings.TrimSuffix(name, "_total")] = int64(value)
		}
	}
	return found, nil
}
