package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kubevitals/watch/unpack"
)

// beginsJSON leaves alone what stands on one line in a description, which is an annotation.
func (s *scanner) beginsJSON(text []byte) bool {
	rest := bytes.TrimLeft(text, "[{ ")
	return len(rest) < len(text) && (len(rest) == 0 || rest[0] == '"' && !s.paste.Describing())
}

// readJSON takes the documents that begin on this line. The library decodes every value. We only walk from
// one field or item to the next, so that a list is never in memory whole, and a broken item spares the others.
func (s *scanner) readJSON() error {
	first, before := s.number, s.recognised
	for {
		s.document++
		doc := jsonDocument{scanner: s}
		err := doc.read()
		if s.recognised > before {
			s.mark(first)
		}
		if errors.Is(err, unpack.ErrLimit) {
			return err
		} else if err != nil && (doc.ours || s.recognised > before) {
			s.note("%s: damaged or cut off at line %d: %v", s.name, s.number, err)
		}
		if err != nil {
			s.again = s.number > first && s.line != nil // the line may begin something else
			return nil
		}
		if !bytes.HasPrefix(bytes.TrimLeft(s.line[s.at:], " "), []byte("{")) {
			return nil
		}
	}
}

type jsonDocument struct {
	*scanner
	// ours is set once it is seen to be of a kind that we read, so that damage to it matters.
	ours bool
	// valueEnd is how far the text may be read for the present value.
	valueEnd int64
}

// peek skips spaces and commas, and returns the next byte, or 0 at the end.
func (d *jsonDocument) peek() byte {
	for {
		for ; d.at < len(d.line); d.at++ {
			if b := d.line[d.at]; strings.IndexByte(" \t\n,:", b) < 0 {
				return b
			}
		}
		if !d.next() {
			return 0
		}
	}
}

func (d *jsonDocument) read() error {
	if d.peek() == '[' {
		return d.items("")
	}
	d.at++
	var kind string
	fields := []byte("{")
	for d.peek() == '"' {
		key, err := d.value()
		if err != nil {
			return err
		}
		value := json.RawMessage("[]")
		if d.peek() == '[' && bytes.EqualFold(key, []byte(`"items"`)) {
			err = d.items(kind)
		} else {
			value, err = d.value()
		}
		d.ours = d.ours || ours.Match(slices.Concat(key, []byte(":"), value[:min(len(value), 80)]))
		if err != nil {
			return err
		}
		if string(key) == `"kind"` {
			kind = strings.Trim(string(value), `"`)
		}
		if fields = fmt.Appendf(fields, "%s:%s,", key, value); len(fields) > maxObject {
			return d.overLimit(errTooLarge)
		}
	}
	if d.peek() != '}' {
		return io.ErrUnexpectedEOF
	}
	d.at++
	d.damaged(d.number, d.add(append(bytes.TrimSuffix(fields, []byte(",")), '}'), ""))
	return nil
}

func (d *jsonDocument) items(kind string) error {
	for d.at++; d.peek() == '{' || d.peek() == '['; {
		line := d.number
		item, err := d.value()
		if broken, ok := errors.AsType[brokenValue](err); ok {
			d.damaged(line, broken.error)
			continue
		} else if err != nil {
			return err
		}
		d.damaged(line, d.add(item, kind))
		if err := d.withinLimits(); err != nil {
			return err
		}
	}
	if d.peek() != ']' {
		return io.ErrUnexpectedEOF
	}
	d.at++
	return nil
}

// Read gives a decoder no more than the present line, so that what it does not use can be taken back.
func (d *jsonDocument) Read(p []byte) (int, error) {
	if d.at == len(d.line) && !d.next() {
		return 0, io.EOF
	}
	if d.cursor.read > d.valueEnd {
		return 0, errTooLarge
	}
	n := copy(p, d.line[d.at:])
	d.at += n
	return n, nil
}

// A brokenValue is one that has been passed over, so that the next can be read.
type brokenValue struct{ error }

func (d *jsonDocument) value() (value json.RawMessage, err error) {
	margin, _ := indentation(d.line)
	first, oneLine := d.number, d.continued
	d.valueEnd = d.cursor.read + maxObject
	decoder := json.NewDecoder(d)
	err = decoder.Decode(&value)
	unused, _ := io.ReadAll(decoder.Buffered())
	if err == nil {
		d.at -= min(d.at, len(unused))
		return value, checkDepth(value)
	}
	d.ours = d.ours || ours.Match(unused)
	if deep := checkDepth(unused); deep != nil {
		return nil, deep
	}
	if errors.Is(err, errTooLarge) {
		return nil, d.overLimit(err)
	}
	if _, syntax := errors.AsType[*json.SyntaxError](err); !syntax || oneLine {
		return nil, err
	}
	text, whole := d.restOfValue(unused, margin, d.number == first)
	if !whole {
		return nil, err
	}
	// YAML takes much that an editor's hand leaves in JSON: a lost quote, a comma too many.
	if value, yamlErr := yamlToJSON(bytes.TrimRight(text, ", \n")); yamlErr == nil {
		return value, nil
	}
	return nil, brokenValue{err}
}

// overLimit spares a bundle's large files of other kinds.
func (d *jsonDocument) overLimit(err error) error {
	if d.ours {
		return err
	}
	return io.ErrUnexpectedEOF
}

// restOfValue completes a broken value by the indentation: it ends with the bracket that stands under its start.
func (d *jsonDocument) restOfValue(text []byte, margin int, onFirstLine bool) (_ []byte, whole bool) {
	text, d.at = append(text, d.line[d.at:]...), len(d.line)
	if onFirstLine {
		return text, len(text) > 0 && text[0] != '{' && text[0] != '['
	}
	for len(text) < maxObject {
		if indent, rest := indentation(d.line); indent <= margin && len(rest) > 0 && !d.continued {
			return text, indent == margin && (rest[0] == '}' || rest[0] == ']')
		}
		if !d.next() {
			break
		}
		text, d.at = append(text, d.line...), len(d.line)
	}
	return nil, false
}

func checkDepth(text []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == '[' || b == '{':
			if depth++; depth > maxDepth {
				return errTooDeep
			}
		case b == ']' || b == '}':
			depth--
		}
	}
	return nil
}
