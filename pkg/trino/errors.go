package trino

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/internal/httpclient"
)

// refusal is an answer with a status other than 200. Its body is a page or a stack trace, and is left out.
type refusal struct {
	status            int
	user, hint, login string
}

func (r refusal) Error() string {
	switch r.status {
	case http.StatusUnauthorized:
		return fmt.Sprintf("the login of user %s was refused: %s", r.user, r.login)
	case http.StatusForbidden:
		return fmt.Sprintf("user %s is denied access%s", r.user, r.hint)
	case http.StatusServiceUnavailable:
		return "the coordinator is starting or overloaded (HTTP 503)"
	}
	return fmt.Sprintf("the coordinator answered HTTP %d", r.status)
}

// The rights that the daemon's user needs, as the manual names them.
const (
	readSystemInformation = "read system information"
	viewQueries           = "view the queries of all users"
)

// needing names the right that a refused request takes.
func (c Coordinator) needing(right string, err error) error {
	switch {
	case refusedWith(err, http.StatusForbidden):
		return fmt.Errorf("user %s lacks the right to %s%s", c.Config.User, right, c.plainHTTPHint())
	case refusedWith(err, http.StatusUnauthorized):
		return fmt.Errorf("%w; it needs a login with the right to %s", err, right)
	}
	return err
}

func refusedWith(err error, status int) bool {
	refused, ok := errors.AsType[refusal](err)
	return ok && refused.status == status
}

// explainDecoding tells an answer that makes no sense from one that did not arrive.
func explainDecoding(err error) error {
	_, syntax := errors.AsType[*json.SyntaxError](err)
	_, shape := errors.AsType[*json.UnmarshalTypeError](err)
	if syntax || shape || errors.Is(err, errNotTrino) || errors.Is(err, io.EOF) {
		return errNotTrino
	}
	if slices.ContainsFunc([]error{errPartTooLarge, errTooManyQueries, errTooManyCells}, func(limit error) bool { return errors.Is(err, limit) }) {
		return err
	}
	return httpclient.Explain(err)
}

// queryFailure is the error of a failed query, as Trino reports it.
type queryFailure struct {
	Message string `json:"message"`
	Name    string `json:"errorName"`
	Type    string `json:"errorType"`
}

var fromFirstNumber = regexp.MustCompile(`\S*\d.*`)

func (f *queryFailure) Error() string {
	message, _, _ := strings.Cut(f.Message, "\n")
	if f.Type != "USER_ERROR" {
		// From there on, the server's own faults tell of ids, addresses and durations, which differ each time.
		message = fromFirstNumber.ReplaceAllString(message, "...")
	}
	return fmt.Sprintf("%.200s (%.60s)", message, f.Name)
}
