package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/internal/slim"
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
	// maxEvents bounds the first list of events, which a loop can swell to millions.
	maxEvents = 20_000
)

var (
	errQuiet  = errors.New("the watch was quiet")
	errBehind = errors.New("the watch has fallen behind the server")
)

// A stream follows one resource. Its position outlives a connection.
type stream struct {
	*watcher
	name watch.Stream
	// groups lists the API paths that may serve it, newest first.
	groups []string
	// namespace is empty for the whole cluster.
	namespace string
	// minor streams add detail to findings; they are checked less often.
	minor bool
	// idle is set if its last watch was quiet.
	idle bool

	// Guarded by watcher.mu.
	status   watch.Status
	version  string
	loaded   bool
	limited  bool      // its list was cut at maxEvents
	good     time.Time // when it was last known to be current
	heard    time.Time // when it last brought a change
	wanted   uint64    // a version that the server is known to have reached
	abort    context.CancelCauseFunc
	endpoint string
}

func (s *stream) path(group string) string {
	if s.namespace != "" {
		return group + "/namespaces/" + s.namespace + "/" + string(s.name)
	}
	return group + "/" + string(s.name)
}

// run follows the stream until the link is cut.
func (s *stream) run(link context.Context) {
	retry := backoff{}
	for group := 0; link.Err() == nil; {
		began := time.Now()
		opened, err := s.follow(link, s.path(s.groups[group]))
		if link.Err() != nil {
			return
		}
		lasted := time.Since(began) > time.Second
		if time.Since(began) > time.Minute || errors.Is(err, errQuiet) {
			retry = backoff{}
		}
		switch status := code(err); {
		case status == http.StatusUnauthorized:
			s.cut(err)
		case status == http.StatusNotFound && group+1 < len(s.groups):
			group++
		case status == http.StatusNotFound && s.name != watch.Nodes && s.name != watch.Pods:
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
			if !s.minor {
				s.report(link, watch.Stale, "the server no longer has our place in the "+string(s.name)+" stream; listing again")
			}
			sleep(link, retry.next(err))
		case opened && lasted && status == 0 && !errors.Is(err, errBehind):
			// Watches end routinely. Whether it opens again tells the truth.
		default:
			s.report(link, watch.Stale, s.conn.explain(err))
			sleep(link, retry.next(err))
		}
	}
}

// confine falls back on the user's own namespace, and reports whether there was one to try.
func (s *stream) confine() bool {
	namespaced := s.name == watch.Pods || s.name == watch.DaemonSets || s.name == watch.Events
	if !namespaced || s.namespace != "" || s.home == "" {
		return false
	}
	s.forget()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.namespace = s.home
	return true
}

// needs names the missing right, and widens the stream again for the next try.
func (s *stream) needs() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	reason := "needs list and watch on " + string(s.name)
	if s.name == watch.Leases {
		return reason + " in " + corev1.NamespaceNodeLease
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

func (s *stream) list(link context.Context, path string, relist bool) (string, error) {
	selectors := []string{""}
	if s.name == watch.Events { // the bulk of them, pods' routine ones, tell nothing
		selectors = []string{"involvedObject.kind!=Pod", "involvedObject.kind=Pod,type=Warning"}
	}
	s.send(link, s, watch.Observation{ListStart: s.name}, "")
	var first string
	var limited bool
	for _, selector := range selectors {
		query := url.Values{"limit": {strconv.Itoa(pageSize)}, "fieldSelector": {selector}}
		if !relist {
			// From the server's cache where it has one, which ignores the limit. A
			// relist cannot, since another replica's cache might take us back in time.
			query.Set("resourceVersion", "0")
		}
		for count := 0; ; {
			meta, err := s.page(link, path, query, &count)
			if err != nil {
				return "", err
			}
			first = cmp.Or(first, meta.ResourceVersion)
			full := s.name == watch.Events && count >= maxEvents
			limited = limited || full
			if meta.Continue == "" || full {
				break
			}
			query.Del("resourceVersion")
			query.Set("continue", meta.Continue)
		}
	}
	s.mu.Lock()
	s.limited = limited
	s.mu.Unlock()
	s.send(link, s, watch.Observation{ListEnd: s.name}, first)
	return first, nil
}

// page emits one reply's objects as they arrive, and counts them.
func (s *stream) page(link context.Context, path string, query url.Values, count *int) (metav1.ListMeta, error) {
	ctx, cancel := context.WithCancelCause(link)
	defer cancel(nil)
	stalled := time.AfterFunc(stallLimit, func() { cancel(silence(stallLimit)) })
	defer stalled.Stop()
	resp, err := s.conn.getWith(ctx, path, query, acceptProtobuf, s.conn.acceptGzip())
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer resp.Body.Close()
	body := s.metered(resp.Body, func() { stalled.Reset(stallLimit) })
	meta, err := newReader(s.name, resp.Header.Get("Content-Type"), body, 256<<10).list(func(obj slim.Object) error {
		*count++
		if s.name != watch.Events || *count <= maxEvents {
			o := slim.Observe(obj)
			o.Op = watch.Listed
			s.send(link, s, o, "")
		}
		return nil
	})
	return meta, causeOr(ctx, err)
}

func (s *stream) watch(link context.Context, path, version string, listed bool) (opened bool, err error) {
	ctx, cancel := context.WithCancelCause(link)
	defer cancel(nil)
	quiet, open := quietLimit, openLimit
	if s.minor {
		quiet, open = 24*quietLimit, 6*openLimit
	}
	unanswered := time.AfterFunc(open, func() { cancel(silence(open)) })
	query := url.Values{"watch": {"true"}, "resourceVersion": {version}, "allowWatchBookmarks": {"true"}}
	if s.idle {
		// A server sends a bookmark just before it ends a watch. Without those, a
		// quiet stream's place in a busy cluster would expire.
		query.Set("timeoutSeconds", strconv.Itoa(int(quiet.Seconds())))
	}
	changes := 0
	defer func() { s.idle = changes == 0 || errors.Is(err, errQuiet) }()
	resp, err := s.conn.get(ctx, path, query, acceptProtobuf)
	unanswered.Stop()
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	s.mu.Lock()
	s.abort, s.endpoint = cancel, path
	if s.status.State == watch.Live {
		s.good = s.conn.Now()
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

	events := newReader(s.name, resp.Header.Get("Content-Type"), s.metered(resp.Body, func() { idle.Reset(quiet) }), 16<<10)
	for {
		kind, obj, err := events.event()
		if err != nil {
			if err = causeOr(ctx, err); errors.Is(err, errQuiet) && s.behind() {
				s.forget()
				return true, errBehind
			}
			return true, err
		}
		var o watch.Observation
		if kind != "BOOKMARK" {
			o = slim.Observe(obj)
			changes++
		}
		if kind == "DELETED" {
			o.Op = watch.Deleted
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
	return meter{body, moved, &s.traffic}
}

type meter struct {
	body  io.Reader
	moved func()
	total *atomic.Int64
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	if n > 0 {
		m.total.Add(int64(n))
		m.moved()
	}
	return n, err
}
