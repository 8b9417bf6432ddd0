package report

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file turns a story's symptoms into the lines that reports and the dashboard show below its root cause. Many
// symptoms of one rule share a line, such as "node-silent on n1, n2, n3; on n1: ...". The impact is the symptom that
// says which workloads are down.

// ImpactRule is the rule that finds the workloads which lost their pods to a silent node.
const ImpactRule = "workloads-stranded"

// An Effect is one line about the symptoms in a story, which is a root cause with all that it caused. The line tells of
// a single symptom, or of several from one rule.
type Effect struct {
	// Depth is 1 for a symptom of the story's root, 2 for a symptom of that symptom, and so on.
	Depth int
	Parts []*finding.Finding
}

// maxSeparateSymptoms is how many symptoms of one rule get a line each. If there are more, they share one line.
const maxSeparateSymptoms = 2

// effectsOf lists a story's symptoms as effects.
func effectsOf(story Story) []Effect {
	root := story.Root()
	byRule := map[string][]*finding.Finding{}
	for _, f := range story.Symptoms() {
		byRule[f.Rule] = append(byRule[f.Rule], f)
	}
	var effects []Effect
	depths := map[string]int{}
	for _, f := range story.Symptoms() {
		// A finding about the cluster stands for its own rule's findings on single objects, which its evidence lists.
		if root.Object.Kind == watch.KindCluster && f.Rule == root.Rule {
			continue
		}
		depths[f.ID] = depths[f.Cause] + 1
		sameRule := byRule[f.Rule]
		if len(sameRule) <= maxSeparateSymptoms {
			effects = append(effects, Effect{depths[f.ID], []*finding.Finding{f}})
		} else if f == sameRule[0] {
			effects = append(effects, Effect{depths[f.ID], sameRule})
		}
	}
	return effects
}

// worstImpact returns the story's most severe symptom of ImpactRule, or nil.
func worstImpact(story Story) *finding.Finding {
	var worst *finding.Finding
	for _, f := range story.Symptoms() {
		if f.Rule != ImpactRule {
			continue
		}
		if worst == nil || f.Severity.Rank() > worst.Severity.Rank() {
			worst = f
		}
	}
	return worst
}

// EffectsWithImpactFirst lists a story's effects. The workloads that suffer most come first, directly below the root.
func EffectsWithImpactFirst(story Story) []Effect {
	effects := effectsOf(story)
	impact := worstImpact(story)
	i := slices.IndexFunc(effects, func(e Effect) bool { return slices.Contains(e.Parts, impact) })
	if i < 0 {
		return effects
	}
	first := Effect{Depth: 1, Parts: []*finding.Finding{impact}}
	for _, part := range effects[i].Parts {
		if part != impact {
			first.Parts = append(first.Parts, part)
		}
	}
	return slices.Concat([]Effect{first}, effects[:i], effects[i+1:])
}

// String is the effect as a report prints it.
func (e Effect) String() string {
	first := e.Parts[0]
	if len(e.Parts) == 1 {
		return oneLine(first)
	}
	objects := sets.New[string]()
	for _, f := range e.Parts {
		objects.Insert(f.Object.String())
	}
	return fmt.Sprintf("%s on %s; on %s: %s", first.Rule, words.List(sets.List(objects), 5), first.Object, first.Summary)
}

// oneLine gives a finding's object, its summary and, if it is over, its end.
func oneLine(f *finding.Finding) string {
	return fmt.Sprintf("%s: %s%s", f.Object, f.Summary, untilClause(f))
}

// untilClause says when a finding ended. It is empty for an active finding.
func untilClause(f *finding.Finding) string {
	if f.End().IsZero() {
		return ""
	}
	return ", until " + FormatTime(f.End())
}
