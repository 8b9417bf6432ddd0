package session

import (
	"maps"
	"time"

	"kubevitals/diagnose"
)

// Mute hides a finding and its symptoms for a while.
func (s *Session) Mute(id string, d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.muted[id] = time.Now().Add(d)
}

// Unmute shows everything that Mute hid.
func (s *Session) Unmute() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.muted)
}

// Visible drops the findings that are muted, or about another namespace, and counts the muted.
func (s *Session) Visible(findings []*diagnose.Finding, namespace string) (shown []*diagnose.Finding, muted int) {
	s.mu.Lock()
	maps.DeleteFunc(s.muted, func(_ string, until time.Time) bool { return time.Now().After(until) })
	mutes := maps.Clone(s.muted)
	s.mu.Unlock()
	if len(mutes) == 0 && len(s.options.Settings.Mute) == 0 && namespace == "" {
		return findings, 0
	}
	byKey, kept := map[string]bool{}, map[string]bool{}
	for _, f := range findings { // causes come before their symptoms
		switch {
		case byKey[f.Cause] || !mutes[f.ID].IsZero():
			byKey[f.ID], muted = true, muted+1
		case s.options.Settings.Mutes(s.Name, f):
			muted++
		case namespace != "" && f.Object.Namespace != "" && f.Object.Namespace != namespace:
		case f.Cause != "" && !kept[f.Cause]:
			orphan := *f
			orphan.Cause, kept[f.ID] = "", true
			shown = append(shown, &orphan)
		default:
			shown, kept[f.ID] = append(shown, f), true
		}
	}
	return diagnose.Order(shown), muted
}
