package coordinator

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The last part of a nextUri tells a first poll from one that follows an answer with no result.
const (
	firstToken   = "0"
	waitingToken = "1"
)

type page struct {
	ID      string     `json:"id"`
	NextURI string     `json:"nextUri,omitempty"`
	Columns []column   `json:"columns,omitempty"`
	Data    [][]string `json:"data,omitempty"`
	Error   *failure   `json:"error,omitempty"`
	Stats   struct {
		State string `json:"state"`
	} `json:"stats"`
}

type column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Signature struct {
		RawType string `json:"rawType"`
	} `json:"typeSignature"`
}

type failure struct {
	Message string `json:"message"`
	Name    string `json:"errorName"`
	Type    string `json:"errorType"`
}

func (c *Coordinator) submit(w http.ResponseWriter, r *http.Request) {
	sql, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	q := c.begin(Query{
		User: userOf(r), Source: r.Header.Get("X-Trino-Source"), State: "QUEUED",
		Text: string(sql), Catalog: r.Header.Get("X-Trino-Catalog"), Schema: r.Header.Get("X-Trino-Schema"),
		Prepared: pairs(r, "X-Trino-Prepared-Statement"), Properties: pairs(r, "X-Trino-Session"), TimeZone: r.Header.Get("X-Trino-Time-Zone"), Path: r.Header.Get("X-Trino-Path"),
	})
	q.login, _, _ = r.BasicAuth()
	if strings.HasPrefix(q.Text, "EXPLAIN ") {
		q.Type = "EXPLAIN"
	}
	c.statements = append(c.statements, q.Text)
	reply(w, q.page(r, firstToken))
}

// pairs reads a header such as a=1,b=2.
func pairs(r *http.Request, header string) map[string]string {
	all := map[string]string{}
	for pair := range strings.SplitSeq(r.Header.Get(header), ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			all[name], _ = url.QueryUnescape(value)
		}
	}
	return all
}

var (
	execute  = regexp.MustCompile(`EXECUTE (\w+)`)
	fullName = regexp.MustCompile(`FROM "?(\w+)"?\.\w+\.\w+`)
)

// executes returns the prepared statement that a query names, or "".
func (q Query) executes() string {
	if name := execute.FindStringSubmatch(q.Text); name != nil {
		return q.Prepared[name[1]]
	}
	return ""
}

// analyse returns why Trino would not run a query. It looks for a catalog before it asks about access.
func (s Script) analyse(q *query) *failure {
	named := fullName.FindStringSubmatch(q.Text + " " + q.executes())
	switch {
	case s.NoImpersonation && q.login != "" && q.login != q.User:
		return &failure{"Access Denied: User " + q.login + " cannot impersonate user " + q.User, "PERMISSION_DENIED", "USER_ERROR"}
	case execute.MatchString(q.Text) && q.executes() == "" && !strings.Contains(q.Text, "EXECUTE IMMEDIATE"):
		return &failure{"Prepared statement not found", "NOT_FOUND", "USER_ERROR"}
	case named == nil || named[1] == "system":
	case slices.Contains(s.Hidden, named[1]) && q.Source == "trino-rollout":
		return &failure{"Access Denied: Cannot access catalog " + named[1], "PERMISSION_DENIED", "USER_ERROR"}
	case !slices.Contains(s.Catalogs, named[1]) && !slices.Contains(s.Hidden, named[1]) && len(s.Catalogs)+len(s.Hidden) > 0:
		return &failure{"Catalog '" + named[1] + "' not found", "CATALOG_NOT_FOUND", "USER_ERROR"}
	}
	if s.Refuse != nil {
		if name := s.Refuse(q.Query); name != "" {
			return &failure{"refused: " + q.Text, name, "USER_ERROR"}
		}
	}
	return nil
}

func (s Script) runs(q Query) time.Duration {
	if s.Slowness != nil {
		return s.Slowness(q)
	}
	return s.QueryTime
}

func (c *Coordinator) poll(w http.ResponseWriter, r *http.Request) {
	q := c.find(r.PathValue("id"))
	if q == nil {
		http.NotFound(w, r)
		return
	}
	var result page
	switch s := c.script; {
	case q.State == "FAILED":
		result.Error = q.failure
	case s.Starting:
		result.Error = &failure{"Trino server is still initializing", "SERVER_STARTING_UP", "INTERNAL_ERROR"}
	case s.activeWorkers() == 0:
		q.State = "WAITING_FOR_RESOURCES"
	case s.analyse(q) != nil:
		result.Error = s.analyse(q)
	case q.Text == "SHOW CATALOGS":
		result.Columns = columns("Catalog")
		for _, name := range append([]string{"system"}, s.Catalogs...) {
			result.Data = append(result.Data, []string{name})
		}
	case strings.Contains(q.Text, "system.runtime.transactions"):
		result.Columns, result.Data = columns("transaction_id"), slices.Repeat([][]string{{"t"}}, s.Transactions)
	case strings.Contains(q.Text, "system.runtime.tasks"):
		result.Columns = columns("node_id", "http_uri", "tasks")
		for i, node := range s.nodes() {
			result.Data = append(result.Data, []string{node[0], node[1], fmt.Sprint(s.Workers[i].Tasks)})
		}
	case strings.Contains(q.Text, "system.runtime.nodes"):
		result.Columns, result.Data = columns("node_id", "http_uri", "node_version", "state"), s.nodes()
	case s.ProbeError != "":
		result.Error = &failure{s.ProbeError, "GENERIC_USER_ERROR", "USER_ERROR"}
	case time.Since(q.created) < s.runs(q.Query):
		q.State = "RUNNING"
	default:
		result.Columns, result.Data = columns("_col0"), [][]string{{cmp.Or(s.ProbeRow, "1")}}
	}
	if result.Error != nil {
		c.fail(q, result.Error)
	} else if result.Columns != nil {
		c.end(q, "FINISHED")
	}
	p := q.page(r, waitingToken)
	p.Columns, p.Data, p.Error = result.Columns, result.Data, result.Error
	reply(w, p)
}

func (c *Coordinator) cancel(w http.ResponseWriter, r *http.Request) {
	if q := c.find(r.PathValue("id")); q != nil {
		c.fail(q, &failure{"Query was canceled", "USER_CANCELED", "USER_ERROR"})
	}
	w.WriteHeader(http.StatusNoContent)
}

// page links to the host that was asked, or to the proxy in between, as Trino does with process-forwarded set.
func (q *query) page(r *http.Request, token string) page {
	p := page{ID: q.id}
	p.Stats.State = q.State
	if q.ended.IsZero() {
		scheme := "http"
		if r.TLS != nil {
			scheme = "https"
		}
		p.NextURI = fmt.Sprintf("%s://%s/v1/statement/executing/%s/y/%s",
			cmp.Or(r.Header.Get("X-Forwarded-Proto"), scheme), cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host), q.id, token)
	}
	return p
}

func columns(names ...string) []column {
	all := make([]column, len(names))
	for i, name := range names {
		all[i].Name, all[i].Type, all[i].Signature.RawType = name, "varchar", "varchar"
	}
	return all
}

func (s Script) nodes() [][]string {
	var rows [][]string
	for _, worker := range s.Workers {
		state := "inactive"
		if worker.Active {
			state = "active"
		}
		rows = append(rows, []string{worker.ID, "http://" + net.JoinHostPort(worker.Host, "8080"), cmp.Or(worker.Version, s.version()), state})
	}
	return rows
}
