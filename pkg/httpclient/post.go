package httpclient

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// PostJSON posts to the URL in a file, and returns the answer's status. The URL is a secret, so no error holds it, and
// the answer's body, which may repeat it, is not read. A timeout of zero is the usual one.
func PostJSON(ctx context.Context, urlFile string, body []byte, timeout time.Duration) (status int, _ error) {
	content, err := os.ReadFile(urlFile)
	if err != nil {
		return 0, err
	}
	url := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return 0, fmt.Errorf("%s does not hold one http or https URL", urlFile)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := New(Options{Timeout: timeout}).Do(request)
	if err != nil {
		return 0, Explain(err)
	}
	_ = response.Body.Close()
	return response.StatusCode, nil
}
