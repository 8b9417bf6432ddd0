package transport

import (
	"bufio"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// packets is a connection that always has another packet of the given size.
type packets struct {
	net.Conn
	size int
}

func (p packets) Read([]byte) (int, error) { return p.size, nil }

func TestOnlyATrickleThatNobodyAskedForIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer()
		tenReads := func(size int) time.Duration {
			conn := packets{size: size}
			began := time.Now()
			c := &pacedConn{Conn: conn, pacer: p, in: bufio.NewReaderSize(conn, trickleBytes)}
			for range 10 {
				_, _ = c.Read(make([]byte, trickleBytes))
			}
			return time.Since(began)
		}
		if small, large := tenReads(500), tenReads(trickleBytes); small != 9*readInterval || large != 0 {
			t.Errorf("heartbeats took %v, and a flood %v", small, large)
		}
		time.AfterFunc(time.Millisecond, func() { p.beginRequest() })
		if took := tenReads(500); took != time.Millisecond {
			t.Errorf("an answer took %v", took)
		}
	})
}
