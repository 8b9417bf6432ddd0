package source

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

func init() {
	register(Source{
		Name: watch.Events, Kind: "Event", Resource: "events", Versions: []string{"v1"}, Confinable: true, Slow: true,
		// The bulk of them, pods' routine ones, tell nothing, and a loop can swell them to millions.
		ListSelectors: []string{"involvedObject.kind!=Pod", "involvedObject.kind=Pod,type=Warning"}, ListLimit: 20_000,
		Telltales: []string{"involvedObject"},
		reader:    protobuf(func(e *corev1.Event) watch.Observation { return watch.Observation{Event: event(e)} }),
	})
}

func event(e *corev1.Event) *watch.Event {
	about := e.InvolvedObject
	out := &watch.Event{
		Object: watch.Ref{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}, About: string(about.UID),
	}
	out.Warning = e.Type == corev1.EventTypeWarning
	switch {
	case about.Kind == watch.KindNode:
		out.Object.Namespace, out.By = "", cmp.Or(e.Source.Component, e.ReportingController)
	case out.Warning:
		out.Host = e.Source.Host
	case about.Kind != watch.KindDaemonSet && !watch.MachinePromises(e.Reason):
		return out
	}
	out.UID, out.Reason, out.Message = e.Namespace+"/"+e.Name, e.Reason, message(e.Message)
	out.Count, out.First, out.Last = max(1, int(e.Count)), e.FirstTimestamp.UTC(), e.LastTimestamp.UTC()
	if out.First.IsZero() {
		out.First = e.EventTime.UTC()
	}
	if e.Series != nil {
		out.Count, out.Last = int(e.Series.Count), e.Series.LastObservedTime.UTC()
	}
	if out.Last.IsZero() {
		out.Last = out.First
	}
	// A kubelet stamps events by its own clock; the server's creation time corrects that.
	if made := e.CreationTimestamp.UTC(); e.Source.Component == "kubelet" && out.Count == 1 && !made.IsZero() &&
		out.Last.After(made.Add(time.Minute)) {
		out.First, out.Last = made, made
	}
	return out
}
