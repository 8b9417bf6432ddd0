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
)

// A quiet watch and a dead watch look the same. So the server is asked to end a watch that may be quiet after
// quietLimit, and then has answerLimit more to answer: some proxies hold back even the headers until the end.
// A busy watch that falls silent is given up after quietLimit, and the next watch is brief. A watch that dies
// by itself is thus known within fifteen seconds. A dead link is found sooner, by the probe.
const (
	quietLimit    = 5 * time.Second
	answerLimit   = 4 * time.Second
	briefLifetime = time.Second
)

var (
	errQuiet    = errors.New("the watch was quiet")
	errBehind   = errors.New("the watch has fallen behind the server")
	errCutShort = errors.New("each watch is ended as soon as it opens; check the API server, and any proxy in front of it")
)

// A busy server ends a watch early when a burst fills that watch's buffer. Nothing is lost, since the next one resumes
// from the same place. So the stream stays live until maxCutShort in a row have ended at once, with no change.
const (
	maxCutShort = 8
	resumeAfter = time.Second / 4
)

// lasted reports whether a watch has run for about as long as the shortest one that we ask for.
func lasted(began time.Time) bool { return time.Since(began) > briefLifetime*9/10 }

// lifetime is how long the next watch is to last. It is 0 for as long as the server likes, which suits a busy stream,
// since its changes prove it alive. It is brief while the stream's health is in doubt, since a clean end proves that
// too. listed means that a list has just ended.
func (s *stream) lifetime(listed bool) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.silenced: // the last watch fell silent, and was given up
		return briefLifetime
	case !listed && s.status.State != watch.Live:
		return briefLifetime
	case s.Slow:
		return 24 * quietLimit // two minutes, since a Slow source only adds detail
	case s.busy:
		return 0
	}
	return quietLimit
}

// silenceLimit is how long a watch with the given lifetime may send nothing before we give it up.
func (s *stream) silenceLimit(lifetime time.Duration) time.Duration {
	switch {
	case lifetime == 0:
		return quietLimit
	case s.Slow:
		return lifetime + 6*answerLimit
	}
	return lifetime + answerLimit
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

// watch runs one watch from the resourceVersion until it ends. listed says whether a list has just given that version.
// opened reports whether the server accepted the watch.
//
// link lasts as long as the connection to the server, and ctx only as long as this watch. What has been received is
// passed on under link, so that ending a quiet watch loses none of it.
func (s *stream) watch(link context.Context, path, version string, listed bool) (opened bool, err error) {
	ctx, cancel := context.WithCancelCause(link)
	defer cancel(nil)
	lifetime := s.lifetime(listed)
	if lifetime > briefLifetime {
		s.setMark(link, path)
	}
	s.mu.Lock()
	s.abort = cancel
	s.endpoint = path
	s.mu.Unlock()
	reportLive := func() {
		if !s.serverHasNewer() {
			s.report(ctx, watch.Live, "")
		}
	}
	const moment = 300 * time.Millisecond
	// After a list the stream is current. It is called live when the watch opens, or after a moment if that is sooner.
	if listed {
		defer time.AfterFunc(moment, reportLive).Stop()
	}

	// Silence from a watch that has opened is errQuiet, and routine. Silence in place of an answer is a failure, unless
	// the watch has no lifetime, and so no end by which the answer is due.
	limit := s.silenceLimit(lifetime)
	var answered atomic.Bool
	silenceTimer := s.client.AfterClearTime(limit, func() {
		if answered.Load() || lifetime == 0 {
			cancel(errQuiet)
		} else {
			cancel(transport.Silence(limit))
		}
	})
	defer silenceTimer.Stop()
	// How this watch went decides the lifetime of the next.
	changes := 0
	defer func() { s.noteEnd(changes, err) }()
	began := time.Now()
	resp, err := s.client.Get(ctx, path, s.watchQuery(version, lifetime), acceptHeader(s.Source))
	if err != nil {
		onlyQuiet := errors.Is(err, errQuiet) // This counts as opened, since a proxy may hold back the headers.
		return onlyQuiet, err
	}
	defer resp.Body.Close()
	answered.Store(true)
	s.markCurrent()
	if listed {
		reportLive()
	}
	// A resumed watch may open and then send an error, such as that our resourceVersion has expired. So it must stay open
	// for a moment before the stream is called live.
	defer time.AfterFunc(moment, reportLive).Stop()

	body := transport.ProgressReader{Body: resp.Body, OnRead: func(int) { silenceTimer.Reset() }}
	const bufferSize = 16 << 10
	events := newReplyReader(s.Source, resp.Header.Get("Content-Type"), body, bufferSize)
	changes, err = s.emitEvents(link, events, reportLive)
	return true, s.handleWatchEnd(link, transport.CauseOr(ctx, err), began, reportLive)
}

// noteEnd remembers how a watch went.
func (s *stream) noteEnd(changes int, err error) {
	s.silenced = errors.Is(err, errQuiet)
	s.busy = changes > 1 && !s.silenced
	if errors.Is(err, errCutShort) && changes == 0 {
		s.cutShort++
	} else {
		s.cutShort = 0
	}
}

// emitEvents emits a watch's events until it ends, and counts the changes among them. It calls reportLive after each
// event that comes while the stream is not live yet.
func (s *stream) emitEvents(link context.Context, events *replyReader, reportLive func()) (changes int, err error) {
	for {
		kind, obj, err := events.event()
		if err != nil {
			return changes, err
		}
		// The event brings a resourceVersion, so any mark that stood in for one is dropped.
		s.mark = mark{advanced: time.Now()}
		var o watch.Observation
		if kind != "BOOKMARK" {
			op := watch.Changed
			if kind == "DELETED" {
				op = watch.Deleted
			}
			o = s.observe(obj, op)
			changes++
		}
		// send is the watcher's, which all streams share. An empty observation only moves the stream's version on.
		if notLiveYet := s.send(link, s, o, obj.GetResourceVersion()); notLiveYet {
			reportLive()
		}
	}
}

// markCurrent notes that a live stream has missed nothing so far.
func (s *stream) markCurrent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status.State == watch.Live {
		s.lastCurrent = s.client.Now()
	}
}

// handleWatchEnd handles the error that ended a watch which had opened, and returns the error to report.
func (s *stream) handleWatchEnd(link context.Context, err error, began time.Time, reportLive func()) error {
	endedByServer := err == io.EOF //nolint:errorlint // only a bare EOF is the server's own end, between two events
	switch {
	case errors.Is(err, errQuiet) && s.serverHasNewer():
		s.forgetVersion() // The watch has missed changes, so only a new list will do.
		return errBehind
	case endedByServer && !lasted(began):
		return errCutShort
	case endedByServer:
		s.passMark(link)
		s.markCurrent()
		reportLive()
	}
	return err
}

// A mark stands in for a bookmark, since old servers send none and some proxies drop them. It is a resourceVersion
// that the server had at the time taken. Once quiet watches have covered markAge since then, they would have
// brought any change before that version, so the stream may resume from it.
type mark struct {
	version string
	taken   time.Time
	// advanced is when the stream's resourceVersion last moved.
	advanced time.Time
}

// markAge is far longer than a server's cache lags, and far shorter than it remembers.
const markAge = 15 * time.Second

// setMark asks the server for its resourceVersion, if the stream's own has not moved for markAge.
func (s *stream) setMark(link context.Context, path string) {
	if s.mark.advanced.IsZero() {
		s.mark.advanced = time.Now()
	}
	if s.mark.version != "" || time.Since(s.mark.advanced) < markAge {
		return
	}
	s.mark.advanced = time.Now() // if this fails, the next try can wait
	const limit = 1              // Only the list's resourceVersion is wanted.
	if meta, err := s.listUncached(link, path, limit, func(source.Object) {}); err == nil {
		s.mark.version = meta.ResourceVersion
		s.mark.taken = time.Now()
	}
}

// passMark moves the stream to its mark, if the mark is old enough.
func (s *stream) passMark(link context.Context) {
	if s.mark.version != "" && time.Since(s.mark.taken) >= markAge {
		s.send(link, s, watch.Observation{}, s.mark.version)
		s.mark = mark{advanced: s.mark.taken}
	}
}
