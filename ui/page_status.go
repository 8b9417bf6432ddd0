package ui

import (
	"cmp"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func (d *dashboard) showStatus() {
	d.push(&page{title: "Status", build: func(f *frame, s *sheet) {
		s.pair(12, "Context", text(normal, "%s %s", f.session.Title, f.Server.Version))
		s.pair(12, "Grace", text(normal, "%s (%s)", words.Duration(f.Grace.Period), f.Grace.Source))
		s.heading("Streams")
		for _, stream := range watch.Streams() {
			status := f.Streams[stream]
			l := text(either(status.State == watch.Live || status.State == watch.Unserved, good, warn), "%s", status.Why())
			if status.Namespace != "" {
				l = l.and(warn, ", in %s only: you may not read all namespaces", status.Namespace)
			}
			s.pair(12, strings.Replace(string(stream), string(watch.CSRs), "CSRs", 1), l)
		}
		s.heading("History")
		s.para(text(normal, "Since %s. Limits: %s.", f.Began.Local().Format(time.DateTime), watch.Limits()))
		if f.history != nil {
			s.para(text(warn, "It is kept only in memory: %v", f.history))
		}
		for _, gap := range f.Gaps {
			s.timed(gap.From, f.Now, text(normal, "nothing seen for %s", words.Duration(cmp.Or(gap.To, f.Now).Sub(gap.From))))
		}
		for _, note := range f.session.Notes() {
			s.para(text(warn, "%s", note))
		}
	}})
}
