package config

import (
	"maps"
	"net/textproto"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// maxHeaderBytes is half of what Trino's server takes for all of a request's headers.
const maxHeaderBytes = 4 << 10

const ownHeader = "the daemon sets it"

// refusedHeaders says why each cannot be set.
var refusedHeaders = map[string]string{
	"Authorization": "a secret belongs in passwordFile or tokenFile", "X-Trino-User": "use the key user",
	"Accept-Encoding": ownHeader, "Connection": ownHeader, "Content-Length": ownHeader, "Content-Type": ownHeader,
	"Transfer-Encoding": ownHeader, "X-Trino-Source": ownHeader, "X-Trino-Query-Data-Encoding": ownHeader,
}

// headers lays a mapping over a copy of the inherited one, where null removes a header. Its errors quote no value.
func headers(into *map[string]string) reader {
	return optional(into, func(v value) error {
		entries, err := v.entries()
		if err != nil {
			return err
		}
		all, seen := map[string]string{}, map[string]bool{}
		maps.Copy(all, *into)
		for _, e := range entries {
			name := textproto.CanonicalMIMEHeaderKey(e.key)
			switch {
			case !httpguts.ValidHeaderFieldName(name):
				return e.errorf("is not a header's name; write it like X-Forwarded-Proto: https")
			case refusedHeaders[name] != "":
				return e.errorf("cannot be set: %s", refusedHeaders[name])
			case seen[name]:
				return e.errorf("is set twice, since capitals mean nothing in a header's name")
			}
			if seen[name] = true; e.null() {
				delete(all, name)
				continue
			}
			text, err := e.text()
			if err != nil {
				return err
			}
			if all[name] = strings.TrimSpace(text); !httpguts.ValidHeaderFieldValue(all[name]) {
				return e.errorf("must be one line, with no control character")
			}
		}
		size := 0
		for name, text := range all {
			size += len(name) + len(text)
		}
		if size > maxHeaderBytes {
			return v.errorf("has more than %d KiB of names and values", maxHeaderBytes>>10)
		}
		*into = all
		return nil
	})
}
