package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"kubevitals/watch/words"
)

// Schema is the version of every JSON document that we print.
const Schema = 1

// PrintLine writes one line, in which nothing from a cluster can act on the terminal.
func PrintLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, strings.TrimRight(words.Clean(fmt.Sprintf(format, args...)), " "))
}

// WriteJSON writes a value as indented JSON, with nothing in it that a terminal would obey.
func WriteJSON(w io.Writer, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, r := range text.String() {
		if needsEscape(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r) // Flush reports the error.
		}
	}
	return out.Flush()
}

// needsEscape reports whether r is a control character that encoding/json leaves as it is.
func needsEscape(r rune) bool {
	const del = 0x7f
	if r < del {
		return false
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}
