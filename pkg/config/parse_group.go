package config

import (
	"errors"
	"maps"
	"net/url"
	"strings"
)

func groupFields(g *Group) fields {
	return fields{
		"maxUnavailable":       scalar(&g.MaxUnavailable, parsePositiveAmount),
		"tolerateUnavailable":  scalar(&g.TolerateUnavailable, ParseAmount),
		"minAvailableClusters": scalar(&g.MinAvailableClusters, parseCount),
		"progressDeadline":     scalar(&g.ProgressDeadline, parsePositiveDuration),
		"maxStalledClusters":   scalar(&g.MaxStalledClusters, parseCount),
		"maxClustersOut":       scalar(&g.MaxClustersOut, parseClustersOut),
		"budgets":              choice(&g.IgnoreBudgets, map[string]bool{"respect": false, "ignore": true}),
		"evictions":            evictionFields(&g.Evictions).read,
		"paused":               scalar(&g.Paused, parseBool),
		"soak":                 scalar(&g.Soak, parseDuration),
		"windows":              list(&g.Windows, window),
		"freezes":              freezes(&g.Freezes),
		"trino":                section(&g.Trino, DefaultTrino(), readTrino),
		"onBadRelease":         onBadRelease(&g.OnBadRelease),
		"configMaps":           configMaps(&g.ConfigMaps),
		"stages":               stages(&g.Stages),
		"after":                after(&g.After),
		"clusters":             clusterEntries(&g.unresolved),
	}
}

// section lays a mapping over a copy of the inherited one, or over initial. null switches it off, and so does false,
// since Helm drops a null from the values of a dependency.
func section[T any](into **T, initial *T, read func(*T, value) error) reader {
	return optional(into, func(v value) error {
		if on, err := parseBool(v.node.Value); err == nil && !on {
			*into = nil
			return nil
		}
		own := *initial
		if *into != nil {
			own = **into
		}
		*into = &own
		return read(&own, v)
	})
}

func evictionFields(e *Evictions) fields {
	return fields{
		"workers": choice(&e.WorkersBySet, map[string]bool{"group": false, "set": true}),
		"maxWait": scalar(&e.MaxWait, parseDuration),
	}
}

func trinoFields(t *Trino) fields {
	return withCredentials(&t.Credentials, fields{
		// Trino refuses a request that names no user.
		"user":          scalar(&t.User, parseUser),
		"scheme":        choice(&t.Scheme, map[string]string{"http": "http", "https": "https"}),
		"port":          scalar(&t.Port, parsePort),
		"serverName":    optional(&t.ServerName, scalar(&t.ServerName, parseServerName)),
		"ignoreQueries": queryFilter(&t.IgnoreQueries),
		"idleFor":       scalar(&t.IdleFor, parseDuration),
		"idleTimeout":   scalar(&t.IdleTimeout, parsePositiveDuration),
		"onIdleTimeout": choice(&t.ProceedOnIdleTimeout, map[string]bool{"wait": false, "proceed": true}),
		"minWorkers":    scalar(&t.MinWorkers, ParseAmount),
		"probe":         scalar(&t.Probe, parseText),
		"rehearse":      rehearse(&t.Rehearse),
		"canary":        canary(&t.Canary),
		"hook":          hook(&t.Hook),
		"standby": section(&t.Standby, DefaultTrino().Standby, func(s *Standby, v value) error {
			s.Implied = false
			return fields{"workers": scalar(&s.Workers, parsePositiveAmount)}.read(v)
		}),
		"drainedMaxUnavailable": section(&t.DrainedMaxUnavailable, &Amount{}, func(amount *Amount, v value) error {
			return scalar(amount, parsePositiveAmount)(v)
		}),
		"gateway": section(&t.Gateway, &Gateway{}, readGateway),
	})
}

func readTrino(t *Trino, v value) error {
	t.Implied = false
	if err := trinoFields(t).read(v); err != nil {
		return err
	}
	if t.CertFile != "" && t.Scheme == "http" {
		return v.errorf("has a certFile, which needs scheme: https")
	}
	return checkCredentials(t.Credentials, v)
}

func gatewayFields(g *Gateway) fields {
	return withCredentials(&g.Credentials, fields{
		"user":      optional(&g.User, scalar(&g.User, parseUser)),
		"kind":      choice(&g.Kind, map[string]GatewayKind{string(TrinoGateway): TrinoGateway, string(TrinoLB): TrinoLB}),
		"url":       scalar(&g.URL, parseURL),
		"leaveLast": scalar(&g.LeaveLast, parseBool),
	})
}

func readGateway(g *Gateway, v value) error {
	switch err := gatewayFields(g).read(v); {
	case err != nil:
		return err
	case g.Kind == "":
		return v.errorf("needs a kind: %s or %s", TrinoGateway, TrinoLB)
	case g.URL == "":
		return v.errorf("needs a url, such as http://gateway:8080")
	case g.LeaveLast && g.Kind != TrinoLB:
		return v.errorf("has leaveLast, but only %s queues queries while no cluster is ready; set it to false", TrinoLB)
	}
	return checkCredentials(g.Credentials, v)
}

func withCredentials(c *Credentials, f fields) fields {
	maps.Copy(f, fields{
		"passwordFile": optionalText(&c.PasswordFile),
		"tokenFile":    optionalText(&c.TokenFile),
		"caFile":       optionalText(&c.CAFile),
		"certFile":     optionalText(&c.CertFile),
		"keyFile":      optionalText(&c.KeyFile),
		"headers":      headers(&c.Headers),
	})
	return f
}

func checkCredentials(c Credentials, v value) error {
	switch {
	case c.PasswordFile != "" && c.TokenFile != "":
		return v.errorf("has both passwordFile and tokenFile; keep one, and set the other to null where it comes from defaults")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return v.errorf("has only one of certFile and keyFile; a client certificate needs both")
	case c.PasswordFile != "" && c.User == "":
		return v.errorf("has a passwordFile but no user; add the user that the password belongs to")
	}
	return nil
}

// parseUser never quotes the text, which may be user:password.
func parseUser(text string) (string, error) {
	if strings.ContainsAny(text, ":\r\n") {
		return "", errors.New("must be a name with no colon or line break; a password goes in passwordFile")
	}
	return parseText(text)
}

// parseURL never quotes the text, nor url.Parse's error, because either may hold a password.
func parseURL(text string) (string, error) {
	if strings.ContainsAny(text, "@?#") {
		return "", errors.New("must not hold credentials, a query or a fragment; use user with passwordFile, or tokenFile")
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return "", errors.New("is not an http or https URL; write it like http://gateway:8080")
	}
	return strings.TrimRight(text, "/"), nil
}
