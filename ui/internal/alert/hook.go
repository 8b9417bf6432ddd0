package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"kubevitals/internal/crash"
	"kubevitals/internal/words"
)

// The limits on a command. An outage's first events go at once.
const (
	burst   = 10
	pace    = 6 * time.Second
	backlog = 100
	timeout = 10 * time.Second
	// lastWait is how long the end of the program waits for events that are still queued.
	lastWait = 3 * time.Second
)

// A Hook runs a command for each event, one at a time. The event is its standard input, and no part of its arguments.
type Hook struct {
	command []string
	limiter *rate.Limiter
	timeout time.Duration
	queue   chan Event
	stop    context.CancelFunc
	done    chan struct{}

	mu      sync.Mutex
	dropped int
	err     error
}

// NewHook starts one. Close ends it.
func NewHook(command []string) *Hook {
	return newHook(command, rate.NewLimiter(rate.Every(pace), burst), timeout)
}

func newHook(command []string, limiter *rate.Limiter, timeout time.Duration) *Hook {
	ctx, stop := context.WithCancel(context.Background())
	h := &Hook{
		command: command, limiter: limiter, timeout: timeout, queue: make(chan Event, backlog), stop: stop,
		done: make(chan struct{}),
	}
	go crash.Guard(func() {
		defer close(h.done)
		for e := range h.queue {
			if h.limiter.Wait(ctx) == nil {
				h.run(ctx, e)
			}
		}
	})()
	return h
}

// Send never blocks.
func (h *Hook) Send(e Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.Dropped = h.dropped
	select {
	case h.queue <- e:
		h.dropped = 0
	default:
		h.dropped++
	}
}

func (h *Hook) run(ctx context.Context, e Event) {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	input, err := json.Marshal(e)
	if err == nil {
		cmd := exec.CommandContext(ctx, h.command[0], h.command[1:]...)
		cmd.Stdin, cmd.WaitDelay = bytes.NewReader(append(input, '\n')), time.Second
		if _, err = cmd.Output(); errors.Is(err, exec.ErrWaitDelay) { // it succeeded, and left a child behind
			err = nil
		}
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() != nil {
		err = fmt.Errorf("it was stopped after %s", words.Duration(h.timeout))
	} else if failed && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", err, words.Ends(words.Mask(strings.TrimSpace(string(exit.Stderr))), 200))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err = nil; err != nil {
		h.err = fmt.Errorf("notifyCommand %s failed: %w", h.command[0], err)
	}
}

// Err is why the last run failed, if it did.
func (h *Hook) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

// Close gives what is queued a moment to be sent. No Send may follow.
func (h *Hook) Close() {
	close(h.queue)
	defer time.AfterFunc(lastWait, h.stop).Stop()
	<-h.done
	h.stop()
}
