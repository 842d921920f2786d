package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"os"
	"strings"
	"sync/atomic"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
)

// slackText keeps a name from becoming a link or a mention.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func body(receiver config.Receiver, notice Notice) ([]byte, error) {
	if !receiver.Slack {
		return json.Marshal(notice)
	}
	return json.Marshal(struct {
		Text   string `json:"text"`
		Markup bool   `json:"mrkdwn"`
	}{Text: slackText.Replace(strings.TrimSpace(notice.Text + "\n" + notice.Next))})
}

// send posts a notice. again means that it has certainly not been taken, and may yet be. No error holds the URL.
func send(ctx context.Context, receiver config.Receiver, notice Notice) (again bool, err error) {
	content, err := os.ReadFile(receiver.URLFile)
	if err != nil {
		return true, err
	}
	data, err := body(receiver, notice)
	if err != nil {
		return false, err
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	url := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(data))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return true, fmt.Errorf("%s does not hold one http or https URL", receiver.URLFile)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := httpclient.New(httpclient.Options{}).Do(request)
	if err != nil {
		return !connected.Load(), httpclient.Explain(err)
	}
	_ = response.Body.Close()
	if code := response.StatusCode; code >= http.StatusBadRequest {
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError, fmt.Errorf("the answer is HTTP %d", code)
	}
	return false, nil
}
