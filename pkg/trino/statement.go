package trino

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	probeTimeout  = 2 * time.Minute
	lookupTimeout = 30 * time.Second
	cancelTimeout = 5 * time.Second
	// requestsPerStatement is about the most that a quick statement takes.
	requestsPerStatement = 10
	// maxResultBytes bounds all the pages of one statement together.
	maxResultBytes = 16 << 20
	// maxCells bounds a result that is kept.
	maxCells = 100_000
)

// ErrUnfinished is for a statement that the coordinator has taken, and not ended.
var ErrUnfinished = errors.New("the query did not finish in time")

var errTooManyCells = fmt.Errorf("the result has more than %d values", maxCells)

// Probe runs the configured probe to its end, and discards its rows.
func (c Coordinator) Probe(ctx context.Context) error {
	return c.run(ctx, &statement{Query: Query{Text: c.Config.Probe}, timeout: probeTimeout})
}

// Validate has the coordinator analyse a query without running it, in its session, and as its User unless that is empty.
// It returns the name of Trino's error, or "" for a valid query; err means that there is no verdict. Neither holds
// anything of the text.
func (c Coordinator) Validate(ctx context.Context, q Query) (errorName string, err error) {
	q.Text = "EXPLAIN (TYPE VALIDATE) " + q.Text
	err = c.run(ctx, &statement{Query: q, timeout: lookupTimeout})
	if failure, ok := errors.AsType[*queryFailure](err); ok {
		return fmt.Sprintf("%.60s", cmp.Or(failure.Name, "UNKNOWN")), nil
	}
	return "", err
}

// lookUp selects varchar columns from a system table.
func (c Coordinator) lookUp(ctx context.Context, columns []string, from string) ([][]string, error) {
	return c.rows(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+from, columns)
}

// Catalogs lists those that the daemon's user may see.
func (c Coordinator) Catalogs(ctx context.Context) (names []string, _ error) {
	rows, err := c.rows(ctx, "SHOW CATALOGS", []string{"Catalog"})
	return slices.Concat(rows...), err
}

func (c Coordinator) rows(ctx context.Context, sql string, columns []string) ([][]string, error) {
	s := &statement{Query: Query{Text: sql}, timeout: lookupTimeout, keep: true}
	switch err := c.run(ctx, s); {
	case err != nil:
		return nil, err
	case !slices.Equal(s.columns, columns):
		return nil, errNotTrino
	}
	return s.rows, nil
}

// statement is one run through Trino's client protocol. It offers no encoding, so the rows come in the pages and not
// from object storage, and it never retries, since the caller does.
type statement struct {
	Query
	timeout time.Duration
	// keep collects the rows, which are otherwise discarded as they arrive.
	keep bool

	columns []string
	rows    [][]string
	read    int64
	// next is the link to poll, and to cancel.
	next     string
	finished bool
}

// run cancels a statement that it cannot follow to its end.
func (c Coordinator) run(ctx context.Context, s *statement) (err error) {
	began := time.Now()
	c.Memory.countOwn(1)
	defer func() {
		if s.next != "" {
			c.cancel(ctx, s)
		}
		// Trino counts a statement only once it is polled.
		if _, failed := errors.AsType[*queryFailure](err); err != nil && !failed {
			c.Memory.countOwn(-1)
		}
	}()
	if err := c.fetch(ctx, s, http.MethodPost, "/v1/statement", s.Text); err != nil {
		return err
	}
	// The time is for the query. A coordinator that is slow to answer anything gets that on top.
	polling, done := context.WithTimeout(ctx, s.timeout+requestsPerStatement*time.Since(began))
	defer done()
	for s.next != "" && err == nil {
		err = c.fetch(polling, s, http.MethodGet, s.next, "")
	}
	switch {
	case err != nil && errors.Is(polling.Err(), context.DeadlineExceeded):
		return ErrUnfinished
	case err == nil && !s.finished:
		return errNotTrino
	}
	return err
}

// follow sends a request to the coordinator, whatever host and scheme its link names.
func (c Coordinator) follow(ctx context.Context, s *statement, method, link, body string) (*http.Response, error) {
	address, err := url.Parse(link)
	if err != nil {
		return nil, errNotTrino
	}
	req, err := c.request(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	s.setSession(req.Header)
	req.Header.Set("Content-Type", "text/plain; charset=utf-8")
	return c.send(req, maxResultBytes+1)
}

func (c Coordinator) fetch(ctx context.Context, s *statement, method, link, body string) error {
	resp, err := c.follow(ctx, s, method, link, body)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	allowed := &io.LimitedReader{R: resp.Body, N: maxResultBytes + 1 - s.read}
	p, err := s.readPage(newStream(allowed, maxNameBytes))
	s.read = maxResultBytes + 1 - allowed.N
	switch {
	case allowed.N == 0:
		s.next = cmp.Or(p.next, s.next)
		return fmt.Errorf("the result is larger than %d MiB", maxResultBytes>>20)
	case err != nil:
		s.next = cmp.Or(p.next, s.next)
		return explainDecoding(err)
	}
	s.next, s.finished = p.next, p.stats.State == "FINISHED"
	if p.failure != nil {
		return p.failure
	}
	return nil
}

// page is one answer of the client protocol, without its rows.
type page struct {
	id, next string
	failure  *queryFailure
	stats    struct {
		State string `json:"state"`
	}
	columns []struct {
		Name string `json:"name"`
	}
}

func (s *statement) readPage(in stream) (p page, err error) {
	fields := map[string]any{"id": &p.id, "nextUri": &p.next, "error": &p.failure, "stats": &p.stats, "columns": &p.columns}
	width := -1
	err = in.each('{', false, func() error {
		token, err := in.next().Token()
		switch name, _ := token.(string); {
		case err != nil:
			return err
		case fields[name] != nil:
			return in.next().Decode(fields[name])
		case name != "data":
			return in.skip()
		}
		return in.each('[', true, func() error {
			cells, err := s.readRow(in)
			if err == nil && width >= 0 && cells != width {
				return errNotTrino
			}
			width = cells
			return err
		})
	})
	if err == nil && (p.id == "" || width >= 0 && width != len(p.columns)) {
		err = errNotTrino
	}
	if s.keep && s.columns == nil {
		for _, column := range p.columns {
			s.columns = append(s.columns, column.Name)
		}
	}
	return p, err
}

func (s *statement) readRow(in stream) (cells int, err error) {
	if !s.keep {
		err = in.each('[', false, func() error { cells++; return in.skip() })
		return cells, err
	}
	var row []string
	if err := in.next().Decode(&row); err != nil {
		return 0, err
	}
	if s.rows = append(s.rows, row); len(s.rows)*max(1, len(row)) > maxCells {
		return 0, errTooManyCells
	}
	return len(row), nil
}

// cancel is best effort: Trino also drops a query that nobody polls, after query.client.timeout.
func (c Coordinator) cancel(ctx context.Context, s *statement) {
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer done()
	if resp, err := c.follow(ctx, s, http.MethodDelete, s.next, ""); err == nil {
		_ = resp.Body.Close()
	}
}
