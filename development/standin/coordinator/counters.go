package coordinator

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type counter struct {
	attribute, metric string
	value             int
	gauge             bool
}

func (c *Coordinator) counters() []counter {
	nodes := counter{
		"trino.node:name=CoordinatorNodeManager/ActiveNodeCount", "trino_node_name_CoordinatorNodeManager_ActiveNodeCount",
		c.script.activeWorkers() + 1, true,
	}
	if c.script.version() < "477" {
		nodes.attribute, nodes.metric = "trino.metadata:name=DiscoveryNodeManager/ActiveNodeCount", "trino_metadata_name_DiscoveryNodeManager_ActiveNodeCount"
	}
	return []counter{
		{"trino.execution:name=QueryManager/SubmittedQueries.TotalCount", "trino_execution_name_QueryManager_SubmittedQueries", c.submitted, false},
		{"trino.execution:name=QueryManager/CompletedQueries.TotalCount", "trino_execution_name_QueryManager_CompletedQueries", c.completed, false},
		nodes,
	}
}

// withholds refuses a request for counters, if the script says so.
func (c *Coordinator) withholds(w http.ResponseWriter, noRoute bool) bool {
	switch {
	case noRoute:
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
	if c.withholds(w, c.script.NoMetrics) {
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

// serveAttribute is asked only by the oldest daemon of the upgrade tests.
func (c *Coordinator) serveAttribute(w http.ResponseWriter, r *http.Request) {
	if c.withholds(w, c.script.version() >= "480") {
		return
	}
	for _, n := range c.counters() {
		if n.attribute == r.PathValue("bean")+"/"+r.PathValue("attribute") {
			reply(w, n.value)
			return
		}
	}
	http.Error(w, "javax.management.InstanceNotFoundException", http.StatusInternalServerError)
}
