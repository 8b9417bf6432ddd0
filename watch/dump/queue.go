package dump

import (
	"errors"

	"kubevitals/watch/process"
	"kubevitals/watch/unpack"
)

// This file decodes the items of a list on all cores, while the scanner finds the next. They are added to the picture
// in their order.

// The queue is bounded, so that a long list is never in memory whole.
const (
	maxQueuedItems = 32
	maxQueuedBytes = 2 << 20
)

// A queuedItem is being decoded.
type queuedItem struct {
	line, size int
	decoded    chan document
}

// enqueue begins to decode the item at that line, which has that many bytes. Like drainQueue, it notes damage, and
// returns only errors about a limit.
func (s *scanner) enqueue(line, size int, decode func() document) error {
	for len(s.queue) == maxQueuedItems || (len(s.queue) > 0 && s.queuedBytes+size > maxQueuedBytes) {
		if err := s.addFirstQueued(); err != nil {
			return err
		}
	}
	item := queuedItem{line: line, size: size, decoded: make(chan document, 1)}
	s.queue = append(s.queue, item)
	s.queuedBytes += size
	go process.Guard(func() { item.decoded <- decode() })()
	return nil
}

// drainQueue adds all the items that are being decoded.
func (s *scanner) drainQueue() error {
	for len(s.queue) > 0 {
		if err := s.addFirstQueued(); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) addFirstQueued() error {
	item := s.queue[0]
	s.queue = s.queue[1:]
	s.queuedBytes -= item.size
	doc := <-item.decoded
	if errors.Is(doc.err, unpack.ErrLimit) {
		s.queue = nil
		s.number = item.line // The error is told with the present line.
		return doc.err
	}
	s.noteDamage(item.line, s.add(doc))
	return nil
}
