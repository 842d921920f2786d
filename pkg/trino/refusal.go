package trino

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// The rights that the daemon's user needs, as the manual names them.
const (
	readSystemInformation = "read system information"
	viewQueries           = "view the queries of all users"
)

const (
	addLogin  = "add `passwordFile`, `tokenFile` or `certFile` under `trino:`"
	orWithout = "; or set `trino: null` to restart without asking"
	// overHTTP is in the 403 with which a Trino that has a login refuses everybody over plain HTTP.
	overHTTP = "Authentication over HTTP is not enabled"
)

// refusal is an answer with a status other than 200. Its body is a page or a stack trace, and is left out.
type refusal struct {
	status int
	text   string
	// lacksRight means that the user got in, and was denied.
	lacksRight bool
}

func (r refusal) Error() string { return r.text }

// refusal says what an answer means, and what to change.
func (c Coordinator) refusal(resp *http.Response) refusal {
	r := refusal{status: resp.StatusCode, text: fmt.Sprintf("the coordinator answered HTTP %d", resp.StatusCode)}
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		r.text = c.refusedLogin(resp)
	case http.StatusForbidden:
		if body, _ := io.ReadAll(io.LimitReader(resp.Body, maxValueBytes)); bytes.Contains(body, []byte(overHTTP)) {
			r.text = c.refusedPlainHTTP()
		} else {
			r.text, r.lacksRight = fmt.Sprintf("user %s is denied access", c.Config.User), true
		}
	case http.StatusNotAcceptable:
		if c.Config.ClaimsHTTPS() {
			r.text = "Trino refuses the header X-Forwarded-Proto (HTTP 406): give it `http-server.process-forwarded=true`, or take that out of `headers`"
		}
	case http.StatusServiceUnavailable:
		r.text = "the coordinator is starting or overloaded (HTTP 503)"
	}
	return r
}

func (c Coordinator) refusedLogin(resp *http.Response) string {
	refused := "the login of user " + c.Config.User + " was refused: "
	switch offers := resp.Header.Values("WWW-Authenticate"); {
	case len(offers) == 1 && strings.HasPrefix(offers[0], "Negotiate"):
		return refused + "Trino asks for Kerberos, which is not supported; let it also take a password, a token or a client certificate" + orWithout
	case !c.Config.LogsIn():
		return "Trino asks for a login: for user " + c.Config.User + ", " + addLogin + orWithout
	case c.Config.CertFile != "":
		return refused + "check certFile, and that Trino maps it to that user"
	}
	return refused + "check passwordFile or tokenFile"
}

func (c Coordinator) refusedPlainHTTP() string {
	const refused = "Trino takes a login only over HTTPS (HTTP 403): "
	fix := "behind a proxy that ends TLS, add `headers: {X-Forwarded-Proto: https}` under `trino:`, and otherwise set `scheme: https`"
	switch {
	case c.Config.ClaimsHTTPS():
		fix = "it ignores X-Forwarded-Proto, so give it `http-server.process-forwarded=true`"
	case !c.Config.LogsIn() && c.Ports.HTTPS != 0 && c.Config.Scheme == "" && c.Config.Port == 0:
		// With a login, the daemon picks that port.
		fix = addLogin
	case !c.Config.LogsIn():
		fix = addLogin + "; " + fix
	}
	return refused + fix + orWithout
}

// needing names the right that a refused request takes.
func (c Coordinator) needing(right string, err error) error {
	if refused, _ := errors.AsType[refusal](err); refused.lacksRight {
		return fmt.Errorf("user %s lacks the right to %s", c.Config.User, right)
	}
	return err
}

func refusedWith(err error, status int) bool {
	refused, ok := errors.AsType[refusal](err)
	return ok && refused.status == status
}
