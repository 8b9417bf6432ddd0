package listwatch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/source"
)

// A stream lists and watches one resource. Its resourceVersion outlives a connection. Its methods take link, the
// context of the present connection, which ends when that connection is found dead.
type stream struct {
	*watcher
	*source.Source
	// namespace is empty for the whole cluster.
	namespace string
	// busy is set if the last watch brought changes until its end, and silenced if that watch had to be given up.
	busy, silenced bool
	// cutShort counts the watches in a row that the server has ended at once, and that brought no change.
	cutShort int
	// mark stands in for bookmarks where none come.
	mark mark
	// backlog tells from the delays of heartbeats whether the link is too slow.
	backlog backlog
	// breaks counts the connections that broke before the stream had loaded.
	breaks int
	// sent holds what was last emitted of each object of an optional source.
	sent map[watch.Ref]string

	// Guarded by watcher.mu.
	status        watch.Status
	version       string // the resourceVersion to resume from; empty if the stream must list
	loaded        bool
	limited       bool                    // the list was cut at the source's ListLimit
	lastCurrent   time.Time               // when the stream was last known to be current
	lastChange    time.Time               // when the stream last brought a change
	serverVersion uint64                  // a resourceVersion that the server is known to have reached
	abort         context.CancelCauseFunc // ends the present watch
	endpoint      string                  // the path of the present watch
}

// run follows the stream until the link is cut.
func (s *stream) run(link context.Context) {
	retry := newBackoff()
	s.sent = map[watch.Ref]string{} // what was emitted as the last link ended may have been dropped
	s.awaitTurn(link)
	versionIndex := 0 // the index of the API version that we try
	for link.Err() == nil {
		began := time.Now()
		opened, err := s.listAndWatch(link, s.Path(s.Versions[versionIndex], s.namespace))
		if link.Err() != nil {
			return
		}
		if time.Since(began) > time.Minute || errors.Is(err, errQuiet) {
			retry = newBackoff()
		}
		status := transport.StatusCode(err)
		// status is 0 unless the server sent an error. A 504 in an open watch counts as 410 Gone, so we list again.
		timedOutInWatch := opened && status == http.StatusGatewayTimeout
		versionExpired := status == http.StatusGone || timedOutInWatch
		endedRoutinely := opened && lasted(began) && status == 0 && !errors.Is(err, errBehind)
		alwaysServed := s.Name == watch.Nodes || s.Name == watch.Pods // For these, a 404 is a failure like any other.
		switch {
		case status == http.StatusUnauthorized:
			s.cut(err) // ends the link, so that the watcher logs in again
		case status == http.StatusNotFound && versionIndex+1 < len(s.Versions):
			versionIndex++
		case status == http.StatusNotFound && !alwaysServed:
			s.report(link, watch.Unserved, "")
			return
		case status == http.StatusForbidden:
			s.handleForbidden(link)
		case versionExpired:
			s.forgetVersion()
			if !s.Slow { // A Slow source only adds detail, so it is not reported as stale meanwhile.
				s.report(link, watch.Stale, "the server no longer has our place in the "+string(s.Name)+" stream; listing again")
			}
			sleep(link, retryDelay(retry, err))
		case errors.Is(err, errCutShort) && s.cutShort < maxCutShort:
			sleep(link, resumeAfter)
		case endedRoutinely:
			// Whether the next watch opens will show if anything is wrong.
		default:
			s.mu.Lock()
			if link.Err() == nil {
				s.fail(err)
			}
			s.mu.Unlock()
			sleep(link, retryDelay(retry, err))
		}
	}
}

// handleForbidden falls back on the user's own namespace, or else reports the missing right and waits.
func (s *stream) handleForbidden(link context.Context) {
	if s.confineToHome() {
		return
	}
	// The right may yet be granted. Finding out is cheap, unless we may list but not watch.
	pause := time.Minute
	if listed := s.forgetVersion(); listed {
		pause = 30 * time.Minute
	}
	s.report(link, watch.Forbidden, s.missingRight())
	sleep(link, pause)
}

// fail marks the stream as stale or failed. A connection that breaks during the first load is no reason to give up,
// so the stream then stays loading. The caller holds mu.
func (s *stream) fail(err error) {
	const maxBreaks = 3
	hasConnected := s.server.ID != ""
	if s.status.State == watch.Loading && transport.IsBrokenConnection(err, hasConnected) && s.breaks < maxBreaks {
		s.breaks++
		return
	}
	s.setStatus(watch.Stale, s.client.Explain(err))
}

// confineToHome limits the stream to the user's own namespace, and reports whether there was one to try.
func (s *stream) confineToHome() bool {
	if !s.Confinable || s.namespace != "" || s.Home == "" {
		return false
	}
	s.forgetVersion()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.namespace = s.Home
	return true
}

// missingRight names the missing right. It also undoes confineToHome, so that the next try asks for all namespaces.
func (s *stream) missingRight() string {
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

// forgetVersion drops the stream's resourceVersion, so that it lists again. It reports whether the stream had one.
func (s *stream) forgetVersion() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	had := s.version != ""
	s.version = ""
	s.serverVersion = 0
	s.mark = mark{}
	return had
}

// listAndWatch lists if it must, then watches until that fails. opened reports whether the watch had begun.
func (s *stream) listAndWatch(link context.Context, path string) (opened bool, err error) {
	s.mu.Lock()
	version := s.version
	relist := s.loaded
	s.mu.Unlock()
	listed := version == ""
	if listed && !relist && s.Name == watch.Pods {
		s.preview(link, path)
	}
	if listed {
		version, err = s.list(link, path, relist)
		if err != nil {
			return false, err
		}
	}
	return s.watch(link, path, version, listed)
}

// serverHasNewer reports whether the server is known to have a newer resourceVersion than the stream has.
func (s *stream) serverHasNewer() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	have, err := strconv.ParseUint(s.version, 10, 64)
	return err == nil && have < s.serverVersion
}

// observe reduces an object to an observation. The observation is empty if the change is only
// in fields that an optional source does not keep.
func (s *stream) observe(obj source.Object, op watch.Op) watch.Observation {
	o := s.Observe(obj)
	o.Op = op
	s.suspects.note(obj, o)
	if o.Lease != nil && s.backlog.linkIsBehind(o, s.client.Now()) {
		s.client.NoteCongestion()
	}
	// Only an optional source's observations have an Item.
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
