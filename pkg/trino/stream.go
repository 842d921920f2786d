package trino

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

const (
	// maxNameBytes is what is kept of a string where no query's text is wanted.
	maxNameBytes = 1 << 10
	// maxPartBytes bounds what is decoded in one piece, such as an entry of the query list, once its strings are cut.
	maxPartBytes = 1 << 20
	maxDepth     = 1000
	// cutMark ends a string that was cut.
	cutMark = '\x7f'
)

var errPartTooLarge = fmt.Errorf("one part of the answer is larger than %d MiB", maxPartBytes>>20)

// stream reads a JSON answer of any size in bounded memory. A json.Decoder alone holds a whole value, however large.
type stream struct {
	decoder *json.Decoder
	source  *cutter
}

func newStream(body io.Reader, maxString int) stream {
	source := &cutter{body: body, maxString: maxString}
	decoder := json.NewDecoder(source)
	decoder.UseNumber()
	return stream{decoder, source}
}

// next returns the decoder, with room for one more part.
func (s stream) next() *json.Decoder {
	s.source.room = maxPartBytes
	return s.decoder
}

// each reads the array or object that comes next, and calls read for each member. A null has none.
func (s stream) each(open json.Delim, nullable bool, read func() error) error {
	switch token, err := s.next().Token(); {
	case err != nil, token == nil && nullable:
		return err
	case token != open:
		return errNotTrino
	}
	for s.next().More() {
		if err := read(); err != nil {
			return err
		}
	}
	// Without its closing bracket it was cut short.
	_, err := s.decoder.Token()
	return err
}

// member reads the object that comes next, and calls read for the member of this name.
func (s stream) member(name string, read func() error) error {
	return s.each('{', true, func() error {
		switch token, err := s.next().Token(); {
		case err != nil:
			return err
		case token == name:
			return read()
		}
		return s.skip()
	})
}

// skip discards the next value as it arrives.
func (s stream) skip() error {
	for depth := 0; depth <= maxDepth; {
		token, err := s.next().Token()
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if err != nil || depth == 0 {
			return err
		}
	}
	return errNotTrino
}

// cutter passes JSON on with its long strings cut short.
type cutter struct {
	body      io.Reader
	maxString int
	room      int

	inString, escaped, cut bool
	// length is of the present string, and digits is what is left of its \uXXXX.
	length, digits int
}

func (c *cutter) Read(p []byte) (kept int, err error) {
	if c.room <= 0 {
		return 0, errPartTooLarge
	}
	p = p[:min(len(p), c.room)]
	for kept == 0 && err == nil && len(p) > 0 {
		var n int
		n, err = c.body.Read(p)
		for _, b := range p[:n] {
			if b, keep := c.pass(b); keep {
				p[kept] = b
				kept++
			}
		}
	}
	c.room -= kept
	return kept, err
}

func (c *cutter) pass(b byte) (_ byte, keep bool) {
	switch {
	case !c.inString:
		c.inString, c.length, c.cut = b == '"', 0, false
		return b, true
	case c.escaped:
		if c.escaped = false; b == 'u' {
			c.digits = 4
		}
	case c.digits > 0:
		c.digits--
	case b == '"':
		c.inString = false
		return b, true
	default:
		if c.escaped = b == '\\'; !c.cut && c.length >= c.maxString {
			c.cut = true
			return cutMark, true
		}
	}
	c.length++
	return b, !c.cut
}

func wasCut(text string) bool { return strings.HasSuffix(text, string(cutMark)) }
