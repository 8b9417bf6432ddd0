package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"kubevitals/watch/unpack"
)

// This file reads the JSON documents in a dump's text, which may be huge, cut off or edited by hand. The scanner's
// cursor gives the place: line is the present line, column the bytes used of it, number its line number, and next moves
// on. add hands an object to the picture, and recognised counts those of the kinds that we read.

// beginsJSON reports whether a line begins a JSON document. Within the output of describe,
// JSON that goes on after its first bracket is an annotation, and is left alone.
func (s *scanner) beginsJSON(text []byte) bool {
	rest := bytes.TrimLeft(text, "[{ ")
	switch {
	case len(rest) == len(text): // it has no opening bracket
		return false
	case len(rest) == 0: // it has only opening brackets
		return true
	}
	return rest[0] == '"' && !s.paste.Describing()
}

// readJSON takes the documents that begin on this line. A library decodes every value. We only walk from
// one field or item to the next, so that a list is never in memory whole, and a broken item spares the others.
func (s *scanner) readJSON() error {
	first := s.number
	before := s.recognised
	for {
		s.document++
		doc := jsonDocument{scanner: s}
		err := doc.read()
		if s.recognised > before {
			s.mark(first)
		}
		if errors.Is(err, unpack.ErrLimit) {
			return err
		}
		if err != nil {
			if doc.ofKnownKind || s.recognised > before {
				s.note("%s: damaged or cut off at line %d: %v", s.name, s.number, err)
			}
			s.repeatLine = s.number > first && s.line != nil // the line may begin something else
			return nil
		}
		if !bytes.HasPrefix(bytes.TrimLeft(s.line[s.column:], " "), []byte("{")) {
			return nil
		}
	}
}

// A jsonDocument reads one JSON object or array at the scanner's position.
type jsonDocument struct {
	*scanner
	// ofKnownKind is set once the document is seen to be of a kind that we read, so that damage to it matters.
	ofKnownKind bool
	// valueEnd is how far the text may be read for the present value.
	valueEnd int64
	decoder  jsontext.Decoder
}

// peek skips spaces, commas and colons, and returns the next byte, or 0 at the end.
func (d *jsonDocument) peek() byte {
	for {
		for ; d.column < len(d.line); d.column++ {
			if b := d.line[d.column]; strings.IndexByte(" \t\n,:", b) < 0 {
				return b
			}
		}
		if !d.next() {
			return 0
		}
	}
}

// read adds the document's objects to the picture. A list's items are added one by one, and then the rest of it.
func (d *jsonDocument) read() error {
	if d.peek() == '[' {
		return d.items("") // a bare array, with no list to give its kind
	}
	d.column++
	var kind string
	fields := []byte("{") // the object, rebuilt without its items
	for d.peek() == '"' {
		key, err := d.value()
		if err != nil {
			return err
		}
		value := []byte("[]") // stands in for the items, which are added at once
		if d.peek() == '[' && bytes.EqualFold(key, []byte(`"items"`)) {
			err = d.items(kind)
		} else {
			value, err = d.value()
		}
		const maxKindLength = 80
		fieldStart := slices.Concat(key, []byte(":"), value[:min(len(value), maxKindLength)])
		d.ofKnownKind = d.ofKnownKind || ourKind.Match(fieldStart) // such as "kind":"Pod"
		if err != nil {
			return err
		}
		if string(key) == `"kind"` {
			kind = strings.Trim(string(value), `"`)
		}
		fields = fmt.Appendf(fields, "%s:%s,", key, value)
		if len(fields) > maxObject {
			return d.overLimit(errTooLarge)
		}
	}
	if d.peek() != '}' {
		return io.ErrUnexpectedEOF
	}
	d.column++
	object := append(bytes.TrimSuffix(fields, []byte(",")), '}')
	const noListKind = ""
	d.noteDamage(d.number, d.add(decodeDocument(object, noListKind))) // It notes nothing if add succeeds.
	return nil
}

// items reads an array of objects. kind is that of the list which holds the array, if it is known yet.
func (d *jsonDocument) items(kind string) error {
	err := d.enqueueItems(kind)
	return cmp.Or(d.drainQueue(), err)
}

func (d *jsonDocument) enqueueItems(kind string) error {
	d.column++
	for d.peek() == '{' || d.peek() == '[' {
		line := d.number
		item, err := d.value()
		decode := func() document { return decodeDocument(item, kind) }
		if broken, ok := errors.AsType[brokenValue](err); ok {
			decode = func() document { return document{err: broken.error} }
		} else if err != nil {
			return err
		}
		if err := cmp.Or(d.enqueue(line, len(item), decode), d.withinLimits()); err != nil {
			return err
		}
	}
	if d.peek() != ']' {
		return io.ErrUnexpectedEOF
	}
	d.column++
	return nil
}

// Read gives a decoder no more than the present line, so that what the decoder does not use can be taken back.
func (d *jsonDocument) Read(p []byte) (int, error) {
	if d.column == len(d.line) {
		if !d.next() {
			return 0, io.EOF
		}
		// Indentation is half of kubectl's text. One space of it is kept, for the YAML parser's sake.
		for !d.continued && d.column+1 < len(d.line) && d.line[d.column] == ' ' && d.line[d.column+1] == ' ' {
			d.column++
		}
	}
	if d.cursor.read > d.valueEnd {
		return 0, errTooLarge
	}
	n := copy(p, d.line[d.column:])
	d.column += n
	return n, nil
}

// A brokenValue is the error of a value that has been skipped, so that the next value can be read.
type brokenValue struct{ error }

// value reads the next JSON value. If the value is broken and spans lines, value tries to mend it or to skip it.
func (d *jsonDocument) value() ([]byte, error) {
	margin, _ := indentation(d.line)
	first := d.number
	oneLine := d.continued // a line that comes in pieces is a whole document, with no indentation to go by
	d.valueEnd = d.cursor.read + maxObject
	d.decoder.Reset(d, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := d.decoder.ReadValue()
	unused := d.decoder.UnreadBuffer()
	if err == nil {
		d.column -= min(d.column, len(unused))
		return value.Clone(), checkDepth(value)
	}
	d.ofKnownKind = d.ofKnownKind || ourKind.Match(unused)
	if deep := checkDepth(unused); deep != nil {
		return nil, deep
	}
	if errors.Is(err, errTooLarge) {
		return nil, d.overLimit(err)
	}
	syntaxErr, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if !isSyntax {
		return nil, err
	}
	err = syntaxErr.Err // Its offset would be that within the value.
	if oneLine || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	onFirstLine := d.number == first
	text, whole := d.restOfValue(slices.Clone(unused), margin, onFirstLine)
	if !whole {
		return nil, err
	}
	// A YAML parser accepts much that editing by hand leaves in JSON, such as a lost quote or a comma too many.
	if value, yamlErr := yamlToJSON(bytes.TrimRight(text, ", \n")); yamlErr == nil {
		return value, nil
	}
	return nil, brokenValue{err}
}

// overLimit returns err only for a document that we read, so that a bundle's large files of other kinds do no harm.
func (d *jsonDocument) overLimit(err error) error {
	if d.ofKnownKind {
		return err
	}
	return io.ErrUnexpectedEOF
}

// restOfValue returns the whole text of a broken value, given the text that has been read so far. It goes by the
// indentation: the value ends at the closing bracket whose indentation is margin.
func (d *jsonDocument) restOfValue(text []byte, margin int, onFirstLine bool) (_ []byte, whole bool) {
	text = append(text, d.line[d.column:]...)
	d.column = len(d.line)
	if onFirstLine {
		// A string or a number ends with its line. An object or an array that broke on its first line is given up.
		return text, len(text) > 0 && text[0] != '{' && text[0] != '['
	}
	for len(text) < maxObject {
		if indent, rest := indentation(d.line); indent <= margin && len(rest) > 0 && !d.continued {
			closes := rest[0] == '}' || rest[0] == ']'
			return text, indent == margin && closes
		}
		if !d.next() {
			break
		}
		text = append(text, d.line...)
		d.column = len(d.line)
	}
	return nil, false
}

// checkDepth returns errTooDeep if JSON text is nested more deeply than maxDepth.
func checkDepth(text []byte) error {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= maxDepth {
		return nil
	}
	depth := 0
	quoted := false
	for i := 0; i < len(text); i++ {
		b := text[i]
		switch {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == '[' || b == '{':
			depth++
			if depth > maxDepth {
				return errTooDeep
			}
		case b == ']' || b == '}':
			depth--
		}
	}
	return nil
}
