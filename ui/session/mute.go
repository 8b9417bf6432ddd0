package session

import (
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// A mute hides a finding that the operator has seen, with its symptoms. It hides nothing that is worse or elsewhere.
type mute struct {
	finding *finding.Finding
	// worstRank is the rank of the highest severity in the story when it was muted.
	worstRank int
	until     time.Time
}

// covers reports whether f is the muted trouble. A finding about the cluster no longer counts once it has spread to
// other nodes.
func (m mute) covers(f *finding.Finding) bool {
	if f.Rule != m.finding.Rule || f.Object != m.finding.Object {
		return false
	}
	if f.Object.Kind != watch.KindCluster {
		return true
	}
	for _, node := range f.Nodes {
		if !slices.Contains(m.finding.Nodes, node) {
			return false
		}
	}
	return true
}

// Mute hides a finding and its symptoms for a while, unless they become more severe.
func (s *Session) Mute(f *finding.Finding, symptoms []*finding.Finding, duration time.Duration) {
	m := mute{finding: f, worstRank: f.Severity.Rank(), until: time.Now().Add(duration)}
	for _, symptom := range symptoms {
		m.worstRank = max(m.worstRank, symptom.Severity.Rank())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mutes = slices.DeleteFunc(s.mutes, func(old mute) bool { return m.covers(old.finding) })
	s.mutes = append(s.mutes, m)
}

// Unmute shows everything that Mute hid.
func (s *Session) Unmute() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mutes = nil
}

// activeMutes returns a copy of the mutes that have not expired.
func (s *Session) activeMutes() []mute {
	s.mu.Lock()
	defer s.mu.Unlock()
	var active []mute
	for _, m := range s.mutes {
		if !time.Now().After(m.until) {
			active = append(active, m)
		}
	}
	return active
}

// VisibleFindings drops the findings that are muted or about another namespace, and counts the muted ones.
// A symptom whose cause is dropped becomes the root of its own story.
func (s *Session) VisibleFindings(
	findings []*finding.Finding, namespace string,
) (visible []*finding.Finding, muted int) {
	mutes := s.activeMutes()
	if len(mutes) == 0 && len(s.options.Settings.Mute) == 0 && namespace == "" {
		return findings, 0
	}
	hiddenBy := map[string]*mute{}
	isVisible := map[string]bool{}
	for _, f := range findings { // Causes come before their symptoms.
		m := hiddenBy[f.Cause]
		if i := slices.IndexFunc(mutes, func(m mute) bool { return m.covers(f) }); i >= 0 {
			m = &mutes[i]
		}
		if m != nil && f.Severity.Rank() <= m.worstRank {
			hiddenBy[f.ID] = m
			muted++
			continue
		}
		if s.options.Settings.Mutes(s.Name, f) {
			muted++
			continue
		}
		inOtherNamespace := namespace != "" && f.Object.Namespace != "" && f.Object.Namespace != namespace
		if inOtherNamespace {
			continue
		}
		if f.Cause != "" && !isVisible[f.Cause] {
			orphan := *f
			orphan.Cause = ""
			f = &orphan
		}
		isVisible[f.ID] = true
		visible = append(visible, f)
	}
	return finding.Order(visible), muted
}
