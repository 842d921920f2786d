package trino

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	// maxListBytes is large because each entry holds its query's text. Only one entry is in memory at a time.
	maxListBytes = 512 << 20
	maxListed    = 200_000
	maxIDBytes   = 100
	maxTextBytes = 64 << 10
)

var errTooManyQueries = fmt.Errorf("it lists more than %d queries", maxListed)

// Query is one entry of a coordinator's list of queries.
type Query struct {
	ID, State                     string
	User, Source, Catalog, Schema string
	// Text is empty where it is longer than 64 KiB. Type is SELECT, INSERT, DESCRIBE and so on.
	Text, Type string
	// Prepared is the statement that Text executes, and PreparedAs lists the names that its session has for that.
	Prepared, PreparedAs string
	// These are the rest of its session, each as the protocol's header has it.
	Path, TimeZone, Properties, Roles string
	// ErrorName and ErrorType are set once it has failed, as CATALOG_NOT_FOUND and USER_ERROR.
	ErrorName, ErrorType string
	// Created and Ended are on the coordinator's clock.
	Created, Ended time.Time
	// Elapsed is how long it has taken, or took.
	Elapsed time.Duration
	// Finishing is how long it had done its work and was not FINISHED.
	Finishing time.Duration
	// Spools means that its client takes spooled results.
	Spools bool
}

// PastLimit reports an error of History that asking again will not mend.
func PastLimit(err error) bool {
	return errors.Is(err, errTooManyQueries) || errors.Is(err, errPartTooLarge) || errors.As(err, new(*http.MaxBytesError))
}

// done is false for a state that a later release may add.
func (q Query) done() bool { return q.State == "FINISHED" || q.State == "FAILED" }

func (q Query) waits() bool {
	return q.State == "QUEUED" || q.State == "WAITING_FOR_RESOURCES" || q.State == "DISPATCHING"
}

// History calls each for every query that the coordinator remembers, in no order, without those that the daemon sent
// and those that the config ignores. It downloads the whole list, which may be large.
func (c Coordinator) History(ctx context.Context, each func(Query)) error {
	_, err := c.list(ctx, "", maxTextBytes, func(q Query) error {
		if q.Source != source && !c.ignores(q) {
			each(q)
		}
		return nil
	})
	return err
}

// ignores reports a query that never keeps a cluster busy. Anybody may name our source, so that alone is not enough.
// A validation may bear its owner's name.
func (c Coordinator) ignores(q Query) bool {
	return q.Source == source && (q.User == c.Config.User || q.Type == "EXPLAIN") || c.Config.IgnoreQueries.Has(q.User, q.Source)
}

// list reads the queries in one state, or all of them, and returns the answer's size.
func (c Coordinator) list(ctx context.Context, state string, maxString int, each func(Query) error) (size int64, err error) {
	filter := url.Values{}
	if state != "" {
		filter.Set("state", state)
	}
	err = c.get(ctx, "/v1/query", filter, maxListBytes, func(body io.Reader) error {
		counted := &io.LimitedReader{R: body, N: maxListBytes + 1}
		defer func() { size = maxListBytes + 1 - counted.N }()
		in, listed := newStream(counted, maxString), 0
		return in.each('[', false, func() error {
			if listed++; listed > maxListed {
				return errTooManyQueries
			}
			q, err := readQuery(in)
			if err != nil {
				return err
			}
			return each(q)
		})
	})
	return size, c.needing(viewQueries, err)
}

func readQuery(in stream) (Query, error) {
	var entry struct {
		ID        string `json:"queryId"`
		State     string `json:"state"`
		Text      string `json:"query"`
		Prepared  string `json:"preparedQuery"`
		Type      string `json:"queryType"`
		Session   session
		ErrorCode struct{ Name, Type string }
		Stats     struct {
			CreateTime, EndTime        time.Time
			ElapsedTime, FinishingTime string
		} `json:"queryStats"`
	}
	if err := in.next().Decode(&entry); err != nil {
		return Query{}, err
	}
	if entry.ID == "" || len(entry.ID) > maxIDBytes || entry.State == "" {
		return Query{}, errNotTrino
	}
	q := entry.Session.query(entry.Prepared)
	q.ID, q.State, q.Type, q.ErrorName, q.ErrorType = entry.ID, entry.State, entry.Type, entry.ErrorCode.Name, entry.ErrorCode.Type
	if !wasCut(entry.Text) && !wasCut(entry.Prepared) {
		q.Text, q.Prepared = entry.Text, entry.Prepared
	}
	q.Created, q.Ended = entry.Stats.CreateTime, entry.Stats.EndTime
	q.Elapsed, _ = parseDuration(entry.Stats.ElapsedTime)
	q.Finishing, _ = parseDuration(entry.Stats.FinishingTime)
	return q, nil
}
