package lab

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/watch/cluster/login"
)

// A Link is a TCP relay to the API server. It can be slow, break its connections, or lose everything silently, as
// a dead VPN does.
type Link struct {
	Address string

	plane   *Plane
	era     atomic.Int64 // odd while it is down
	carried atomic.Int64
	breakAt atomic.Int64

	mu    sync.Mutex
	rate  float64 // bytes a second, or 0 for no limit
	delay time.Duration
	free  [2]time.Time // when each direction has sent all that it has been given
}

// Link starts one, on loopback.
func (p *Plane) Link() *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	p.t.Cleanup(func() { _ = listener.Close() })
	l := &Link{Address: listener.Addr().String(), plane: p}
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
			go l.relay(client, server, born, 0)
			go l.relay(server, client, born, 1)
		}
	}()
	return l
}

// Config is the plane's for Admin, by way of the link.
func (l *Link) Config() *rest.Config {
	config := l.plane.Config(Admin)
	config.Host = "https://" + l.Address
	return config
}

// Target is likewise.
func (l *Link) Target() login.Target {
	target := l.plane.Target(Admin)
	target.Load = func() (*rest.Config, error) { return l.Config(), nil }
	return target
}

// Kubeconfig is likewise.
func (l *Link) Kubeconfig() string {
	token := l.plane.Config(Admin).BearerToken
	_, port, _ := net.SplitHostPort(l.Address) // the listener's own
	return l.plane.Kubeconfig("link-"+port, func(c *api.Cluster, user *api.AuthInfo) {
		c.Server, user.Token = "https://"+l.Address, token
	})
}

// Toggle takes the link down, or brings it up. Connections from before stay dead.
func (l *Link) Toggle() { l.era.Add(1) }

// Shape limits it to that many bytes a second each way, which all its connections share, and adds a delay.
func (l *Link) Shape(rate float64, roundTrip time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rate, l.delay = rate, roundTrip/2
}

// BreakAfter closes the connection that is in use once it has carried that many more bytes.
func (l *Link) BreakAfter(bytes int64) { l.breakAt.Store(l.carried.Load() + bytes) }

// Bytes counts what it has carried, both ways.
func (l *Link) Bytes() int64 { return l.carried.Load() }

// send waits for the line to be free, and returns when that many bytes arrive.
func (l *Link) send(direction, bytes int) time.Time {
	l.mu.Lock()
	free := &l.free[direction]
	if late := time.Now().Add(-10 * time.Millisecond); free.Before(late) { // sleeps overshoot
		*free = late
	}
	if l.rate > 0 {
		*free = free.Add(time.Duration(float64(bytes) / l.rate * float64(time.Second)))
	}
	sent, delay := *free, l.delay
	l.mu.Unlock()
	time.Sleep(time.Until(sent))
	return time.Now().Add(delay)
}

type packet struct {
	data    []byte
	arrives time.Time
}

func (l *Link) relay(from, to net.Conn, born int64, direction int) {
	up := func() bool { return l.era.Load() == born && born%2 == 0 }
	underWay := make(chan packet, 1024)
	defer close(underWay)
	go func() {
		defer from.Close()
		for p := range underWay {
			if time.Sleep(time.Until(p.arrives)); !up() {
				continue
			}
			_, err := to.Write(p.data)
			carried, at := l.carried.Add(int64(len(p.data))), l.breakAt.Load()
			if err != nil || at > 0 && carried >= at && l.breakAt.CompareAndSwap(at, 0) {
				_, _ = from.Close(), to.Close()
			}
		}
		if up() {
			_ = to.Close()
		}
	}()
	for {
		data := make([]byte, 8<<10)
		n, err := from.Read(data)
		if n > 0 {
			underWay <- packet{data[:n], l.send(direction, n)}
		}
		if err != nil {
			return
		}
	}
}
