package trino

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// clockDrift is more than two clocks run apart between two answers that are compared.
const clockDrift = 50 * time.Millisecond

// Identity asks the pod, which may be a worker, who it is. Given a URL, it asks the server there instead.
// That needs no login, and none is sent: it is not known yet who listens.
func (c Coordinator) Identity(ctx context.Context, address string) (model.Identity, error) {
	c = c.anonymous()
	get := func(path string, read func(io.Reader) error) error {
		if address == "" {
			return c.get(ctx, path, nil, maxValueBytes, read)
		}
		link := strings.TrimRight(address, "/") + path
		err := getAt(ctx, link, c.Config.CAFile, read)
		if err != nil && c.Config.CAFile != "" && strings.HasPrefix(address, "https:") {
			// An ingress seldom shares its authority with the pods.
			err = getAt(ctx, link, "", read)
		}
		return err
	}
	var info serverInfo
	began := time.Now()
	if err := get("/v1/info", info.read); err != nil {
		return model.Identity{}, err
	}
	identity := model.Identity{Coordinator: *info.Coordinator, NodeID: info.NodeID, Environment: info.Environment, Version: info.NodeVersion.Version}
	if uptime, ok := parseDuration(info.Uptime); ok {
		identity.Started, identity.Slack = began.Add(-uptime), time.Since(began)+lastDigit(info.Uptime)+clockDrift
	}
	if identity.Coordinator && identity.NodeID == "" {
		// Releases before 477 have their id here. Without it the time of starting has to do.
		var status struct{ NodeID string }
		if get("/v1/status", func(body io.Reader) error { return json.NewDecoder(body).Decode(&status) }) == nil {
			identity.NodeID = status.NodeID
		}
	}
	return identity, nil
}

func getAt(ctx context.Context, address, caFile string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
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

// parseDuration reads Trino's 3.38s, 12.00m or 1.50d.
func parseDuration(text string) (time.Duration, bool) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		hours, err := time.ParseDuration(days + "h")
		return 24 * hours, err == nil && hours >= 0 && hours < math.MaxInt64/24
	}
	uptime, err := time.ParseDuration(text)
	return uptime, err == nil && uptime >= 0
}

var fraction = regexp.MustCompile(`(?:\.(\d*))?([a-z]+)$`)

// lastDigit is what the last digit of an uptime stands for: 36 s in 1.50h.
func lastDigit(text string) time.Duration {
	parts := fraction.FindStringSubmatch(text)
	if parts == nil {
		return time.Second
	}
	unit, _ := parseDuration("1" + parts[2])
	for range parts[1] {
		unit /= 10
	}
	return unit
}
