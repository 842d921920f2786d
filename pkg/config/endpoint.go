package config

import (
	"cmp"
	"strings"
)

// Ports is the container ports of a Trino pod that are named http and https. Zero is none.
type Ports struct{ HTTP, HTTPS int }

// Endpoint returns how a pod with these ports is reached. What the config sets comes first.
func (t *Trino) Endpoint(ports Ports) (scheme string, port int) {
	switch {
	case t.Scheme != "":
		scheme = t.Scheme
	case t.CertFile != "", ports.HTTPS != 0 && t.Port == ports.HTTPS:
		scheme = "https"
	// Trino takes a login over HTTPS only, while plain HTTP needs no certificate to be trusted.
	case t.Port == 0 && ports.HTTPS != 0 && (ports.HTTP == 0 || t.LogsIn() && !t.ClaimsHTTPS()):
		scheme = "https"
	default:
		scheme = "http"
	}
	if scheme == "https" {
		return scheme, cmp.Or(t.Port, ports.HTTPS, 8080)
	}
	return scheme, cmp.Or(t.Port, ports.HTTP, 8080)
}

// LogsIn reports a password, a token or a client certificate.
func (c Credentials) LogsIn() bool { return cmp.Or(c.PasswordFile, c.TokenFile, c.CertFile) != "" }

// ClaimsHTTPS reports the header by which a proxy that has ended TLS tells Trino so.
func (c Credentials) ClaimsHTTPS() bool {
	return strings.EqualFold(c.Headers["X-Forwarded-Proto"], "https")
}
