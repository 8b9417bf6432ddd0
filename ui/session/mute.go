package session

import (
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// A mute hides what the operator has seen, and nothing that is worse or elsewhere.
type mute struct {
	finding *finding.Finding
	// worst is the highest severity in its story when it was muted.
	worst int
	until time.Time
}

func (m mute) covers(f *finding.Finding) bool {
	elsewhere := func(node string) bool { return !slices.Contains(m.finding.Nodes, node) }
	return f.Rule == m.finding.Rule && f.Object == m.finding.Object &&
		(f.Object.Kind != watch.KindCluster || !slices.ContainsFunc(f.Nodes, elsewhere))
}

// Mute hides a finding and its symptoms for a while, unless they become more severe.
func (s *Session) Mute(f *finding.Finding, symptoms []*finding.Finding, d time.Duration) {
	m := mute{f, f.Severity.Rank(), time.Now().Add(d)}
	for _, symptom := range symptoms {
		m.worst = max(m.worst, symptom.Severity.Rank())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mutes = append(slices.DeleteFunc(slices.Clone(s.mutes), func(old mute) bool { return m.covers(old.finding) }), m)
}

// Unmute shows everything that Mute hid.
func (s *Session) Unmute() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mutes = nil
}

// VisibleFindings drops the findings that are muted, or about another namespace, and counts the muted.
func (s *Session) VisibleFindings(findings []*finding.Finding, namespace string) (shown []*finding.Finding, muted int) {
	s.mu.Lock()
	mutes := slices.DeleteFunc(slices.Clone(s.mutes), func(m mute) bool { return time.Now().After(m.until) })
	s.mu.Unlock()
	if len(mutes) == 0 && len(s.options.Settings.Mute) == 0 && namespace == "" {
		return findings, 0
	}
	under, kept := map[string]*mute{}, map[string]bool{}
	for _, f := range findings { // causes come before their symptoms
		m := under[f.Cause]
		if i := slices.IndexFunc(mutes, func(m mute) bool { return m.covers(f) }); i >= 0 {
			m = &mutes[i]
		}
		switch {
		case m != nil && f.Severity.Rank() <= m.worst:
			under[f.ID], muted = m, muted+1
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
	return finding.Order(shown), muted
}
