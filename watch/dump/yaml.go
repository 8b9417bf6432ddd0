package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// yamlToJSON converts YAML through the parser's syntax tree. In that tree, aliases are not yet written out, so their
// size can be limited, and scalars are still as they were typed, so an ID of 32 zeros does not become a number.
func yamlToJSON(text []byte) ([]byte, error) {
	// Commas and line ends give a rough count of the values, before the parser builds a node for each.
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("\n")) > maxValues {
		return nil, errTooDense
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		if strings.Contains(err.Error(), "exceeded max depth") {
			return nil, errTooDeep
		}
		return nil, err
	}
	var w jsonWriter
	w.value(&root, 0)
	return w.out, w.err
}

// A jsonWriter writes a YAML syntax tree as JSON, and stops at the first limit.
type jsonWriter struct {
	out []byte
	err error
}

// enter follows an alias, and reports whether the limits allow going on.
func (w *jsonWriter) enter(n *yaml.Node, depth int) (*yaml.Node, bool) {
	w.out = append(w.out, ' ') // so that an empty value counts against the limit too
	switch {
	case w.err != nil:
	case len(w.out) > maxObject:
		w.err = errTooLarge
	case depth > maxDepth:
		w.err = errTooDeep
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return n, w.err == nil
}

func (w *jsonWriter) value(n *yaml.Node, depth int) {
	n, ok := w.enter(n, depth)
	switch {
	case !ok:
	case n.Kind == yaml.DocumentNode:
		w.value(n.Content[0], depth)
	case n.Kind == yaml.MappingNode:
		w.out = append(w.out, '{')
		w.fields(n, depth)
		w.close('}')
	case n.Kind == yaml.SequenceNode:
		w.out = append(w.out, '[')
		for _, item := range n.Content {
			w.value(item, depth+1)
			w.out = append(w.out, ',')
		}
		w.close(']')
	case n.Kind == 0 || n.Tag == "!!null": // An empty text has no Kind.
		w.out = append(w.out, "null"...)
	// A number or a boolean is written bare only if JSON allows that spelling.
	case n.Tag != "!!str" && json.Valid([]byte(n.Value)):
		w.out = append(w.out, n.Value...)
	case strings.HasPrefix(n.Value, "“") && strings.HasSuffix(n.Value, "”"): // a word processor's quotes
		w.quote(strings.Trim(n.Value, "“”"))
	default:
		w.quote(n.Value)
	}
}

// fields writes the fields of a mapping, or of all the mappings that a merge key ("<<") names. The Content of a mapping
// holds its keys and values by turns.
func (w *jsonWriter) fields(n *yaml.Node, depth int) {
	n, ok := w.enter(n, depth)
	for i := 0; ok && w.err == nil && i < len(n.Content); i++ {
		key := n.Content[i]
		switch {
		case n.Kind == yaml.SequenceNode: // In "<<: [*a, *b]" there are no keys: each item is a mapping to merge.
			w.fields(key, depth+1)
		case key.Tag == "!!merge":
			i++
			w.fields(n.Content[i], depth+1)
		default:
			i++
			w.quote(key.Value)
			w.out = append(w.out, ':')
			w.value(n.Content[i], depth+1)
			w.out = append(w.out, ',')
		}
	}
}

// close ends an object or an array, and blanks the comma after its last element.
func (w *jsonWriter) close(bracket byte) {
	if trimmed := bytes.TrimRight(w.out, " "); bytes.HasSuffix(trimmed, []byte(",")) {
		w.out[len(trimmed)-1] = ' '
	}
	w.out = append(w.out, bracket)
}

func (w *jsonWriter) quote(text string) {
	w.out, _ = jsontext.AppendQuote(w.out, text) // It replaces invalid UTF-8, which is its only error.
}

// valueLine matches a line with a value, such as "  - name: agent". It captures the indentation with any dashes, the
// key if any, and the value.
var valueLine = regexp.MustCompile(`^( *(?:- +)*)((?:[\w./]\S*|"[^"]*"|'[^']*'): +)?(\S.*)`)

// quoteBadValues quotes each value that the parser refuses by itself, such as the *** of a redaction.
func quoteBadValues(text []byte) []byte {
	var mended []byte
	lines := bytes.SplitAfter(text, []byte("\n"))
	for len(lines) > 0 {
		m := valueLine.FindSubmatch(lines[0])
		if m == nil || opensNesting(m[2], m[3]) {
			mended = append(mended, lines[0]...)
			lines = lines[1:]
			continue
		}
		margin := m[1]
		key := m[2]
		start := m[3]
		end := 1 + continuationLines(lines[1:], len(margin), start)
		value := slices.Concat(start, []byte("\n"), bytes.Join(lines[1:end], nil))
		if yaml.Unmarshal(append([]byte("k: "), value...), &yaml.Node{}) == nil {
			mended = append(mended, bytes.Join(lines[:end], nil)...)
		} else {
			oneLine := bytes.Join(bytes.Fields(value), []byte(" "))
			mended = fmt.Appendf(mended, "%s%s%q\n", margin, key, oneLine)
		}
		lines = lines[end:]
	}
	return mended
}

// opensNesting reports whether a line's value is only the start of nested lines: a bare key, an anchor or a dash.
func opensNesting(key, value []byte) bool {
	bareKey := key == nil && bytes.HasSuffix(value, []byte(":"))
	return bareKey || value[0] == '&' || string(value) == "-"
}

// continuationLines counts the lines in which a value goes on. They are blank, or indented further than its key.
func continuationLines(lines [][]byte, keyIndent int, valueStart []byte) int {
	plain := !bytes.ContainsAny(valueStart[:1], `"'|>[{`)
	for i, line := range lines {
		indent, text := indentation(line)
		if len(text) == 0 {
			continue
		}
		// An unquoted value cannot hold ": ", so such a line begins another field.
		isKey := plain && bytes.Contains(text, []byte(": "))
		if indent <= keyIndent || isKey {
			return i
		}
	}
	return len(lines)
}
