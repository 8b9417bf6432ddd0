package dump

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"kubevitals/watch/unpack"
	"kubevitals/watch/words"
)

// A block is lines that may be a YAML document. It ends where the indentation says so, or a key comes again.
type block struct {
	first, margin int
	text          []byte
	keys          []string
	kind          string
	// levels are the indentations of the open mappings and lists.
	levels []int

	// items holds where each of a list's begins, itemsEnd where the last has ended, and dash their indentation.
	items    []place
	itemsEnd int
	inItems  bool
	dash     int
	// parted is set once items have been taken out, to keep a long list out of memory.
	parted bool
	// before is the count of recognised objects at its start.
	before int
}

type place struct{ offset, line int }

// wholeSize is the size up to which a list is decoded as one document.
const wholeSize = 1 << 20

var (
	yamlKey   = regexp.MustCompile(`^["']?([a-z][\w.-]*)["']?:(?:\s+(.*))?$`)
	firstItem = regexp.MustCompile(`^- (?:apiVersion|kind|metadata):`)
	// elision is what people put in place of lines that they leave out.
	elision = regexp.MustCompile(`^[\[<(]?(?:[.…]+|\.*snip\.*)[\]>)]?$`)
)

// isEnvelope reports whether every API object, list or watch event has such a key, whatever its kind.
func isEnvelope(key string) bool {
	return key == "apiVersion" || key == "kind" || key == "metadata" || key == "items" || key == "object"
}

func keyOfLine(text []byte) (key, value string) {
	if i := bytes.IndexByte(text, ':'); i > 0 && i < 64 {
		if m := yamlKey.FindSubmatch(text[:min(len(text), 128)]); m != nil {
			return string(m[1]), string(m[2])
		}
	}
	return "", ""
}

func (b *block) typed() bool { return slices.ContainsFunc(b.keys, isEnvelope) }

func (s *scanner) beginYAML() error {
	indent, text := indentation(s.line)
	b := &block{first: s.number, margin: indent, dash: -1, before: s.recognised}
	if bytes.HasPrefix(text, []byte("- ")) && firstItem.Match(text) {
		b.keys, b.inItems = []string{"items"}, true
	} else if key, _ := keyOfLine(text); key == "" {
		return nil
	}
	s.block = b
	_, err := s.continueYAML()
	return err
}

// continueYAML adds the line to the block, or ends that. It reports whether the line is surely YAML.
func (s *scanner) continueYAML() (bool, error) {
	b := s.block
	indent, text := indentation(s.line)
	isItem := string(text) == "-" || bytes.HasPrefix(text, []byte("- "))
	switch {
	case len(text) == 0, text[0] == '#' && indent <= b.margin, len(text) < 20 && text[0] != '-' && elision.Match(text):
		b.text = append(b.text, '\n')
		return false, nil
	case indent == b.margin && !isItem:
		key, value := keyOfLine(text)
		if key == "" || slices.Contains(b.keys, key) || len(b.keys) == 100 {
			return false, s.endYAML()
		}
		if b.inItems {
			b.itemsEnd = len(b.text)
		}
		if b.keys, b.inItems = append(b.keys, key), key == "items"; key == "kind" {
			b.kind = strings.Trim(value, `"'`)
		}
	case indent < b.margin, len(b.text) > wholeSize && !b.typed():
		return false, s.endYAML()
	case len(b.keys) == 1 && !b.typed() && bytes.Count(bytes.TrimSpace(b.text), []byte("\n")) == 0:
		if key, _ := keyOfLine(text); isEnvelope(key) { // a word of prose, and then an indented document
			return false, s.endYAML()
		}
	case isItem && b.inItems && (b.dash < 0 || indent == b.dash):
		if len(b.text) > wholeSize && len(b.items) > 0 {
			if err := s.takeItems(); err != nil {
				return true, err
			}
			b.text, b.items, b.parted = b.text[:0], nil, true
		}
		b.dash, b.items = indent, append(b.items, place{len(b.text), s.number})
	}
	for len(b.levels) > 0 && b.levels[len(b.levels)-1] >= indent {
		b.levels = b.levels[:len(b.levels)-1]
	}
	if b.levels = append(b.levels, indent); len(b.levels) > maxDepth && b.typed() {
		return true, errTooDeep
	}
	return b.typed(), s.growYAML()
}

func (s *scanner) growYAML() error {
	b := s.block
	if b.text = append(b.text, s.line...); len(b.text) <= maxObject {
		return nil
	}
	if s.block = nil; b.typed() && mayBeOurs(b.text) {
		return errTooLarge
	}
	return nil
}

// endYAML gives the library the whole document. If that is refused, each item gets its own chance.
func (s *scanner) endYAML() error {
	b := s.block
	defer func() { s.block = nil }()
	if b == nil || !b.typed() {
		return nil
	}
	defer func() {
		if s.document++; s.recognised > b.before {
			s.markSpan(span{b.first, s.number - words.Bit(s.line != nil)})
		}
	}()
	// kubectl writes a list's kind after its items. Half an object may still parse, and mislead.
	if last := len(b.items) - 1; b.inItems && last >= 0 && b.kind == "" && slices.Contains(b.keys, "apiVersion") {
		if mayBeOurs(b.text) {
			s.note("%s: the list is cut off in the object at line %d", s.name, b.items[last].line)
		}
		b.text, b.items = b.text[:b.items[last].offset], b.items[:last]
	}
	if len(b.items) == 0 {
		return s.takeYAML(b.text, b.first, "")
	}
	if !b.parted && mayBeOurs(b.text) {
		if data, err := yamlToJSON(b.text); err == nil {
			s.damaged(b.first, s.add(data, ""))
			return nil
		} else if errors.Is(err, unpack.ErrLimit) {
			return err
		}
	}
	return s.takeItems()
}

func (s *scanner) takeItems() error {
	b := s.block
	ends := append(b.items[1:len(b.items):len(b.items)], place{offset: words.Either(b.inItems, len(b.text), b.itemsEnd)})
	for i, item := range b.items {
		if err := s.takeYAML(b.text[item.offset:ends[i].offset], item.line, b.kind); err != nil {
			return err
		}
	}
	return nil
}

// takeYAML returns only errors about a limit.
func (s *scanner) takeYAML(text []byte, line int, kind string) error {
	if !mayBeOurs(text) {
		return nil
	}
	data, err := yamlToJSON(text)
	if err != nil && !errors.Is(err, unpack.ErrLimit) {
		if mended, mendErr := yamlToJSON(quoteBadValues(text)); mendErr == nil || errors.Is(mendErr, unpack.ErrLimit) {
			data, err = mended, mendErr
		}
	}
	switch {
	case errors.Is(err, unpack.ErrLimit):
		return err
	case err == nil:
		s.damaged(line, s.add(data, kind))
	case ours.Match(text):
		s.damaged(line, err)
	}
	return nil
}

// damaged notes the error, if there is one.
func (s *scanner) damaged(line int, err error) {
	if err != nil {
		s.note("%s: the object at line %d is damaged: %v", s.name, line, err)
	}
}
