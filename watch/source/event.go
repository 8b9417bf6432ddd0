package source

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

// init registers Events as a source. Confinable lets a user with few rights watch one namespace. Slow means that their
// watch is checked less often.
func init() {
	register(Source{
		Name: watch.Events, Kind: "Event", Resource: "events", Versions: []string{"v1"}, Confinable: true, Slow: true,
		// Pods' normal events are the bulk of all events. They tell nothing, and a loop can swell them to millions.
		ListSelectors: []string{"involvedObject.kind!=Pod", "involvedObject.kind=Pod,type=Warning"}, ListLimit: 20_000,
		UniqueFields: []string{"involvedObject"},
		reader:       protobuf(func(e *corev1.Event) watch.Observation { return watch.Observation{Event: event(e)} }),
	})
}

// event reduces an Event. It keeps the details of warnings, of events about nodes and DaemonSets, and of scale-ups.
func event(e *corev1.Event) *watch.Event {
	about := e.InvolvedObject
	out := &watch.Event{
		Object: watch.Ref{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}, About: string(about.UID),
	}
	out.Warning = e.Type == corev1.EventTypeWarning
	switch {
	case about.Kind == watch.KindNode:
		out.Object.Namespace = ""
		out.By = cmp.Or(e.Source.Component, e.ReportingController)
	case out.Warning:
		out.Host = e.Source.Host
	case about.Kind != watch.KindDaemonSet && !watch.IsScaleUpReason(e.Reason):
		return out // this event is only counted
	}
	out.UID = e.Namespace + "/" + e.Name
	out.Message = maskMessage(e.Message)
	AddOccurrences(out, e)
	return out
}

// AddOccurrences sets the event's reason, and how often and when it came. Those come from the old fields, or else from
// the newer EventTime and Series.
func AddOccurrences(out *watch.Event, e *corev1.Event) {
	out.Reason = e.Reason
	out.Count = max(1, int(e.Count))
	out.First = e.FirstTimestamp.UTC()
	out.Last = e.LastTimestamp.UTC()
	if out.First.IsZero() {
		out.First = e.EventTime.UTC()
	}
	if e.Series != nil {
		out.Count = int(e.Series.Count)
		out.Last = e.Series.LastObservedTime.UTC()
	}
	if out.Last.IsZero() {
		out.Last = out.First
	}
	// A kubelet stamps events by its own clock; the server's creation time corrects that.
	made := e.CreationTimestamp.UTC()
	stampedInFuture := !made.IsZero() && out.Last.After(made.Add(time.Minute))
	if e.Source.Component == "kubelet" && out.Count == 1 && stampedInFuture {
		out.First = made
		out.Last = made
	}
}
