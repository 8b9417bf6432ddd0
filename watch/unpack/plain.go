package unpack

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/mholt/archives"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file undoes what saving does to text: compression, UTF-16 and byte order marks.

// compressions have a signature. The library also guesses at brotli and zlib, for which it would take some texts.
var compressions = []archives.Compression{
	archives.Gz{}, archives.Xz{}, archives.Bz2{}, archives.Lz4{},
	archives.Zstd{DecoderOptions: []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64 << 20)}},
}

// Is reports whether a file that begins so is in that format.
func Is(format archives.Format, head []byte) bool {
	match, _ := format.Match(context.Background(), "", bytes.NewReader(head)) // too short is no match
	return match.ByStream
}

// Compression returns that of a file that begins so, or nil.
func Compression(head []byte) archives.Compression {
	for _, c := range compressions {
		if Is(c, head) {
			return c
		}
	}
	return nil
}

// Text returns r's content as UTF-8.
func Text(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	head, _ := in.Peek(8) // an error comes again when it is read
	r = in
	if c := Compression(head); c != nil {
		var err error
		if r, err = c.OpenReader(in); err != nil {
			return nil, fmt.Errorf("damaged compressed data: %w", err)
		}
	}
	return bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10), nil
}
