package lab

import (
	"net"
	"sync/atomic"
)

// A Link is a TCP relay to the API server that can lose everything silently, as a dead VPN does.
type Link struct {
	Address string

	era     atomic.Int64 // odd while it is down
	carried atomic.Int64
}

// Link starts one, on loopback.
func (p *Plane) Link() *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	p.t.Cleanup(func() { _ = listener.Close() })
	l := &Link{Address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", p.Address)
			if err != nil {
				_ = client.Close()
				continue
			}
			born := l.era.Load()
			go l.relay(client, server, born)
			go l.relay(server, client, born)
		}
	}()
	return l
}

// Toggle takes the link down, or brings it up. Connections from before stay dead.
func (l *Link) Toggle() { l.era.Add(1) }

// Bytes counts what it has carried, both ways.
func (l *Link) Bytes() int64 { return l.carried.Load() }

func (l *Link) relay(from, to net.Conn, born int64) {
	defer from.Close()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if l.era.Load() == born && born%2 == 0 {
			l.carried.Add(int64(n))
			if _, writeErr := to.Write(buf[:n]); err != nil || writeErr != nil {
				_ = to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}
