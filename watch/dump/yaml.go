package dump

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlToJSON goes through the library's syntax tree, in which aliases are not yet written out,
// and scalars are still as they were typed: an ID of 32 zeros is no number.
func yamlToJSON(text []byte) ([]byte, error) {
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

type jsonWriter struct {
	out []byte
	err error
}

// enter follows an alias, and reports whether there is room to go on.
func (w *jsonWriter) enter(n *yaml.Node, depth int) (*yaml.Node, bool) {
	switch w.out = append(w.out, ' '); { // so that an empty value counts too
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
	case n.Kind == 0 || n.Tag == "!!null":
		w.out = append(w.out, "null"...)
	case n.Tag != "!!str" && json.Valid([]byte(n.Value)):
		w.out = append(w.out, n.Value...)
	case strings.HasPrefix(n.Value, "“") && strings.HasSuffix(n.Value, "”"): // a word processor's quotes
		w.quote(strings.Trim(n.Value, "“”"))
	default:
		w.quote(n.Value)
	}
}

// fields writes those of a mapping, or of all that a merge key names.
func (w *jsonWriter) fields(n *yaml.Node, depth int) {
	n, ok := w.enter(n, depth)
	for i := 0; ok && w.err == nil && i < len(n.Content); i++ {
		switch key := n.Content[i]; {
		case n.Kind == yaml.SequenceNode:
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

func (w *jsonWriter) close(bracket byte) {
	if trimmed := bytes.TrimRight(w.out, " "); bytes.HasSuffix(trimmed, []byte(",")) {
		w.out[len(trimmed)-1] = ' '
	}
	w.out = append(w.out, bracket)
}

func (w *jsonWriter) quote(text string) {
	quoted, _ := json.Marshal(text) // any string can be
	w.out = append(w.out, quoted...)
}

// entry is a line with a value: what comes before its key, the key, and the value.
var entry = regexp.MustCompile(`^( *(?:- +)*)((?:[\w./]\S*|"[^"]*"|'[^']*'): +)?(\S.*)`)

// quoteBadValues makes text of each value that the library refuses by itself, such as the *** of a redaction.
func quoteBadValues(text []byte) (mended []byte) {
	lines := bytes.SplitAfter(text, []byte("\n"))
	for i := 0; i < len(lines); i++ {
		m := entry.FindSubmatch(lines[i])
		if m == nil || bytes.HasSuffix(m[3], []byte(":")) && m[2] == nil || m[3][0] == '&' || string(m[3]) == "-" {
			mended = append(mended, lines[i]...)
			continue
		}
		value := append(bytes.Clone(m[3]), '\n')
		start := i
		for ; i+1 < len(lines); i++ { // a value goes on in the lines that are indented further than its key
			indent, rest := indentation(lines[i+1])
			isKey := !bytes.ContainsAny(value[:1], `"'|>[{`) && bytes.Contains(rest, []byte(": "))
			if len(rest) > 0 && (indent <= len(m[1]) || isKey) {
				break
			}
			value = append(value, lines[i+1]...)
		}
		if yaml.Unmarshal(append([]byte("k: "), value...), &yaml.Node{}) == nil {
			mended = append(mended, bytes.Join(lines[start:i+1], nil)...)
		} else {
			mended = append(append(mended, m[1]...), m[2]...)
			mended = append(strconv.AppendQuote(mended, string(bytes.Join(bytes.Fields(value), []byte(" ")))), '\n')
		}
	}
	return mended
}
