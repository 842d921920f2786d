package coordinator

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type counter struct {
	metric string
	value  int
	gauge  bool
}

func (c *Coordinator) counters() []counter {
	nodes := counter{
		"trino_node_name_CoordinatorNodeManager_ActiveNodeCount",
		c.script.activeWorkers() + 1, true,
	}
	if c.script.version() < "477" {
		nodes.metric = "trino_metadata_name_DiscoveryNodeManager_ActiveNodeCount"
	}
	return []counter{
		{"trino_execution_name_QueryManager_SubmittedQueries", c.submitted, false},
		{"trino_execution_name_QueryManager_CompletedQueries", c.completed, false},
		nodes,
	}
}

// withholds refuses a request for counters, if the script says so.
func (c *Coordinator) withholds(w http.ResponseWriter) bool {
	switch {
	case c.script.NoMetrics:
		http.Error(w, "Not Found", http.StatusNotFound)
	case c.script.Starting:
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
	case c.script.DenySystemInformation:
		http.Error(w, "Management only resource", http.StatusForbidden)
	default:
		return false
	}
	return true
}

// serveMetrics gives no sample, and no error, for a name that it does not know.
func (c *Coordinator) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if c.withholds(w) {
		return
	}
	w.Header().Set("Content-Type", "application/openmetrics-text; version=1.0.0; charset=utf-8")
	names := r.URL.Query()["name[]"]
	for _, n := range c.counters() {
		switch missing := c.script.MissingSample; {
		case len(names) > 0 && !slices.Contains(names, n.metric), missing != "" && strings.HasSuffix(n.metric, missing):
		case n.gauge:
			_, _ = fmt.Fprintf(w, "# TYPE %[1]s gauge\n%[1]s %d.0\n", n.metric, n.value)
		default:
			_, _ = fmt.Fprintf(w, "# TYPE %[1]s counter\n%[1]s %d\n", n.metric, n.value)
		}
	}
	_, _ = fmt.Fprintln(w, "# EOF")
}
