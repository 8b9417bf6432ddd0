package listwatch

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// A quiet watch and a dead one look the same. So the server is asked to end one that may be quiet after quietLimit,
// and then has answerLimit to show it: some proxies hold back even its headers until then. A busy watch that falls
// silent is given up after quietLimit, and the next is brief. So one that dies by itself is known within
// fifteen seconds. A dead link is found sooner, by the probe.
const (
	quietLimit  = 5 * time.Second
	answerLimit = 4 * time.Second
	brief       = time.Second
)

var (
	errQuiet  = errors.New("the watch was quiet")
	errBehind = errors.New("the watch has fallen behind the server")
)

// lifetime is how long the next watch is to last. It is 0 for as long as the server likes.
func (s *stream) lifetime(listed bool) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.silenced, !listed && s.status.State != watch.Live:
		return brief
	case s.Slow:
		return 24 * quietLimit
	case s.busy:
		return 0
	}
	return quietLimit
}

func (s *stream) watchQuery(version string, lifetime time.Duration) url.Values {
	query := url.Values{"watch": {"true"}, "resourceVersion": {version}, "allowWatchBookmarks": {"true"}}
	if s.ObjectName != "" {
		query.Set("fieldSelector", s.Selector())
	}
	if s.LabelSelector != "" {
		query.Set("labelSelector", s.LabelSelector)
	}
	if lifetime > 0 { // a server sends a bookmark just before the end, which keeps our place from expiring
		query.Set("timeoutSeconds", strconv.Itoa(int(lifetime.Seconds())))
	}
	return query
}

func (s *stream) watch(link context.Context, path, version string, listed bool) (opened bool, err error) {
	ctx, cancel := context.WithCancelCause(link)
	defer cancel(nil)
	lifetime := s.lifetime(listed)
	if lifetime > brief {
		s.setMark(link, path)
	}
	s.mu.Lock()
	s.abort, s.endpoint = cancel, path
	s.mu.Unlock()
	caughtUp := func() {
		if !s.behind() {
			s.report(ctx, watch.Live, "")
		}
	}
	// A watch may open only to be refused, or to say that our place is gone, so it gets a moment before it is live.
	const moment = 300 * time.Millisecond
	if listed {
		defer time.AfterFunc(moment, caughtUp).Stop()
	}

	limit := words.Either(lifetime > 0, lifetime+words.Either(s.Slow, 6*answerLimit, answerLimit), quietLimit)
	var answered atomic.Bool
	silent := s.client.AfterClear(limit, func() {
		cancel(words.Either[error](answered.Load() || lifetime == 0, errQuiet, transport.Silence(limit)))
	})
	defer silent.Stop()
	changes := 0
	defer func() { s.silenced, s.busy = errors.Is(err, errQuiet), changes > 1 && !errors.Is(err, errQuiet) }()
	resp, err := s.client.Get(ctx, path, s.watchQuery(version, lifetime), accept(s.Source))
	if err != nil {
		return errors.Is(err, errQuiet), err
	}
	defer resp.Body.Close()
	answered.Store(true)
	s.current()
	if listed {
		caughtUp()
	}
	defer time.AfterFunc(moment, caughtUp).Stop()

	body := transport.Meter{Body: resp.Body, Moved: func(int) { silent.Reset() }}
	events := newReader(s.Source, resp.Header.Get("Content-Type"), body, 16<<10)
	for {
		kind, obj, err := events.event()
		if err != nil {
			return true, s.ended(link, transport.CauseOr(ctx, err), caughtUp)
		}
		var o watch.Observation
		if s.mark = (mark{advanced: time.Now()}); kind != "BOOKMARK" {
			o = s.observe(obj, words.Either(kind == "DELETED", watch.Deleted, watch.Changed))
			changes++
		}
		if s.send(link, s, o, obj.GetResourceVersion()) {
			caughtUp()
		}
	}
}

// current notes that a live stream has missed nothing so far.
func (s *stream) current() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status.State == watch.Live {
		s.good = s.client.Now()
	}
}

// ended takes the end of a watch that had opened.
func (s *stream) ended(link context.Context, err error, caughtUp func()) error {
	switch {
	case errors.Is(err, errQuiet) && s.behind():
		s.forget()
		return errBehind
	case err == io.EOF: //nolint:errorlint // only the bare one is the server's own end, between two events
		s.passMark(link)
		s.current()
		caughtUp()
	}
	return err
}

// A mark is a version that the server had at some time. Once quiet watches have covered a good while since, they would
// have brought any change before it, so it serves as a bookmark. Old servers send none, and some proxies drop them.
type mark struct {
	version string
	taken   time.Time
	// advanced is when our place last moved.
	advanced time.Time
}

// markAge is far longer than a server's cache lags, and far shorter than it remembers.
const markAge = 15 * time.Second

func (s *stream) setMark(link context.Context, path string) {
	if s.mark.advanced.IsZero() {
		s.mark.advanced = time.Now()
	}
	if s.mark.version != "" || time.Since(s.mark.advanced) < markAge {
		return
	}
	s.mark.advanced = time.Now() // if this fails, the next try can wait
	if meta, err := s.sample(link, path, 1, func(source.Object) {}); err == nil {
		s.mark.version, s.mark.taken = meta.ResourceVersion, time.Now()
	}
}

func (s *stream) passMark(link context.Context) {
	if s.mark.version != "" && time.Since(s.mark.taken) >= markAge {
		s.send(link, s, watch.Observation{}, s.mark.version)
		s.mark = mark{advanced: s.mark.taken}
	}
}
