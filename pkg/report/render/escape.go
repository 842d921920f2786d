package render

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// steers reports a character that can move a terminal's cursor, break a line or reorder one.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escaping spells such characters as \uXXXX, which means the same in JSON and in logfmt. Newlines and tabs stay,
// since both formats have escaped those of a value already. Each write must be of whole characters.
func Escaping(w io.Writer) io.Writer { return escaping{w} }

type escaping struct{ w io.Writer }

func (e escaping) Write(p []byte) (int, error) {
	var out strings.Builder
	for _, r := range string(p) {
		if steers(r) && r != '\n' && r != '\t' {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	if _, err := io.WriteString(e.w, out.String()); err != nil {
		return 0, err
	}
	return len(p), nil
}
