package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"kubevitals/watch/unpack"
)

// A scanner finds the JSON, YAML, tables and descriptions in one text, among prompts, prose and logs.
type scanner struct {
	*picture        // collects what is found
	*cursor         // the present line
	name     string // of the file
	// block is the YAML that is being collected, if any.
	block *block
	// objectLines lists the lines that hold objects or containers' logs. They are left out when the text is read again as
	// a node's log.
	objectLines []span
	// queue holds the items that are being decoded.
	queue       []queuedItem
	queuedBytes int
}

// scan adds the text's objects to the picture, and returns the lines that they took.
func (p *picture) scan(f unpack.File, r io.Reader) ([]span, error) {
	s := &scanner{picture: p, cursor: newCursor(r), name: f.Name}
	defer func() {
		p.bytes += s.read
		p.endContainer()
		p.paste.End()
	}()
	err := s.run()
	objectOverLimit := errors.Is(err, errTooLarge) || errors.Is(err, errTooDeep) || errors.Is(err, errTooDense)
	switch {
	case !errors.Is(err, unpack.ErrLimit): // err is nil, since run returns only errors about limits
	case f.Inner != "" && objectOverLimit: // the file is one of an archive or a folder
		p.note("%s: by line %d, %v", f.Name, s.number, err) // one file does not cost the whole bundle
	default:
		return nil, fmt.Errorf("%s: by line %d, %w", f.Name, s.number, err)
	}
	// s.err is the cursor's error in reading the text.
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		if errors.Is(s.err, unpack.ErrLimit) {
			return nil, s.err
		}
		p.note("%s: cut off after %d bytes: %v", f.Name, s.read, s.err)
	}
	return s.objectLines, nil
}

func (s *scanner) run() error {
	for s.next() {
		if err := s.dispatchLine(); err != nil {
			return err
		}
		if err := s.withinLimits(); err != nil {
			return err
		}
	}
	return cmp.Or(s.endYAML(), s.drainQueue())
}

func (s *scanner) withinLimits() error {
	switch {
	// s.read counts this file's bytes, and s.bytes those of the files before it.
	case s.read > maxFile:
		return fileTooLarge("it")
	case s.bytes+s.read > MaxBytes:
		return errTooMuch
	case len(s.observations)+s.paste.Len() > maxObjects:
		return errTooMany
	}
	return nil
}

// dispatchLine passes the present line to the first reader that takes it: that of containers' logs, the open YAML
// block, that of kubectl's tables and descriptions (paste), that of JSON, or a new YAML block.
func (s *scanner) dispatchLine() error {
	// A later piece of a very long line begins nothing.
	if s.continued {
		if s.block != nil {
			return s.growYAML()
		}
		return nil
	}
	if inLog := s.takeContainerLine(s.line); inLog {
		s.mark(s.number)
		return s.endYAML()
	}
	if s.block != nil {
		if isYAML, err := s.continueYAML(); isYAML || err != nil {
			return err
		}
	}
	// A block that is still open here is not surely YAML. It is dropped if the line is kubectl's output or begins JSON.
	_, text := indentation(s.line)
	if bytes.HasPrefix(text, []byte("```")) || bytes.HasPrefix(text, []byte("~~~")) {
		s.paste.Break()
	}
	// The backticks of a code block may share a line with the block's first or last line.
	line := bytes.TrimLeft(bytes.TrimRight(s.line, "`\n"), "`")
	isPasted := s.paste.Line(string(line))
	switch {
	case isPasted:
		s.block = nil
		s.mark(s.number)
	case s.beginsJSON(text):
		s.block = nil
		return s.readJSON()
	case s.block == nil:
		return s.beginYAML()
	}
	return nil
}

// mark adds the lines from first to the present line to objectLines.
func (s *scanner) mark(first int) { s.markSpan(span{first, s.number}) }

// markSpan adds lines to objectLines, and joins them to the last span if the two touch.
func (s *scanner) markSpan(lines span) {
	if last := len(s.objectLines) - 1; last >= 0 && s.objectLines[last].last >= lines.first-1 {
		s.objectLines[last].last = lines.last
	} else {
		s.objectLines = append(s.objectLines, lines)
	}
}
