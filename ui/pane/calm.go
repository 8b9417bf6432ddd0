package pane

import (
	"strings"

	"kubevitals/ui/frame"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// calm says that all is well only if we can see that it is.
func calm(f *frame.Frame) term.Line {
	for _, stream := range session.EssentialStreams {
		switch status := f.Streams[stream]; status.State {
		case watch.Live:
		case watch.Loading:
			return term.Faint.Text("Nothing so far. Loading %s: %d pods read.", stream, f.PodCount)
		case watch.Failed, watch.Stale:
			return term.Warn.Text("Cannot tell. Retrying by itself; :ctx opens another context, q quits.")
		default:
			if !f.Has(watch.Nodes) && !f.Has(watch.DaemonSets) && f.Session.Conn != nil {
				return term.Warn.Text("You may see neither nodes nor DaemonSets here. If you have a namespace, type :ns NAME.")
			}
			return term.Warn.Text("Nothing wrong in what can be seen, which leaves out the %s.", stream)
		}
	}
	ready, all := f.ReadyNodes()
	verdict := term.Good.Text("All is well: %d of %s Ready, %s.", ready, words.Count(all, "node"),
		words.Count(len(f.DaemonSetRows), "DaemonSet"))
	if ready < all {
		verdict = term.Normal.Text("Nothing unexpected: %d of %s Ready, and the rest are listed here with their reasons.",
			ready, words.Count(all, "node"))
	}
	if f.Muted > 0 {
		verdict = term.Normal.Text("Nothing but %s; M shows those muted by key.", words.Count(f.Muted, "muted finding"))
	}
	if f.Session.Conn == nil && f.Covers().Changes {
		verdict = verdict.And(term.Normal, " { and } jump to the recording's findings.")
	}
	return verdict
}

// coverage says what a calm verdict rests on, and what it could not look at.
func coverage(f *frame.Frame) term.Line {
	var checked, missed []string
	note := func(seen bool, what string) {
		if seen {
			checked = append(checked, what)
		} else {
			missed = append(missed, what)
		}
	}
	note(f.Has(watch.Nodes), "readiness")
	note(f.SeesHeartbeats() && f.Covers().Changes, "heartbeats")
	note(f.Has(watch.Pods), words.Either(f.Has(watch.Pods), words.Count(f.PodCount, "pod"), "pods"))
	note(f.Has(watch.Events), "events")
	note(f.Has(watch.CSRs), "CSRs")
	sampled := 0
	for _, n := range f.AllNodes {
		sampled += words.Bit(n.LastSample() != nil)
	}
	switch {
	case f.ProxyDenied:
		note(false, "nodes' load and logs, which need get on nodes/proxy")
	case sampled == 0:
		note(false, "nodes' load"+words.Either(f.Session.Conn != nil, ", so far", ""))
	default:
		note(true, words.Either(sampled == len(f.AllNodes), "every node's load", "the load of "+words.Count(sampled, "node")))
	}
	for _, from := range source.All() {
		if from.Optional() && from.Status(f.Snapshot).State == watch.Forbidden {
			note(false, "some optional sources; :status lists them")
			break
		}
	}
	l := term.Faint.Text("Checked: %s.", strings.Join(checked, ", "))
	if len(missed) > 0 {
		l = l.And(term.Faint, " Not checked: %s.", strings.Join(missed, "; "))
	}
	return l
}
