package trino

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/internal/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Identity asks the pod, which may be a worker, who it is. Given a URL, it asks the server there instead.
// That needs no login, and none is sent: it is not known yet who listens.
func (c Coordinator) Identity(ctx context.Context, address string) (model.Identity, error) {
	anonymous := *c.Config
	anonymous.Credentials = config.Credentials{User: c.Config.User, CAFile: c.Config.CAFile}
	c.Config = &anonymous
	var info serverInfo
	var err error
	began := time.Now()
	if address == "" {
		err = c.get(ctx, "/v1/info", nil, maxValueBytes, info.read)
	} else if err = getAt(ctx, address, anonymous.CAFile, info.read); err != nil && anonymous.CAFile != "" && strings.HasPrefix(address, "https:") {
		// An ingress seldom shares its authority with the pods.
		err = getAt(ctx, address, "", info.read)
	}
	if err != nil {
		return model.Identity{}, err
	}
	identity := model.Identity{Coordinator: *info.Coordinator, NodeID: info.NodeID, Environment: info.Environment, Version: info.NodeVersion.Version}
	if uptime, ok := parseUptime(info.Uptime); ok {
		// Trino gives two decimals of a unit that is no larger than the value. Clocks run apart by less than that.
		identity.Started, identity.Slack = began.Add(-uptime), time.Since(began)+uptime/100+time.Second
	}
	return identity, nil
}

func getAt(ctx context.Context, address, caFile string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(address, "/")+"/v1/info", nil)
	if err != nil {
		return errors.New("the address is not a URL")
	}
	resp, err := httpclient.New(httpclient.Options{Credentials: config.Credentials{CAFile: caFile}, MaxBytes: maxValueBytes}).Do(req)
	if err != nil {
		return httpclient.Explain(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return errNotTrino
	}
	return explainDecoding(read(resp.Body))
}

// parseUptime reads 3.38s, 12.00m or 1.50d.
func parseUptime(text string) (time.Duration, bool) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		hours, err := time.ParseDuration(days + "h")
		return 24 * hours, err == nil
	}
	uptime, err := time.ParseDuration(text)
	return uptime, err == nil
}
