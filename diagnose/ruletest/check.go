package ruletest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// CheckOnlyRoot fails the test unless exactly one root cause is more severe than info, and the first finding is
// of the given rule and has says in its summary.
func (w *World) CheckOnlyRoot(t *testing.T, rule, says string) {
	t.Helper()
	if len(w.Roots()) != 1 || w.Latest.Findings[0].Rule != rule || !strings.Contains(w.Latest.Findings[0].Summary, says) {
		t.Errorf("want one story, of %s, saying %q; got%s", rule, says, List(w.Latest.Findings))
	}
}

// Pick returns ifSick in a story's sick variant, and ifHealthy in its healthy look-alike.
func Pick[T any](sick bool, ifSick, ifHealthy T) T {
	if sick {
		return ifSick
	}
	return ifHealthy
}

// Want lists every finding that a story must lead to, in the form of [Outline].
type Want struct {
	// Sick is every finding at the end of the sick story.
	Sick []string
	// Lookalike is every finding that the healthy story ever had above info. None may be of the rule under test.
	Lookalike []string
	// OnlyInfo is set for a rule that gives nothing but info, which then counts in both stories.
	OnlyInfo bool
}

// CheckSickAndHealthy runs the story twice, each time in a new World.
// In the sick run the rule must fire, with evidence and with says in its summary.
// In the healthy run the rule must never fire. A missing or unexpected finding or cause fails the test too.
func CheckSickAndHealthy(t *testing.T, rule, says string, story func(w *World, sick bool), want Want) {
	t.Helper()
	for _, sick := range []bool{true, false} {
		w := New()
		story(w, sick)
		w.Pass(time.Second)
		found := Pick(sick || want.OnlyInfo, w.Latest.Findings, w.Alarms())
		fired := slices.ContainsFunc(found, func(f *finding.Finding) bool {
			explains := strings.Contains(f.Summary, says) && len(f.Evidence) > 0
			return f.Rule == rule && (f.Severity != finding.Info || want.OnlyInfo) && (!sick || explains)
		})
		if fired != sick {
			t.Errorf("sick is %v, and it should say %q only then; got%s", sick, says, List(w.Latest.All()))
		}
		Compare(t, found, Pick(sick, want.Sick, want.Lookalike)...)
		w.checkRemovalOfNodes(t)
	}
}

// checkRemovalOfNodes deletes every Node, whatever state the story has left it in. What we knew of it must not make a
// rule crash, or offer to change a Node that is gone.
func (w *World) checkRemovalOfNodes(t *testing.T) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(w.Nodes)) {
		w.Probe(name, watch.Answered)
		w.Remove(name)
		w.Pass(time.Second)
	}
	for _, f := range w.Latest.Findings {
		for _, offer := range f.Fixes {
			if offer.Subject.Kind == watch.KindNode {
				t.Errorf("%s offers %s for a Node that is gone", f.ID, offer.ID)
			}
		}
	}
}

// Compare fails the test unless the findings are exactly want, in the form of [Outline].
func Compare(t *testing.T, findings []*finding.Finding, want ...string) {
	t.Helper()
	if got := Outline(findings); !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s\nin full:%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"), List(findings))
	}
}

// Outline gives each finding a line of its severity, rule and object, indented by two spaces under its cause.
func Outline(findings []*finding.Finding) (lines []string) {
	depth := map[string]int{}
	for _, f := range findings {
		indent := strings.Repeat("  ", depth[f.Cause])
		lines = append(lines, fmt.Sprintf("%s%s %s %s", indent, f.Severity, f.Rule, f.Object))
		depth[f.ID] = depth[f.Cause] + 1
	}
	return lines
}

// Alarms lists the findings, present and past, that are more severe than info.
func (w *World) Alarms() []*finding.Finding {
	return slices.DeleteFunc(w.Latest.All(), func(f *finding.Finding) bool { return f.Severity == finding.Info })
}

// Roots lists the IDs of the present findings that have no cause and are more severe than info.
func (w *World) Roots() (ids []string) {
	for _, f := range w.Latest.Findings {
		if f.Cause == "" && f.Severity != finding.Info {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// List formats findings, one to a line, for a test's failure message.
func List(findings []*finding.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("\n  %s to %s: %s %s: %s (under %s)",
			f.Since.Format(time.TimeOnly), f.Until.Format(time.TimeOnly), f.Severity, f.ID, f.Summary, f.Cause)
	}
	return text
}
