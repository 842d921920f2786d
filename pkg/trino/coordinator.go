// Package trino asks a coordinator what it knows: whether it has started, its queries, its workers and a probe's result.
//
// Its errors end up in Events, which are sent when their text changes. Each is therefore one short sentence that stays
// the same for as long as the fault does. It gives the cause; the caller says what was asked, and of which pod.
package trino

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
)

const (
	// source marks the daemon's own queries, together with its user.
	source = "trino-rollout"

	requestTimeout = 15 * time.Second
	maxValueBytes  = 64 << 10
)

var errNotTrino = errors.New("the answer is not what Trino sends")

// Coordinator is one coordinator pod. It holds no connection, and is safe for concurrent use.
type Coordinator struct {
	Config *config.Trino
	// IP gets every request, whatever address an answer names.
	IP string
	// Ports is its own, for what Config leaves open.
	Ports config.Ports
	// DNSName is the name in its certificate, unless Config.ServerName is set to one without placeholders.
	DNSName string
	// Memory, if set, is shared by all that the daemon asks of this pod.
	Memory *Memory
}

// Started reports whether the coordinator has finished starting.
func (c Coordinator) Started(ctx context.Context) (bool, error) {
	info, err := c.info(ctx)
	if err != nil {
		return false, err
	}
	return !*info.Starting, nil
}

type serverInfo struct {
	NodeVersion struct {
		Version string `json:"version"`
	} `json:"nodeVersion"`
	Coordinator *bool  `json:"coordinator"`
	Starting    *bool  `json:"starting"`
	NodeID      string `json:"nodeId"`
	Environment string `json:"environment"`
	Uptime      string `json:"uptime"`
}

func (info *serverInfo) read(body io.Reader) error {
	if err := json.NewDecoder(body).Decode(info); err != nil {
		return err
	}
	if info.Coordinator == nil || info.Starting == nil {
		return errNotTrino
	}
	return nil
}

func (c Coordinator) info(ctx context.Context) (serverInfo, error) {
	var info serverInfo
	err := c.get(ctx, "/v1/info", nil, maxValueBytes, info.read)
	switch {
	case err != nil:
		return info, err
	case !*info.Coordinator:
		return info, errors.New("the pod is a Trino worker, not a coordinator: check its role label")
	}
	return info, nil
}

func (c Coordinator) get(ctx context.Context, path string, query url.Values, maxBytes int64, read func(io.Reader) error) error {
	req, err := c.request(ctx, http.MethodGet, &url.URL{Path: path, RawQuery: query.Encode()}, nil)
	if err != nil {
		return err
	}
	resp, err := c.send(req, maxBytes)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	return explainDecoding(read(resp.Body))
}

// request takes only the path and the query from link.
func (c Coordinator) request(ctx context.Context, method string, link *url.URL, body io.Reader) (*http.Request, error) {
	address := c.base()
	address.Path, address.RawQuery = link.Path, link.RawQuery
	req, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid host name", address.Hostname())
	}
	req.Header.Set("X-Trino-User", c.Config.User)
	return req, nil
}

// send returns a successful answer, whose body the caller closes.
func (c Coordinator) send(req *http.Request, maxBytes int64) (*http.Response, error) {
	// An empty host would dial the daemon's own pod.
	if c.IP == "" {
		return nil, errors.New("the pod has no IP address")
	}
	_, port := c.Config.Endpoint(c.Ports)
	resp, err := httpclient.New(httpclient.Options{
		Credentials: c.Config.Credentials,
		DialAddress: net.JoinHostPort(c.IP, strconv.Itoa(port)),
		Timeout:     requestTimeout,
		MaxBytes:    maxBytes,
	}).Do(req)
	if err != nil {
		return nil, httpclient.Explain(err)
	}
	if resp.StatusCode != http.StatusOK {
		defer func() { _ = resp.Body.Close() }()
		return nil, c.refusal(resp)
	}
	return resp, nil
}

// URL is where the pod listens.
func (c Coordinator) URL() string {
	scheme, port := c.Config.Endpoint(c.Ports)
	return scheme + "://" + net.JoinHostPort(c.IP, strconv.Itoa(port))
}

// base carries the certificate's name under HTTPS, because Jetty checks the Host header against it too.
func (c Coordinator) base() *url.URL {
	host := c.IP
	scheme, port := c.Config.Endpoint(c.Ports)
	if scheme == "https" {
		host = cmp.Or(c.Config.FixedServerName(), c.DNSName, c.IP)
	}
	return &url.URL{Scheme: scheme, Host: net.JoinHostPort(host, strconv.Itoa(port))}
}

// anonymous sends no login and no headers, for routes that need none. Its Config is a copy.
func (c Coordinator) anonymous() Coordinator {
	settings := *c.Config
	settings.Scheme, settings.Port = c.Config.Endpoint(c.Ports)
	settings.Credentials = config.Credentials{User: c.Config.User, CAFile: c.Config.CAFile}
	c.Config = &settings
	return c
}
