package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptrace"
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
	data, err := body(receiver, notice)
	if err != nil {
		return false, err
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	switch code, err := httpclient.PostJSON(ctx, receiver.URLFile, data, 0); {
	case err != nil:
		return !connected.Load(), err
	case code >= http.StatusBadRequest:
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError, fmt.Errorf("the answer is HTTP %d", code)
	}
	return false, nil
}
