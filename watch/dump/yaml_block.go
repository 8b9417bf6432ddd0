package dump

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"kubevitals/watch/unpack"
)

// This file finds where YAML documents begin and end in a text that also has prose, prompts and logs. The scanner calls
// beginYAML for a line outside any block, continueYAML for each line after it, and endYAML to decode the block. A long
// or damaged list is decoded item by item.

// A block is a run of lines that may be a YAML document. It ends where the indentation says so, or where a
// top-level key comes a second time.
type block struct {
	// firstLine is the number of the block's first line, and margin is the indentation of its top-level keys.
	firstLine, margin int
	text              []byte
	keys              []string // the top-level keys so far
	kind              string
	// levels are the indentations of the open mappings and lists.
	levels []int

	// items holds where each item of a List begins, and itemsEnd is the offset at which the last item has ended.
	items    []itemStart
	itemsEnd int
	// inItems is set while the last top-level key is "items".
	inItems bool
	// itemIndent is the indentation of the items' dashes, or -1 before the first item.
	itemIndent int
	// partial is set once items have been decoded and dropped from text, to keep a long list out of memory.
	partial bool
	// recognisedBefore is the picture's count of recognised objects when the block began.
	recognisedBefore int
}

// An itemStart is where an item begins: as an offset into a block's text, and as a line of the file.
type itemStart struct{ offset, line int }

const (
	// wholeSize is the size up to which a list is decoded as one document.
	wholeSize = 1 << 20
	// maxTopLevelKeys ends a block, since no API object has that many.
	maxTopLevelKeys = 100
)

var (
	// yamlKey finds the key and the value in "kind: Pod", or the key alone in "metadata:".
	yamlKey = regexp.MustCompile(`^["']?([a-z][\w.-]*)["']?:(?:\s+(.*))?$`)
	// firstItem matches the start of a list of objects that was pasted without its "items:" line.
	firstItem = regexp.MustCompile(`^- (?:apiVersion|kind|metadata):`)
	// elision is what people put in place of lines that they leave out, such as "..." or "<snip>".
	elision = regexp.MustCompile(`^[\[<(]?(?:[.…]+|\.*snip\.*)[\]>)]?$`)
)

// isEnvelope reports whether a key is one that API objects, lists or watch events have whatever their kind.
func isEnvelope(key string) bool {
	switch key {
	case "apiVersion", "kind", "metadata", "items", "object":
		return true
	}
	return false
}

// keyOfLine returns the key of a YAML line and the start of its value, or empty strings.
func keyOfLine(text []byte) (key, value string) {
	// Only the start of a line is matched, so that long lines stay cheap.
	const maxKey, maxKeyAndValue = 64, 128
	if i := bytes.IndexByte(text, ':'); i > 0 && i < maxKey {
		if m := yamlKey.FindSubmatch(text[:min(len(text), maxKeyAndValue)]); m != nil {
			return string(m[1]), string(m[2])
		}
	}
	return "", ""
}

// isAPIDocument reports whether the block has a key that marks it as an API document.
func (b *block) isAPIDocument() bool { return slices.ContainsFunc(b.keys, isEnvelope) }

// isFiller reports whether a line adds nothing to the block: it is blank, a comment, or stands for lines left out.
func (b *block) isFiller(indent int, text []byte) bool {
	const maxElision = 20
	if len(text) == 0 {
		return true
	}
	if text[0] == '#' && indent <= b.margin {
		return true
	}
	return len(text) < maxElision && text[0] != '-' && elision.Match(text)
}

// mayBeProse reports whether the block so far is a single line, such as "output:", that marks no API document.
func (b *block) mayBeProse() bool {
	return len(b.keys) == 1 && !b.isAPIDocument() && !bytes.Contains(bytes.TrimSpace(b.text), []byte("\n"))
}

// addKey takes a line at the margin. It returns false if the line cannot belong to the block.
func (b *block) addKey(text []byte) bool {
	key, value := keyOfLine(text)
	if key == "" || slices.Contains(b.keys, key) || len(b.keys) == maxTopLevelKeys {
		return false
	}
	if b.inItems {
		b.itemsEnd = len(b.text)
	}
	b.keys = append(b.keys, key)
	b.inItems = key == "items"
	if key == "kind" {
		b.kind = strings.Trim(value, `"'`)
	}
	return true
}

// enterLevel records a line's indentation, and returns how deeply the line is nested.
func (b *block) enterLevel(indent int) int {
	for len(b.levels) > 0 && b.levels[len(b.levels)-1] >= indent {
		b.levels = b.levels[:len(b.levels)-1]
	}
	b.levels = append(b.levels, indent)
	return len(b.levels)
}

// beginYAML starts a block if the present line is a key, or the first item of a list of objects.
func (s *scanner) beginYAML() error {
	indent, text := indentation(s.line)
	b := &block{firstLine: s.number, margin: indent, itemIndent: -1, recognisedBefore: s.recognised}
	if bytes.HasPrefix(text, []byte("- ")) && firstItem.Match(text) {
		b.keys = []string{"items"}
		b.inItems = true
	} else if key, _ := keyOfLine(text); key == "" {
		return nil
	}
	s.block = b
	_, err := s.continueYAML()
	return err
}

// continueYAML adds the present line to the block, or ends the block. It reports whether the line is surely YAML.
func (s *scanner) continueYAML() (bool, error) {
	b := s.block
	indent, text := indentation(s.line)
	isItem := string(text) == "-" || bytes.HasPrefix(text, []byte("- "))
	atItemIndent := b.itemIndent < 0 || indent == b.itemIndent
	switch {
	case b.isFiller(indent, text):
		b.text = append(b.text, '\n')
		return false, nil
	case indent == b.margin && !isItem:
		if added := b.addKey(text); !added {
			return false, s.endYAML()
		}
	case indent < b.margin, len(b.text) > wholeSize && !b.isAPIDocument():
		return false, s.endYAML()
	case b.mayBeProse():
		if key, _ := keyOfLine(text); isEnvelope(key) { // a word of prose, and then an indented document
			return false, s.endYAML()
		}
	case isItem && b.inItems && atItemIndent:
		if err := s.beginItem(indent); err != nil {
			return true, err
		}
	}
	if depth := b.enterLevel(indent); depth > maxDepth && b.isAPIDocument() {
		return true, errTooDeep
	}
	return b.isAPIDocument(), s.growYAML()
}

// beginItem notes that an item begins on the present line. In a long list, it first decodes the items so far.
func (s *scanner) beginItem(indent int) error {
	b := s.block
	if len(b.text) > wholeSize && len(b.items) > 0 {
		if err := s.addItems(); err != nil {
			return err
		}
		b.text = make([]byte, 0, len(b.text)) // The items are still being decoded from the old text.
		b.items = nil
		b.partial = true
	}
	b.itemIndent = indent
	b.items = append(b.items, itemStart{offset: len(b.text), line: s.number})
	return nil
}

// growYAML appends the present line to the block. A block that gets too large is dropped, which is an error only if
// the block may be an object that we read.
func (s *scanner) growYAML() error {
	b := s.block
	b.text = append(b.text, s.line...)
	if len(b.text) <= maxObject {
		return nil
	}
	s.block = nil
	if err := s.drainQueue(); err != nil {
		return err
	}
	if b.isAPIDocument() && mayBeOurs(b.text) {
		return errTooLarge
	}
	return nil
}

// endYAML ends the block, if there is one, and adds its objects to the picture.
func (s *scanner) endYAML() error {
	b := s.block
	if b == nil || !b.isAPIDocument() {
		s.block = nil
		return nil
	}
	err := s.addBlock()
	err = cmp.Or(s.drainQueue(), err)
	s.block = nil
	s.document++
	if s.recognised > b.recognisedBefore {
		lastLine := s.number
		if s.line != nil { // the present line has ended the block, and is not in it
			lastLine--
		}
		s.markSpan(span{b.firstLine, lastLine})
	}
	return err
}

// addBlock decodes the block as one document. If that fails for a list, each item is decoded by itself.
func (s *scanner) addBlock() error {
	b := s.block
	// kubectl writes a list's kind after its items, so a list with no kind is cut off.
	// Its last item is dropped, since half an object may still parse, and mislead.
	cutOff := b.inItems && b.kind == "" && slices.Contains(b.keys, "apiVersion")
	if last := len(b.items) - 1; cutOff && last >= 0 {
		if mayBeOurs(b.text) {
			s.note("%s: the list is cut off in the object at line %d", s.name, b.items[last].line)
		}
		b.text = b.text[:b.items[last].offset]
		b.items = b.items[:last]
	}
	const noListKind = "" // The whole block is no item of a list.
	if len(b.items) == 0 {
		return s.addYAML(b.text, b.firstLine, noListKind)
	}
	if !b.partial && mayBeOurs(b.text) {
		data, err := yamlToJSON(b.text)
		if err == nil {
			s.noteDamage(b.firstLine, s.add(decodeDocument(data, noListKind)))
			return nil
		}
		if errors.Is(err, unpack.ErrLimit) {
			return err
		}
	}
	return s.addItems()
}

// addItems decodes each item of the block by itself.
func (s *scanner) addItems() error {
	b := s.block
	for i, item := range b.items {
		end := b.itemsEnd
		if i+1 < len(b.items) {
			end = b.items[i+1].offset
		} else if b.inItems {
			end = len(b.text)
		}
		if err := s.addYAML(b.text[item.offset:end], item.line, b.kind); err != nil {
			return err
		}
	}
	return nil
}

// addYAML begins to decode one document or item. It returns only errors about a limit.
func (s *scanner) addYAML(text []byte, line int, listKind string) error {
	return s.enqueue(line, len(text), func() document { return decodeYAML(text, listKind) })
}

// decodeYAML is decodeDocument for YAML. Damage to another kind than ours is no error.
func decodeYAML(text []byte, listKind string) document {
	if !mayBeOurs(text) {
		return document{}
	}
	data, err := mendedYAMLToJSON(text)
	switch {
	case err == nil:
		return decodeDocument(data, listKind)
	case errors.Is(err, unpack.ErrLimit), ourKind.Match(text):
		return document{err: err}
	}
	return document{}
}

// mendedYAMLToJSON is yamlToJSON with a second try, in which bad values are quoted. It returns the first try's error.
func mendedYAMLToJSON(text []byte) ([]byte, error) {
	data, err := yamlToJSON(text)
	if err == nil || errors.Is(err, unpack.ErrLimit) {
		return data, err
	}
	mended, mendErr := yamlToJSON(quoteBadValues(text))
	if mendErr == nil || errors.Is(mendErr, unpack.ErrLimit) {
		return mended, mendErr
	}
	return nil, err
}

// noteDamage notes that the object at a line is damaged, unless err is nil.
func (s *scanner) noteDamage(line int, err error) {
	if err != nil {
		s.note("%s: the object at line %d is damaged: %v", s.name, line, err)
	}
}
