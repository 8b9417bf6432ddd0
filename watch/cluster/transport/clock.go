package transport

import (
	"net/http"
	"sync"
	"time"
)

// clock tells the server's time without ever depending on our own wall clock.
type clock struct {
	start time.Time

	mu     sync.Mutex
	offset time.Duration
	set    bool
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.start.Round(0).Add(time.Since(c.start) + c.offset).UTC().Truncate(time.Millisecond)
}

// adjust takes a Date header. After the first, it only ever steps forward, as
// it must when the monotonic clock has slept with the laptop.
func (c *clock) adjust(date string) {
	server, err := http.ParseTime(date)
	if err != nil {
		return
	}
	ahead := server.Add(time.Second / 2).Sub(c.now()) // the header is cut to the second
	c.mu.Lock()
	defer c.mu.Unlock()
	if ahead > 2*time.Second || !c.set && ahead < -2*time.Second {
		c.offset += ahead
	}
	c.set = true
}
