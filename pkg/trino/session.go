package trino

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// session is a query's, as the list of queries gives it.
type session struct {
	User, Source, Catalog, Schema, TimeZone, QueryDataEncoding string

	Path               struct{ RawPath string }
	SystemProperties   map[string]string
	CatalogProperties  map[string]map[string]string
	CatalogRoles       map[string]struct{ Type, Role string }
	PreparedStatements map[string]string
}

// query returns one that has this session, and executes the prepared statement, if that is not empty.
func (s session) query(prepared string) Query {
	q := Query{User: s.User, Source: s.Source, Catalog: s.Catalog, Schema: s.Schema, Path: s.Path.RawPath, TimeZone: s.TimeZone, Spools: s.QueryDataEncoding != ""}
	var properties, roles, names []string
	for name, value := range s.SystemProperties {
		properties = append(properties, pair(name, value))
	}
	for catalog, own := range s.CatalogProperties {
		for name, value := range own {
			properties = append(properties, pair(catalog+"."+name, value))
		}
	}
	for catalog, role := range s.CatalogRoles {
		if role.Role != "" {
			role.Type += "{" + role.Role + "}"
		}
		roles = append(roles, pair(catalog, role.Type))
	}
	// Nothing says which of a session's statements it was, but for its text.
	for name, text := range s.PreparedStatements {
		if text == prepared {
			names = append(names, url.QueryEscape(name))
		}
	}
	q.Properties, q.Roles, q.PreparedAs = sortedList(properties), sortedList(roles), sortedList(names)
	return q
}

func pair(name, value string) string { return name + "=" + url.QueryEscape(value) }

func sortedList(items []string) string {
	slices.Sort(items)
	return strings.Join(items, ",")
}

// setSession has a request carry the query's session, under the daemon's own source.
func (q Query) setSession(header http.Header) {
	var prepared []string
	for name := range strings.FieldsFuncSeq(q.PreparedAs, func(r rune) bool { return r == ',' }) {
		prepared = append(prepared, pair(name, q.Prepared))
	}
	header.Set("X-Trino-Time-Zone", "UTC")
	for name, value := range map[string]string{
		"User": q.User, "Catalog": q.Catalog, "Schema": q.Schema, "Source": source, "Time-Zone": q.TimeZone, "Path": q.Path,
		"Session": q.Properties, "Role": q.Roles, "Prepared-Statement": sortedList(prepared),
	} {
		if value != "" {
			header.Set("X-Trino-"+name, value)
		}
	}
}
