package session

import (
	"slices"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/settings"
	"kubevitals/watch"
)

func TestAMuteHidesNothingWorseOrElsewhere(t *testing.T) {
	newFinding := func(rule string, severity finding.Severity, cause string, nodes ...string) *finding.Finding {
		f := &finding.Finding{ID: rule, Rule: rule, Severity: severity, Cause: cause, Nodes: nodes}
		f.Object = watch.Ref{Kind: watch.KindCluster}
		if len(nodes) == 1 {
			f.Object = watch.NodeRef(nodes[0])
		}
		return f
	}
	flapping := newFinding("node-flapping", finding.Warning, "", "n1")
	problem := newFinding("node-problem", finding.Warning, "", "n1")
	zone := newFinding("mass-silence", finding.Critical, "", "n1", "n2", "n3")
	silent := func(cause string) *finding.Finding { return newFinding("node-silent", finding.Critical, cause, "n1") }
	type findings = []*finding.Finding
	for name, c := range map[string]struct {
		muted *finding.Finding
		later findings
		shown []string
	}{
		"flapping, then an outage": {flapping, findings{silent(""), flapping}, []string{"node-silent"}},
		"a warning, then the outage that it causes": {
			problem, findings{problem, silent(problem.ID)}, []string{"node-silent"},
		},
		"a zone and its nodes": {zone, findings{zone, silent(zone.ID)}, nil},
		"a zone, then another": {
			zone, findings{newFinding("mass-silence", finding.Critical, "", "n4", "n5", "n6")}, []string{"mass-silence"},
		},
	} {
		s := &Session{options: Options{Settings: &settings.Settings{}}}
		s.Mute(c.muted, nil, time.Hour)
		visible, muted := s.VisibleFindings(c.later, "")
		var shown []string
		for _, f := range visible {
			shown = append(shown, f.Rule)
		}
		if !slices.Equal(shown, c.shown) || muted != len(c.later)-len(shown) {
			t.Errorf("%s: it shows %v, and has muted %d", name, shown, muted)
		}
	}
}
