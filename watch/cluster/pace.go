package cluster

import (
	"bufio"
	"context"
	"net"
	"time"
)

const (
	// pace is the least time between two reads of a connection that only trickles.
	pace = 80 * time.Millisecond
	// trickle is what it brings at most in that time: three times the heartbeats of 5,000 nodes.
	trickle = 64 << 10
)

// A pacer lets heartbeats gather in the kernel. Each comes in a packet of its
// own, and waking three goroutines for it costs several times more than decoding it.
//
// It holds one token for each read that need not wait.
type pacer chan struct{}

func newPacer() pacer { return make(pacer, 8) }

// hurry lets the answer to a request through at once.
func (p pacer) hurry() {
	for {
		select {
		case p <- struct{}{}:
		default:
			return
		}
	}
}

func (p pacer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	p.hurry()
	return &pacedConn{Conn: conn, pacer: p, in: bufio.NewReaderSize(conn, trickle)}, nil
}

type pacedConn struct {
	net.Conn
	pacer pacer
	in    *bufio.Reader
	// It has brought got bytes in the period that ends at next.
	got  int
	next time.Time
}

func (c *pacedConn) Read(p []byte) (int, error) {
	if c.in.Buffered() > 0 {
		return c.in.Read(p)
	}
	if wait := time.Until(c.next); wait > 0 && c.got < trickle {
		wakeAt(c.Conn, trickle)
		select {
		case <-c.pacer:
		case <-time.After(wait):
		}
		wakeAt(c.Conn, 1)
	}
	n, err := c.in.Read(p)
	if now := time.Now(); now.After(c.next) {
		c.got, c.next = 0, now.Add(pace)
	}
	c.got += n + c.in.Buffered()
	return n, err
}
