package page

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// plot sets the node's load against its heartbeat lag, on one time axis.
func plot(f *frame.Frame, s *Sheet, n *watch.NodeRecord) {
	const label, figure = 11, 16
	count := s.width - label - figure
	if count < 4 || !f.Covers().Changes {
		return
	}
	window := min(f.Window, max(time.Minute, f.Now.Sub(f.Began).Truncate(time.Minute)+time.Minute))
	start, step := f.TimeCells(count, window)
	s.Heading("Load against lag, last %s", frame.WindowText(window))
	draw := func(name string, floor float64, unit func(float64) string, at func(time.Time) float64) {
		values := make([]float64, count)
		for i := range values {
			values[i] = at(start.Add(step * time.Duration(i+1)))
		}
		peak := slices.Max(values)
		if peak >= 0 {
			s.Field(label, name, term.Accent.Text("%s", f.Glyphs.Sparkline(values, max(peak, floor))).
				And(term.Faint, " max %s", unit(peak)))
		}
	}
	draw("Lag", f.Grace.Period.Seconds(), func(v float64) string {
		return fmt.Sprintf("%.0fs", v)
	}, func(t time.Time) float64 {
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
	draw("Disk ops", 100, func(v float64) string {
		return fmt.Sprintf("%.0f/s", v)
	}, sampled(true, func(s *watch.Sample) float64 { return s.Ops }))
	draw("Disk bytes", 50<<20, func(v float64) string {
		return words.Bytes(v) + "/s"
	}, sampled(true, func(s *watch.Sample) float64 { return s.Bytes }))
	room := cmp.Or(n.Node, &watch.Node{}).Allocatable
	draw("Memory", float64(room.Memory), words.Bytes, sampled(false, func(s *watch.Sample) float64 { return s.Memory }))
	draw("CPU", float64(room.CPU)/1000, func(v float64) string {
		return fmt.Sprintf("%.1f cores", v)
	}, sampled(false, func(s *watch.Sample) float64 { return s.CPU }))
	arrivals := bytes.Repeat([]byte(" "), count)
	for _, p := range n.Pods {
		if i := int(p.Created.Sub(start) / step); !p.Created.Before(start) && i < count {
			arrivals[i] = '^'
		}
	}
	s.Field(label, "New pods", term.Warn.Text("%s", arrivals))
	if n.SampleErr != "" {
		s.hanging(2, term.Faint.Text("No statistics now: %s", n.SampleErr))
	}
}
