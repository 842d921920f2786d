// Package coordinator is a scripted stand-in for a Trino coordinator. It serves the routes that the daemon calls, in
// Trino's wire format and with Trino's awkward habits, and runs no SQL.
package coordinator

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Script is what the coordinator says. The zero value is a started Trino 434 with no workers that lets everybody in.
type Script struct {
	// Version also picks the node bean's name, which changed in 477. From 480 there is no /v1/jmx/mbean.
	Version  string
	Starting bool
	// NotCoordinator makes it a worker.
	NotCoordinator bool
	// State is ACTIVE unless it is set.
	State string
	// Workers are listed in system.runtime.nodes. While none is active every statement waits, as in Trino.
	Workers []Worker
	// ProbeError, if set, is the message with which every statement fails but those on system.runtime.
	ProbeError string
	// QueryTime is how long those statements run.
	QueryTime time.Duration
	// ProbeRow, if set, is the one value that they return.
	ProbeRow string
	// Refuse, if set, gives the name of the error with which a statement fails, or "". It must not call the Coordinator.
	Refuse func(Query) string
	// Catalogs are shown to the daemon, and Hidden ones exist and are denied to it. Where there is any, a statement
	// that names another fails.
	Catalogs, Hidden []string
	// NoImpersonation fails the statements of a login that names another user.
	NoImpersonation bool
	// Slowness, if set, gives how long a statement runs, in place of QueryTime. It must not call the Coordinator.
	Slowness func(Query) time.Duration
	// Transactions is how many are open between two statements.
	Transactions int

	// Password or Token, if set, is needed for everything but /v1/info.
	Password, Token string
	// NeedsHTTPS refuses plain HTTP, as Trino does once it has a login. ProcessForwarded believes X-Forwarded-Proto.
	NeedsHTTPS, ProcessForwarded bool
	// HideOthers leaves other users' queries out of the list, with no sign of it.
	HideOthers bool
	// DenySystemInformation refuses to show beans.
	DenySystemInformation bool
	// NoMetrics takes /metrics away. MissingSample leaves out of it the samples whose names end so.
	NoMetrics     bool
	MissingSample string

	// Delay comes before every answer.
	Delay time.Duration
	// Status and Nonsense, if either is set, replace every answer's status and body.
	Status   int
	Nonsense string
}

// Worker is one row of system.runtime.nodes. An empty Version is the coordinator's.
type Worker struct {
	ID, Host, Version string
	Active            bool
	// Tasks is how many it is running.
	Tasks int
}

// Options says where and how a coordinator listens.
type Options struct {
	// Address is host:port; empty means a free port on 127.0.0.1.
	Address string
	// TLS, if set, makes it serve HTTPS.
	TLS    *tls.Config
	Script Script
	// Before, if set, runs before each request, to derive the script from a test's pods. It may call any method.
	Before func(*Coordinator, *http.Request)
}

// Coordinator is a running stand-in. Its methods are safe for concurrent use.
type Coordinator struct {
	opts     Options
	listener net.Listener
	server   *http.Server

	mu                   sync.Mutex
	script               Script
	queries              []*query
	submitted, completed int
	statements           []string
	downloads            int
}

// Start listens and serves until Close.
func Start(opts Options) (*Coordinator, error) {
	listener, err := net.Listen("tcp", cmp.Or(opts.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("start the stand-in coordinator: %w", err)
	}
	if opts.TLS != nil {
		listener = tls.NewListener(listener, opts.TLS)
	}
	c := &Coordinator{opts: opts, listener: listener, script: opts.Script}
	c.server = &http.Server{Handler: c.routes(), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

// Close cuts every connection and frees the address.
func (c *Coordinator) Close() {
	_ = c.server.Close()
	_ = c.listener.Close()
}

// Addr is where it listens.
func (c *Coordinator) Addr() *net.TCPAddr { return c.listener.Addr().(*net.TCPAddr) }

// URL is where it listens, with its scheme.
func (c *Coordinator) URL() string {
	if c.opts.TLS != nil {
		return "https://" + c.Addr().String()
	}
	return "http://" + c.Addr().String()
}

// Set changes the script.
func (c *Coordinator) Set(change func(*Script)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.script)
}

// Query is a query that a test begins and ends itself. An empty State is RUNNING.
type Query struct {
	User, Source, State   string
	Text, Catalog, Schema string
	// Prepared is the session's prepared statements, by name, and Properties its own.
	Prepared, Properties map[string]string
	TimeZone, Path       string
	// Type is SELECT unless it is set.
	Type string
	// Spools is a client that takes spooled results, of which it is sent SpooledBytes.
	Spools       bool
	SpooledBytes int64
	// Finishing is how long it waited for its client at its end.
	Finishing time.Duration
}

// Begin adds an unfinished query and returns its id.
func (c *Coordinator) Begin(q Query) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.begin(q).id
}

// End finishes a query.
func (c *Coordinator) End(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q := c.find(id); q != nil {
		c.end(q, "FINISHED")
	}
}

// Fail ends a query with an error, such as CATALOG_NOT_FOUND of type USER_ERROR.
func (c *Coordinator) Fail(id, errorName, errorType string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q := c.find(id); q != nil {
		c.fail(q, &failure{"failed", errorName, errorType})
	}
}

// Downloads counts the requests for the whole list of queries.
func (c *Coordinator) Downloads() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.downloads
}

// Expire forgets an ended query, as Trino does with old ones.
func (c *Coordinator) Expire(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queries = slices.DeleteFunc(c.queries, func(q *query) bool { return q.id == id && !q.ended.IsZero() })
}

// Unfinished counts the queries that have not ended, whoever sent them.
func (c *Coordinator) Unfinished() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.submitted - c.completed
}

// Statements returns the SQL that it has been sent, in order.
func (c *Coordinator) Statements() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.statements)
}

type query struct {
	Query
	id      string
	failure *failure
	// login is who has logged in, if anybody.
	login          string
	created, ended time.Time
}

func (c *Coordinator) begin(spec Query) *query {
	now := time.Now().UTC()
	spec.State = cmp.Or(spec.State, "RUNNING")
	// The suffix keeps ids apart between coordinators, which a gateway relies on.
	id := fmt.Sprintf("%s_%05d_%x%x", now.Format("20060102_150405"), c.submitted, []byte(c.Addr().IP.To4()), c.Addr().Port)
	q := &query{Query: spec, id: id, created: now}
	c.submitted++
	c.queries = append(c.queries, q)
	return q
}

func (c *Coordinator) end(q *query, state string) {
	if q.ended.IsZero() {
		q.State, q.ended = state, time.Now().UTC()
		c.completed++
	}
}

func (c *Coordinator) fail(q *query, why *failure) {
	if q.ended.IsZero() {
		q.failure = why
		c.end(q, "FAILED")
	}
}

func (c *Coordinator) find(id string) *query {
	if i := slices.IndexFunc(c.queries, func(q *query) bool { return q.id == id }); i >= 0 {
		return c.queries[i]
	}
	return nil
}

func (s Script) version() string { return cmp.Or(s.Version, "434") }

func (s Script) activeWorkers() int {
	active := 0
	for _, worker := range s.Workers {
		if worker.Active {
			active++
		}
	}
	return active
}
