package listwatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"kubevitals/internal/source"
	"kubevitals/internal/words"
	"kubevitals/watch"
	"kubevitals/watch/cluster/internal/transport"
)

const (
	// A watch that has been quiet for quietLimit is opened again from where it
	// was, and must answer within openLimit. A quiet watch and a dead one look
	// the same, and together these stay under ten seconds.
	quietLimit = 5 * time.Second
	openLimit  = 4 * time.Second
	// stallLimit ends a list that has sent nothing for that long.
	stallLimit = time.Minute
	pageSize   = 1000
)

var (
	errQuiet  = errors.New("the watch was quiet")
	errBehind = errors.New("the watch has fallen behind the server")
)

// A stream follows one resource. Its position outlives a connection.
type stream struct {
	*watcher
	*source.Source
	// namespace is empty for the whole cluster.
	namespace string
	// idle is set if its last watch was quiet.
	idle bool
	// sent holds what was last emitted of each object of an optional source.
	sent map[watch.Ref]string

	// Guarded by watcher.mu.
	status   watch.Status
	version  string
	loaded   bool
	limited  bool      // its list was cut at its limit
	good     time.Time // when it was last known to be current
	heard    time.Time // when it last brought a change
	wanted   uint64    // a version that the server is known to have reached
	abort    context.CancelCauseFunc
	endpoint string
}

// run follows the stream until the link is cut.
func (s *stream) run(link context.Context) {
	retry := newBackoff()
	s.sent = map[watch.Ref]string{} // the last link may have dropped what it was sent
	for served := 0; link.Err() == nil; {
		began := time.Now()
		opened, err := s.follow(link, s.Path(s.Versions[served], s.namespace))
		if link.Err() != nil {
			return
		}
		lasted := time.Since(began) > time.Second
		if time.Since(began) > time.Minute || errors.Is(err, errQuiet) {
			retry = newBackoff()
		}
		switch status := transport.Code(err); {
		case status == http.StatusUnauthorized:
			s.cut(err)
		case status == http.StatusNotFound && served+1 < len(s.Versions):
			served++
		case status == http.StatusNotFound && s.Name != watch.Nodes && s.Name != watch.Pods:
			s.report(link, watch.Unserved, "")
			return
		case status == http.StatusForbidden && s.confine():
		case status == http.StatusForbidden:
			// The right may yet be granted. Finding out is cheap, unless we may list but not watch.
			pause := time.Minute
			if s.forget() {
				pause *= 30
			}
			s.report(link, watch.Forbidden, s.needs())
			sleep(link, pause)
		case status == http.StatusGone, status == http.StatusGatewayTimeout && opened:
			s.forget()
			if !s.Slow {
				s.report(link, watch.Stale, "the server no longer has our place in the "+string(s.Name)+" stream; listing again")
			}
			sleep(link, delay(retry, err))
		case opened && lasted && status == 0 && !errors.Is(err, errBehind):
			// Watches end routinely. Whether it opens again tells the truth.
		default:
			s.report(link, watch.Stale, s.client.Explain(err))
			sleep(link, delay(retry, err))
		}
	}
}

// confine falls back on the user's own namespace, and reports whether there was one to try.
func (s *stream) confine() bool {
	if !s.Confinable || s.namespace != "" || s.Home == "" {
		return false
	}
	s.forget()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.namespace = s.Home
	return true
}

// needs names the missing right, and widens the stream again for the next try.
func (s *stream) needs() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	reason := "needs " + s.Rights()
	if !s.Confinable {
		return reason
	}
	if s.namespace != "" {
		reason += fmt.Sprintf(", everywhere or in %s (-n or :ns picks another)", s.namespace)
	}
	s.namespace = ""
	return reason
}

// forget drops the stream's place, and reports whether it had one.
func (s *stream) forget() (had bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	had, s.version, s.wanted = s.version != "", "", 0
	return had
}

// follow lists if it must, then watches until that fails.
func (s *stream) follow(link context.Context, path string) (opened bool, err error) {
	s.mu.Lock()
	version, relist := s.version, s.loaded
	s.mu.Unlock()
	listed := version == ""
	if listed {
		if version, err = s.list(link, path, relist); err != nil {
			return false, err
		}
	}
	return s.watch(link, path, version, listed)
}

func (s *stream) watch(link context.Context, path, version string, listed bool) (opened bool, err error) {
	ctx, cancel := context.WithCancelCause(link)
	defer cancel(nil)
	quiet, open := quietLimit, openLimit
	if s.Slow {
		quiet, open = 24*quietLimit, 6*openLimit
	}
	unanswered := time.AfterFunc(open, func() { cancel(transport.Silence(open)) })
	query := url.Values{"watch": {"true"}, "resourceVersion": {version}, "allowWatchBookmarks": {"true"}}
	if s.ObjectName != "" {
		query.Set("fieldSelector", s.Selector())
	}
	if s.LabelSelector != "" {
		query.Set("labelSelector", s.LabelSelector)
	}
	if s.idle {
		// A server sends a bookmark just before it ends a watch. Without those, a
		// quiet stream's place in a busy cluster would expire.
		query.Set("timeoutSeconds", strconv.Itoa(int(quiet.Seconds())))
	}
	changes := 0
	defer func() { s.idle = changes == 0 || errors.Is(err, errQuiet) }()
	resp, err := s.client.Get(ctx, path, query, accept(s.Source))
	unanswered.Stop()
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	s.mu.Lock()
	s.abort, s.endpoint = cancel, path
	if s.status.State == watch.Live {
		s.good = s.client.Now()
	}
	s.mu.Unlock()

	// A resumed watch may open only to say that our place is gone, so it gets a
	// moment to do that before we call it live.
	caughtUp := func() {
		if !s.behind() {
			s.report(ctx, watch.Live, "")
		}
	}
	if listed {
		caughtUp()
	}
	defer time.AfterFunc(300*time.Millisecond, caughtUp).Stop()
	idle := time.AfterFunc(quiet, func() { cancel(errQuiet) })
	defer idle.Stop()

	events := newReader(s.Source, resp.Header.Get("Content-Type"),
		s.metered(resp.Body, func() { idle.Reset(quiet) }), 16<<10)
	for {
		kind, obj, err := events.event()
		if err != nil {
			if err = transport.CauseOr(ctx, err); errors.Is(err, errQuiet) && s.behind() {
				s.forget()
				return true, errBehind
			}
			return true, err
		}
		var o watch.Observation
		if kind != "BOOKMARK" {
			o = s.observe(obj, words.Either(kind == "DELETED", watch.Deleted, watch.Changed))
			changes++
		}
		if s.send(link, s, o, obj.GetResourceVersion()) {
			caughtUp()
		}
	}
}

func (s *stream) behind() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	have, err := strconv.ParseUint(s.version, 10, 64)
	return err == nil && have < s.wanted
}

// metered calls moved whenever bytes arrive, and tells the watcher too.
func (s *stream) metered(body io.Reader, moved func()) io.Reader {
	return transport.Meter{Body: body, Moved: moved, Total: &s.traffic}
}

// observe reduces an object. It returns nothing for a change to what an optional source does not keep.
func (s *stream) observe(obj source.Object, op watch.Op) watch.Observation {
	o := s.Observe(obj)
	o.Op = op
	if o.Item == nil {
		return o
	}
	was, known := s.sent[o.Item.Object]
	s.sent[o.Item.Object] = string(o.Item.Data)
	switch {
	case op == watch.Deleted:
		delete(s.sent, o.Item.Object)
	case op == watch.Changed && known && was == string(o.Item.Data):
		return watch.Observation{}
	}
	return o
}
