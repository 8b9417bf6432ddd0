package nodelog

import (
	"bytes"
	"slices"
	"time"

	"kubevitals/watch"
)

// slow is the shortest wait worth noting: half of the usual heartbeat period.
const slow = 5 * time.Second

// requests follows a kubelet's round of reading its Node and writing the status.
type requests struct {
	// pending holds requests whose response, which at --v=7 names no URL, is yet to come.
	pending     []call
	read, write *call
	throttled   time.Duration // since the read
	prompt      int           // rounds in a row in which the write followed the read at once
}

type purpose int

const (
	unrelated purpose = iota
	nodeRead
	statusWrite
	leaseWrite
)

type call struct {
	start     time.Time
	*exchange // nil for unrelated calls, of which only the start matters
}

type exchange struct {
	purpose purpose
	node    string
	// routine marks a form that only the status loop uses.
	routine bool
	end     time.Time
	status  string
	lines   []watch.LogLine
}

// request takes one round_trippers line, in the old wording or the structured one.
func (r *Reader) request(s *process, e *entry) {
	verb, url, status, took, answered := parseRequest(e.message)
	if url == nil && !answered {
		return // headers and bodies
	}
	var c call
	if url != nil {
		s.log.Requests++
		c = call{e.at.Add(-max(took, 0)), classify(verb, url, e)}
		if answered { // --v=9 logs the request as a curl line, and this as its answer
			s.pending = s.pending[:0]
		}
		r.begin(s, c)
	} else if len(s.pending) > 0 {
		c = s.claim(e.at, took)
	}
	if c.exchange != nil {
		c.lines = append(c.lines, r.cite(e))
	}
	switch {
	case !answered:
		if len(s.pending) >= 64 {
			i := max(0, slices.IndexFunc(s.pending, func(c call) bool { return c.exchange == nil }))
			s.pending = slices.Delete(s.pending, i, i+1)
		}
		s.pending = append(s.pending, c)
	case c.exchange != nil:
		c.end, c.status = e.at, string(status)
		if wait := c.end.Sub(c.start); wait >= slow {
			r.note(s, watch.Fact{Kind: watch.SlowServer, Subject: c.status, Seconds: wait.Seconds(), Lines: c.lines})
		}
		if s.write != nil && s.write.exchange == c.exchange {
			r.settle(s)
		}
	}
}

// claim finds the request that a response belongs to: the one that started
// as long ago as the response says it took.
func (s *process) claim(at time.Time, took time.Duration) call {
	best := len(s.pending) - 1
	if took >= 0 {
		off := func(i int) time.Duration { return at.Add(-took).Sub(s.pending[i].start).Abs() }
		for i := range s.pending {
			if off(i) < off(best) {
				best = i
			}
		}
		if off(best) > 500*time.Millisecond {
			return call{} // its request is not in this excerpt
		}
	}
	c := s.pending[best]
	s.pending = slices.Delete(s.pending, best, best+1)
	return c
}

func (r *Reader) begin(s *process, c call) {
	if c.exchange == nil {
		return
	}
	if c.purpose == leaseWrite {
		s.pulse.renewed(c.start)
		return
	}
	if s.write != nil {
		r.settle(s) // its answer never came
	}
	// In a shared process, a controller's calls about other nodes are not the kubelet's.
	if s.node != "" && c.node != s.node && c.node != r.last.host {
		return
	}
	if c.purpose == nodeRead {
		s.read, s.throttled = &c, 0
		return
	}
	s.write, s.node, s.kubelet = &c, c.node, true
}

// settle judges the round that the pending write ends.
func (r *Reader) settle(s *process) {
	read, write := s.read, s.write
	if write == nil {
		return
	}
	s.read, s.write = nil, nil
	// With no answer to the read, the wait may have been the server's.
	if read == nil || read.end.IsZero() || read.node != write.node {
		s.prompt = 0
		return
	}
	pause := write.start.Sub(read.end) - s.throttled
	if pause < slow {
		s.prompt++
		return
	}
	// Recent kubelets write without reading first, so an old read proves nothing
	// by itself; and klog's local time jumps an hour twice a year.
	sameRound := read.routine || write.routine || s.prompt >= 2
	clockChange := (pause - time.Hour).Abs() < slow
	if conflict := len(write.status) >= 3 && write.status[:3] == "409"; conflict || sameRound && !clockChange {
		r.note(s, watch.Fact{
			Kind: watch.KubeletPause, Subject: write.status, Seconds: pause.Seconds(),
			Lines: slices.Concat(read.lines, write.lines),
		})
	}
}

func classify(verb, url []byte, e *entry) *exchange {
	if bytes.Contains(url, []byte("/kube-node-lease/leases/")) && string(verb) == "PUT" {
		return &exchange{purpose: leaseWrite}
	}
	_, rest, ok := bytes.Cut(url, []byte("/api/v1/nodes/"))
	if !ok {
		return nil
	}
	rest, query, _ := bytes.Cut(rest, []byte("?"))
	name, sub, _ := bytes.Cut(rest, []byte("/"))
	cut := bytes.HasSuffix(url, []byte(">")) // by a pager
	if cut && sub == nil && query == nil {
		name = e.host
	}
	switch {
	case string(verb) == "GET" && sub == nil && !bytes.Contains(query, []byte("watch=")):
		return &exchange{purpose: nodeRead, node: string(name), routine: bytes.Contains(query, []byte("resourceVersion=0"))}
	case (string(verb) == "PUT" || string(verb) == "PATCH") && (string(sub) == "status" || cut):
		return &exchange{purpose: statusWrite, node: string(name), routine: string(verb) == "PUT"}
	}
	return nil
}

// parseRequest returns a negative duration where the line gives none.
func parseRequest(m []byte) (verb, url, status []byte, took time.Duration, answered bool) {
	took = -1
	if m[0] == '"' {
		if _, ms, ok := bytes.Cut(m, []byte(" milliseconds=")); ok {
			took = time.Duration(number(ms)) * time.Millisecond
		}
		return value(m, ` verb="`), value(m, ` url="`), value(m, ` status="`), took, bytes.HasPrefix(m, []byte(`"Response"`))
	}
	rest, answered := bytes.CutPrefix(m, []byte("Response Status:"))
	if !answered {
		verb, rest, _ = bytes.Cut(m, []byte(" "))
		if !bytes.HasPrefix(rest, []byte("http")) {
			return nil, nil, nil, took, false
		}
		url, rest, _ = bytes.Cut(rest, []byte(" "))
	}
	status, ms, timed := bytes.Cut(rest, []byte(" in "))
	if timed && bytes.Contains(ms, []byte(" m")) {
		took, answered = time.Duration(number(ms))*time.Millisecond, true
	}
	if !answered && shaped(status, "000") {
		answered = true
	}
	return verb, url, bytes.Trim(status, " >"), took, answered
}

func value(m []byte, key string) []byte {
	_, rest, ok := bytes.Cut(m, []byte(key))
	if !ok {
		return nil
	}
	v, _, _ := bytes.Cut(rest, []byte(`"`))
	return v
}
