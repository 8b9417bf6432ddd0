package session

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/ui/internal/alert"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// alert tells of trouble that has begun or ended. The caller holds judging.
func (s *Session) alert(d *diagnose.Diagnosis) {
	// While we cannot see, nothing is known to have ended.
	if !s.options.Alert || d.Frozen() || slices.ContainsFunc(Essential, func(stream watch.Stream) bool {
		state := d.Streams[stream].State
		return state == watch.Loading || state == watch.Failed || state == watch.Stale
	}) {
		return
	}
	muted := func(f *diagnose.Finding) bool {
		shown, _ := s.Visible([]*diagnose.Finding{f}, "")
		return len(shown) == 0
	}
	for _, e := range s.tracker.Follow(s.Title, d.Now, report.Stories(d.Findings), muted) {
		if s.hook != nil {
			s.hook.Send(e)
		}
		if e.Kind != alert.End && !e.Existing {
			select {
			case s.alerts <- e:
			default:
			}
		}
	}
}

// HookErr is why the command for alerts last failed, if it did.
func (s *Session) HookErr() error {
	if s.hook == nil {
		return nil
	}
	return s.hook.Err()
}
