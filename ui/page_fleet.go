package ui

import (
	"fmt"
	"slices"
	"strings"

	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/ui/internal/settings"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// maxFleet bounds the clusters that are watched at once.
const maxFleet = 20

// showFleet watches the matching contexts while its page is open. None of them may prompt.
func (d *dashboard) showFleet(pattern string) error {
	names := slices.DeleteFunc(slices.Clone(d.hub.Contexts), func(name string) bool {
		return pattern != "" && !slices.ContainsFunc(strings.Fields(pattern), func(p string) bool { return settings.Glob(p).MatchString(name) })
	})
	if len(names) == 0 || len(names) > maxFleet {
		return fmt.Errorf("%d contexts match; choose 1 to %d, as in :fleet prod-* staging", len(names), maxFleet)
	}
	d.popAll() // an earlier fleet among them
	sessions, titles, errs, longest := map[string]*session.Session{}, map[string]string{}, map[string]error{}, 0
	for _, name := range names {
		titles[name] = name
		if sessions[name], errs[name] = d.hub.Open(name); errs[name] == nil {
			titles[name] = sessions[name].Title
		}
		longest = max(longest, len(titles[name]))
	}
	d.push(&page{title: "Fleet", closed: func() { d.hub.Keep(d.session.Name) }, build: func(_ *frame, s *sheet) {
		width := nameWidth(longest, s.width)
		for _, name := range names {
			open := func() {
				if err := d.switchTo(name); err != nil {
					d.complain(err)
				}
			}
			s.link(row{id: name, open: open}, width+1, append(text(bold, "%s ", column(titles[name], width)), summarize(sessions[name], errs[name])...))
		}
	}})
	return nil
}

func summarize(s *session.Session, err error) line {
	if err != nil {
		return text(bad, "unusable: %v", err)
	}
	d := s.Latest()
	for _, stream := range session.Essential {
		switch status := d.Streams[stream]; status.State {
		case watch.Failed, watch.Stale:
			return text(bad, "unreachable: %s", status.Reason)
		case watch.Loading:
			return text(faint, "%s", status.Why())
		}
	}
	ready, all := d.ReadyNodes()
	l := text(normal, "nodes %d/%d  ", ready, all)
	findings, _ := s.Visible(d.Findings, "")
	if problems := report.Problems(report.Stories(findings)); problems > 0 {
		worst := findings[0]
		return l.and(severityStyle(worst.Severity), "%s ", report.Label(worst.Severity)).and(normal, "%s: %s", worst.Object, worst.Summary).
			and(faint, " (%s)", words.Count(problems, "problem"))
	}
	if i := slices.IndexFunc(session.Essential, func(stream watch.Stream) bool { return !d.Has(stream) }); i >= 0 {
		return l.and(warn, "blind to %s", session.Essential[i])
	}
	return l.and(good, "all is well")
}
