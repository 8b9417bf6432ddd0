package unpack

import (
	"bufio"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns r's content as UTF-8. It undoes what saving does to a text: compression, UTF-16 and byte order marks.
func Text(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	head, _ := in.Peek(8) // an error comes again when it is read
	r = in
	if c := compressionOf(head); c != nil {
		decompressed, err := c.open(in)
		if err != nil {
			return nil, fmt.Errorf("damaged compressed data: %w", err)
		}
		r = decompressed
	}
	return bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10), nil
}
