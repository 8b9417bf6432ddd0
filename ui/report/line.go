package report

import (
	"fmt"
	"io"
	"strings"

	"kubevitals/watch/words"
)

// PrintLine writes one line, in which nothing from a cluster can act on the terminal.
func PrintLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, strings.TrimRight(words.Clean(fmt.Sprintf(format, args...)), " "))
}
