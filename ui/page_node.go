package ui

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func (d *dashboard) showNode(ref watch.Ref) {
	s := d.session
	s.Focus(ref.Name)
	d.push(&page{title: "Node " + ref.Name, object: ref, closed: func() { s.Focus("") }, build: func(f *frame, s *sheet) {
		n := f.Node(ref.Name)
		if n == nil {
			s.para(text(faint, "%s", either(f.Has(watch.Nodes), "There is no such node.", "Loading.")))
			return
		}
		f.nodeSheet(s, n)
	}})
}

func (f *frame) nodeSheet(s *sheet, n *watch.NodeRecord) {
	state := text(readinessStyle(n.Readiness()), "%s", n.Readiness()).and(normal, " for %s", words.Duration(f.AsOf().Sub(n.Since())))
	if n.Node != nil && n.Leaving() != "" {
		state = state.and(warn, ", %s", n.Leaving())
	} else if n.Node != nil && n.Node.Unschedulable {
		state = state.and(warn, ", cordoned")
	}
	const label = 11
	s.pair(label, "State", state)
	s.pair(label, "Last "+windowWords(f.window), f.timeline(n, s.width-label))
	if f.SeesHeartbeats() {
		s.pair(label, "Heartbeat", f.lagOf(n).and(faint, "  %s", f.sources(n)))
	} else {
		s.pair(label, "Heartbeat", text(warn, "leases %s", f.Streams[watch.Leases].Why()))
	}
	s.pair(label, "Grace", text(normal, "%s", words.Duration(f.Grace.Period)).and(faint, " (%s)", f.Grace.Source))
	about := f.About(watch.NodeRef(n.Name))
	s.findings("Findings", about, watch.NodeRef(n.Name))
	f.plot(s, n)
	for _, g := range about {
		s.checks(g)
	}

	s.heading("Transitions")
	for _, t := range slices.Backward(n.Transitions) {
		s.timed(t.At, f.Now, text(readinessStyle(t.To), "%s", t.To).and(faint, " %s%s", t.Reason, either(t.Remembered, " (remembered)", "")))
	}
	if n.Forgotten {
		s.para(text(faint, "Earlier ones are beyond the limit of the history."))
	}
	if n.Node != nil {
		f.nodeFacts(s, n.Node)
	}
	s.heading("Pods: %d", len(n.Pods))
	if !f.Has(watch.Pods) {
		s.para(text(warn, "pods %s", f.Streams[watch.Pods].Why()))
	}
	pods := slices.SortedFunc(slices.Values(n.Pods), func(a, b *watch.Pod) int {
		return cmp.Or(b2i(a.Ready)-b2i(b.Ready), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	links(s, pods, func(p *watch.Pod) string { return p.Ref().String() }, func(p *watch.Pod) (row, func() line) {
		return row{id: p.UID, object: p.Ref()}, func() line { return append(text(normal, "%s  ", p.Ref()), podState(p)...) }
	}, 2)
	s.events(f, n.Events)
}

func (f *frame) nodeFacts(s *sheet, n *watch.Node) {
	s.heading("Conditions")
	for _, c := range n.Conditions {
		s.pair(20, c.Type, text(normal, "%s since %s", c.Status, clock(c.Since)).and(faint, "  %s", c.Message))
	}
	s.heading("Identity")
	var taints []string
	for _, t := range n.Taints {
		taints = append(taints, t.ToString())
	}
	id := n.Identity
	for _, p := range [][2]string{
		{"UID", n.UID}, {"Address", id.Address}, {"externalID", id.ExternalID}, {"providerID", id.ProviderID}, {"Machine ID", id.MachineID},
		{"System UUID", id.SystemUUID}, {"Boot ID", id.BootID}, {"Kubelet", n.Kubelet}, {"Runtime", n.Runtime},
		{"Taints", cmp.Or(strings.Join(taints, " "), "none")}, {"Labels", strings.Join(words.Pairs(n.Labels), " ")},
	} {
		if p[1] != "" {
			s.pair(13, p[0], text(normal, "%s", p[1]))
		}
	}
}

// plot sets the node's load against its heartbeat lag, on one time axis.
func (f *frame) plot(s *sheet, n *watch.NodeRecord) {
	const label, figure = 11, 16
	count := s.width - label - figure
	if count < 4 || f.Server.Still {
		return
	}
	window := min(f.window, max(time.Minute, f.Now.Sub(f.Began).Truncate(time.Minute)+time.Minute))
	start, step := f.cells(count, window)
	s.heading("Load against lag, last %s", windowWords(window))
	draw := func(name string, floor float64, unit func(float64) string, at func(time.Time) float64) {
		values := make([]float64, count)
		for i := range values {
			values[i] = at(start.Add(step * time.Duration(i+1)))
		}
		peak := slices.Max(values)
		if peak >= 0 {
			s.pair(label, name, text(accent, "%s", f.glyphs.spark(values, max(peak, floor))).and(faint, " max %s", unit(peak)))
		}
	}
	draw("Lag", f.Grace.Period.Seconds(), func(v float64) string { return fmt.Sprintf("%.0fs", v) }, func(t time.Time) float64 {
		i, _ := slices.BinarySearchFunc(n.Beats, t, func(b watch.Beat, t time.Time) int { return b.At().Compare(t) })
		if i == 0 || i < len(n.Beats) && n.Beats[i].Resumed || t.After(f.AsOf().Add(step)) {
			return -1
		}
		return t.Sub(n.Beats[i-1].At()).Seconds()
	})
	sampled := func(disk bool, of func(*watch.Sample) float64) func(time.Time) float64 {
		return func(t time.Time) float64 {
			i, _ := slices.BinarySearchFunc(n.Samples, t, func(s *watch.Sample, t time.Time) int { return s.At.Compare(t) })
			if i == 0 || t.Sub(n.Samples[i-1].At) > max(step, 6*time.Second) || disk && !n.Samples[i-1].HasDisk {
				return -1
			}
			return of(n.Samples[i-1])
		}
	}
	draw("Disk ops", 100, func(v float64) string { return fmt.Sprintf("%.0f/s", v) }, sampled(true, func(s *watch.Sample) float64 { return s.Ops }))
	draw("Disk bytes", 50<<20, func(v float64) string { return words.Bytes(v) + "/s" }, sampled(true, func(s *watch.Sample) float64 { return s.Bytes }))
	room := cmp.Or(n.Node, &watch.Node{}).Allocatable
	draw("Memory", float64(room.Memory), words.Bytes, sampled(false, func(s *watch.Sample) float64 { return s.Memory }))
	draw("CPU", float64(room.CPU)/1000, func(v float64) string { return fmt.Sprintf("%.1f cores", v) }, sampled(false, func(s *watch.Sample) float64 { return s.CPU }))
	arrivals := bytes.Repeat([]byte(" "), count)
	for _, p := range n.Pods {
		if i := int(p.Created.Sub(start) / step); !p.Created.Before(start) && i < count {
			arrivals[i] = '^'
		}
	}
	s.pair(label, "New pods", text(warn, "%s", arrivals))
	if n.SampleErr != "" {
		s.hang(2, text(faint, "No statistics now: %s", n.SampleErr))
	}
}
