package trino

import (
	"bufio"
	"context"
	"encoding/json"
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

// counter is a number that a coordinator keeps in a JMX bean.
type counter struct {
	// beans has each name that the bean has had, the likeliest first.
	beans     []string
	attribute string
	// suffix follows the attribute under /v1/jmx/mbean.
	suffix string
}

var inMetricName = strings.NewReplacer(".", "_", ":", "_", "=", "_")

func (n counter) metrics() (names []string) {
	for _, bean := range n.beans {
		names = append(names, inMetricName.Replace(bean)+"_"+n.attribute)
	}
	return names
}

// counters reads from /metrics in one request, since each makes Trino collect every bean. What is missing there is
// looked for under /v1/jmx/mbean, which Trino 480 removed.
func (c Coordinator) counters(ctx context.Context, wanted ...counter) ([]int64, error) {
	var names []string
	for _, n := range wanted {
		names = append(names, n.metrics()...)
	}
	samples, refused := c.samples(ctx, names)
	if _, answered := errors.AsType[refusal](refused); refused != nil && !answered {
		return nil, refused
	}
	values := make([]int64, len(wanted))
	for i, n := range wanted {
		if at := slices.IndexFunc(n.metrics(), func(name string) bool { _, ok := samples[name]; return ok }); at >= 0 {
			values[i] = samples[n.metrics()[at]]
			continue
		}
		var err error
		switch values[i], err = c.attribute(ctx, n); {
		case err == nil:
		case !noSuchBean(err):
			return nil, c.needing(readSystemInformation, err)
		case refused != nil:
			return nil, c.needing(readSystemInformation, refused)
		default:
			return nil, fmt.Errorf("/metrics has no sample of %s", n.metrics()[0])
		}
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
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		line := lines.Text()
		if kept.Len() < maxValueBytes && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(line, name) }) {
			kept.WriteString(line + "\n")
		}
	}
	if err := lines.Err(); err != nil && !errors.Is(err, bufio.ErrTooLong) {
		return nil, httpclient.Explain(err)
	}
	parser := expfmt.NewTextParser(prometheus.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(kept.String()))
	if err != nil {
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

func (c Coordinator) attribute(ctx context.Context, n counter) (_ int64, err error) {
	var value *int64
	for _, bean := range n.beans {
		err = c.get(ctx, "/v1/jmx/mbean/"+bean+"/"+n.attribute+n.suffix, nil, maxValueBytes, func(body io.Reader) error {
			return json.NewDecoder(body).Decode(&value)
		})
		if !noSuchBean(err) {
			break
		}
	}
	switch {
	case err != nil:
		return 0, err
	case value == nil || *value < 0:
		return 0, errNotTrino
	}
	return *value, nil
}

func noSuchBean(err error) bool {
	return refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusInternalServerError)
}
