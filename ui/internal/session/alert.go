package session

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/ui/internal/alert"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// alert tells of trouble that has begun or ended. The caller holds judging.
func (s *Session) alert(d *diagnose.Diagnosis) {
	if !s.options.Alert {
		return
	}
	v := alert.View{Now: d.Now, Muted: s.muted}
	status, lost := s.lostStream(d)
	if lost {
		s.lostSince = cmp.Or(s.lostSince, status.Since, d.Now)
		v.Stories = alert.ClusterLost(status, s.lostSince, d.Now)
	} else {
		s.lostSince = time.Time{}
	}
	v.Blind = lost || slices.ContainsFunc(Essential, d.Loading)
	if !v.Blind {
		v.Stories = report.Stories(d.Findings)
	}
	if err := s.WriteErr(); err != nil && s.options.Recorder != nil {
		v.Stories = append(v.Stories, alert.RecordingFails(err, d.Now)...)
	}
	if s.pager != nil {
		s.pager.See(v)
	}
	for _, a := range s.tracker.Follow(v) {
		select {
		case s.alerts <- a.Event(alert.Begin, s.Title, d.Now):
		default:
		}
	}
}

func (s *Session) muted(f *diagnose.Finding) bool {
	shown, _ := s.Visible([]*diagnose.Finding{f}, "")
	return len(shown) == 0
}

// lostStream returns a stream without which nothing can be judged, if one has failed or has been taken from us.
// The caller holds judging.
func (s *Session) lostStream(d *diagnose.Diagnosis) (watch.Status, bool) {
	for _, stream := range Essential {
		status := d.Streams[stream]
		if status.State == watch.Live {
			s.everLive[stream] = true
		}
		revoked := status.State == watch.Forbidden && s.everLive[stream]
		awaitsLogin := status.State == watch.Loading && status.Reason != ""
		if status.State == watch.Stale || status.State == watch.Failed || revoked || awaitsLogin {
			return status, true
		}
	}
	return d.Streams[watch.Leases], d.Frozen()
}

// Pages reports whether the settings have a command for alerts.
func (s *Session) Pages() bool { return s.pager != nil }

// PagerErr is what is wrong with that command, if anything is.
func (s *Session) PagerErr() error {
	if s.pager == nil {
		return nil
	}
	return s.pager.Err()
}
