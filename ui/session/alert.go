package session

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/alert"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// alert tells of trouble that has begun or ended. The caller holds judging.
func (s *Session) alert(d *diagnose.Diagnosis) {
	if !s.options.Alert {
		return
	}
	v := alert.View{Now: d.Now, Muted: s.muted}
	lost := s.lostStreams(d)
	if len(lost) > 0 {
		s.lostSince = cmp.Or(s.lostSince, lost[0].Since, d.Now)
		v.Stories = alert.ClusterLost(lost[0], s.lostSince, d.Now)
	} else {
		s.lostSince = time.Time{}
	}
	loading := slices.ContainsFunc(EssentialStreams, d.Loading)
	v.NodesHidden = d.Streams[watch.Nodes].State == watch.Forbidden
	v.Blind = loading || slices.ContainsFunc(lost, func(status watch.Status) bool {
		return status.Stream != watch.Nodes || !v.NodesHidden
	})
	// The streams that still work can show new trouble.
	if !loading && !d.Frozen() {
		v.Stories = append(v.Stories, report.Stories(d.Findings)...)
	}
	if err := s.WriteErr(); err != nil && s.options.Recorder != nil {
		v.Stories = append(v.Stories, alert.RecordingFails(err, d.Now)...)
	}
	if s.pager != nil {
		s.pager.Update(v)
	}
	for _, a := range s.tracker.Update(v) {
		select {
		case s.alerts <- a.Event(alert.Begin, s.Title, d.Now):
		default:
		}
	}
}

func (s *Session) muted(f *finding.Finding) bool {
	shown, _ := s.VisibleFindings([]*finding.Finding{f}, "")
	return len(shown) == 0
}

// lostStreams lists the streams that alerts rest on, and that have failed or are forbidden. The caller holds judging.
func (s *Session) lostStreams(d *diagnose.Diagnosis) (lost []watch.Status) {
	for _, stream := range EssentialStreams {
		status := d.Streams[stream]
		if status.State == watch.Live {
			s.everLive[stream] = true
		}
		// The screen shows a right that was never there. Whoever relies on a pager does not see that.
		forbidden := status.State == watch.Forbidden && (s.everLive[stream] || s.HasPager())
		awaitsLogin := status.State == watch.Loading && status.Reason != ""
		if status.State == watch.Stale || status.State == watch.Failed || forbidden || awaitsLogin {
			lost = append(lost, status)
		}
	}
	if leases := d.Streams[watch.Leases]; leases.State == watch.Stale {
		lost = append(lost, leases)
	}
	return lost
}

// HasPager reports whether the settings have a command for alerts.
func (s *Session) HasPager() bool { return s.pager != nil }

// PagerErr is what is wrong with that command, if anything is.
func (s *Session) PagerErr() error {
	if s.pager == nil {
		return nil
	}
	return s.pager.Err()
}
