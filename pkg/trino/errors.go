package trino

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
)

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
