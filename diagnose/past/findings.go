package past

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// This file turns what the rules found in a scene's script into remembered incidents.

// These rules tell of an outage itself. That of a removal is left out, since the outage's own finding says it.
const (
	silenceRule  = "node-silent"
	notReadyRule = "node-not-ready"
	removalRule  = "node-removed"
)

// An Incident is a remembered cause, followed by its symptoms.
type Incident []*finding.Finding

// Root returns the cause.
func (in Incident) Root() *finding.Finding { return in[0] }

// Span is the time from its start to its end.
func (in Incident) Span() watch.Span { return watch.Span{From: in[0].Since, To: in[0].End()} }

// Outages names the node of each outage that it had.
func (in Incident) Outages() []string {
	var nodes []string
	for _, f := range in {
		if f.Rule == silenceRule || f.Rule == notReadyRule {
			nodes = append(nodes, f.Object.Name)
		}
	}
	return nodes
}

// Incidents picks the problems among the findings of the scene's script, and marks them as remembered. opening holds
// what the rules found before anything had happened, which is no part of the scene.
func (s *Scene) Incidents(findings, opening []*finding.Finding) []Incident {
	isState := finding.ByID(opening)
	var incidents []Incident
	for _, story := range splitAtPauses(findings, func(_, f *finding.Finding) bool { return f.Cause == "" }) {
		root := story[0]
		if root.Severity == finding.Info || isState[root.ID] != nil || root.Rule == removalRule {
			continue
		}
		if troubles := s.troublesOf(story); len(troubles) > 0 {
			incidents = append(incidents, s.remember(story, troubles))
		}
	}
	return incidents
}

// troublesOf returns the troubles that a story is about. There are none for what only went on beside them, such as an
// error that the node always logs.
func (s *Scene) troublesOf(story []*finding.Finding) []trouble {
	root := story[0]
	if s.daemonSet != (watch.Ref{}) {
		if root.Object != s.daemonSet {
			return nil
		}
		return s.troubles
	}
	byNode := map[string][]*finding.Finding{}
	for _, f := range story {
		if f.Object.Kind == watch.KindNode {
			byNode[f.Object.Name] = append(byNode[f.Object.Name], f)
		}
	}
	return facts.Filter(s.troubles, func(t trouble) bool {
		return slices.ContainsFunc(byNode[t.node], func(f *finding.Finding) bool { return isAbout(f, t) })
	})
}

// isAbout reports whether a finding on the trouble's node began with the trouble or during it.
func isAbout(f *finding.Finding, t trouble) bool {
	if f.Rule == silenceRule || f.Rule == notReadyRule {
		return t.state.IsDown() && f.Since.Equal(t.From)
	}
	return watch.Span{From: t.From.Add(-facts.NearOnset), To: t.To.Add(aftermath)}.Contains(f.Since)
}

// remember returns copies of the story's findings that are over, have IDs of their own, and say how they are known.
func (s *Scene) remember(story []*finding.Finding, troubles []trouble) Incident {
	how := s.howKnown(troubles)
	whole := troubles[0].Span
	for _, t := range troubles {
		whole = whole.Union(t.Span)
	}
	suffix := "@" + strconv.FormatInt(whole.From.Unix(), 10)
	var incident Incident
	for _, played := range story {
		f := new(*played)
		f.ID += suffix
		if f.Cause != "" {
			f.Cause += suffix
		}
		f.Remembered = how
		f.Until = facts.Latest(f.Since, facts.Earliest(cmp.Or(f.End(), whole.To), whole.To.Add(aftermath)))
		f.Recovered = time.Time{}
		// Offers, checks and comparisons are about a node as it is now, or need what is not remembered.
		f.Fixes = []finding.Offer{}
		f.Checks = nil
		f.Differences = nil
		f.Alternatives = facts.Filter(f.Alternatives, func(a finding.Alternative) bool { return a.Finding == "" })
		incident = append(incident, f)
	}
	s.completeRoot(incident.Root(), troubles, whole)
	return incident
}

// completeRoot makes the cause last for the whole of its outages, and adds what the rules could not know.
func (s *Scene) completeRoot(root *finding.Finding, troubles []trouble, whole watch.Span) {
	if !troubles[0].isSign() {
		root.Until = whole.To
	}
	root.Evidence = slices.Clone(root.Evidence)
	if root.Remembered.StartUnknown {
		root.Since = root.Until
		if s.daemonSet == (watch.Ref{}) {
			root.Evidence = returnEvidence(troubles)
		}
	}
	if root.Remembered.EndUnknown {
		root.Until = root.Since
	}
	if !root.Remembered.HasLength() && root.Confidence == finding.Certain && root.Object.Kind != watch.KindDaemonSet {
		root.Confidence = finding.Likely
	}
	if len(root.Nodes) == 1 && slices.ContainsFunc(troubles, func(t trouble) bool { return t.deleted }) {
		root.Summary += "; then its Node was deleted"
	}
	if root.Object.Kind == watch.KindCluster && !root.Remembered.StartUnknown {
		root.Evidence = append(root.Evidence, finding.Evidence{Time: whole.From, Text: troubles[0].account})
	}
	for _, r := range s.recollectionsOf(troubles) {
		notRead := finding.Check{Name: "Not read", Result: string(r.Witness) + ": " + r.Err}
		if r.Err != "" && !slices.Contains(root.Checks, notRead) {
			root.Checks = append(root.Checks, notRead)
		}
	}
	slices.SortStableFunc(root.Evidence, func(a, b finding.Evidence) int { return a.Time.Compare(b.Time) })
}

// returnEvidence takes the place of a rule's evidence where only the ends of the troubles are on record.
func returnEvidence(troubles []trouble) []finding.Evidence {
	const maxListed = 10
	var evidence []finding.Evidence
	for _, t := range facts.First(troubles, maxListed) {
		evidence = append(evidence, finding.Evidence{Time: t.To, Text: t.node + ": " + t.account})
	}
	return evidence
}

// howKnown names the witnesses of the troubles, and says how exact their times are.
func (s *Scene) howKnown(troubles []trouble) *finding.Remembered {
	how := &finding.Remembered{StartUnknown: true, EndUnknown: true}
	for _, t := range troubles {
		how.Sources = addSources(how.Sources, t.sources...)
		how.ResolutionSeconds = max(how.ResolutionSeconds, t.resolution.Seconds(), t.gap.Seconds())
		how.StartUnknown = how.StartUnknown && t.startUnknown
		how.EndUnknown = how.EndUnknown && t.endUnknown
	}
	for _, r := range s.recollectionsOf(troubles) {
		if r.Log != nil || len(r.Samples) > 0 || len(r.Probes) > 0 {
			how.Sources = addSources(how.Sources, r.Witness)
		}
	}
	return how
}

// recollectionsOf lists what witnesses have told of the times of the troubles.
func (s *Scene) recollectionsOf(troubles []trouble) []*watch.Recollection {
	var found []*watch.Recollection
	for _, t := range troubles {
		for _, r := range s.recollections[t.node] {
			if r.Overlaps(t.Span) && !slices.Contains(found, r) {
				found = append(found, r)
			}
		}
	}
	return found
}
