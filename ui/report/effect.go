package report

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// ImpactRule finds the workloads that a silent node has taken with it.
const ImpactRule = "workloads-stranded"

// worstImpact is the symptom that says which workloads suffer most, or nil.
func worstImpact(story []*finding.Finding) (worst *finding.Finding) {
	for _, f := range story[1:] {
		if f.Rule == ImpactRule && (worst == nil || f.Severity.Rank() > worst.Severity.Rank()) {
			worst = f
		}
	}
	return worst
}

// An Effect is one symptom, or several of one rule that are told together.
type Effect struct {
	Depth int
	Parts []*finding.Finding
}

// effectsOf lists a story's symptoms, but for those that the cause stands for. More than two of a rule make one.
func effectsOf(story []*finding.Finding) (all []Effect) {
	cause, byRule := story[0], map[string][]*finding.Finding{}
	for _, f := range story[1:] {
		byRule[f.Rule] = append(byRule[f.Rule], f)
	}
	depths := map[string]int{}
	for _, f := range story[1:] {
		depths[f.ID] = depths[f.Cause] + 1
		switch alike := byRule[f.Rule]; {
		case cause.Object.Kind == watch.KindCluster && f.Rule == cause.Rule:
			depths[f.ID] = 0 // its evidence lists them
		case len(alike) <= 2:
			all = append(all, Effect{depths[f.ID], []*finding.Finding{f}})
		case alike[0] == f:
			all = append(all, Effect{depths[f.ID], alike})
		}
	}
	return all
}

// EffectsWithImpactFirst lists a story's effects, with what is affected before how.
func EffectsWithImpactFirst(story []*finding.Finding) []Effect {
	effects, impact := effectsOf(story), worstImpact(story)
	i := slices.IndexFunc(effects, func(e Effect) bool { return slices.Contains(e.Parts, impact) })
	if i < 0 {
		return effects
	}
	others := slices.DeleteFunc(slices.Clone(effects[i].Parts), func(g *finding.Finding) bool { return g == impact })
	first := Effect{Depth: 1, Parts: slices.Insert(others, 0, impact)}
	return slices.Insert(slices.Delete(effects, i, i+1), 0, first)
}

func (e Effect) String() string {
	first := e.Parts[0]
	if len(e.Parts) == 1 {
		return fmt.Sprintf("%s: %s%s", first.Object, first.Summary, untilClause(first))
	}
	objects := sets.New[string]()
	for _, f := range e.Parts {
		objects.Insert(f.Object.String())
	}
	return fmt.Sprintf("%s on %s; on %s: %s", first.Rule, words.List(sets.List(objects), 5), first.Object, first.Summary)
}

// untilClause is a clause about a finding that is over, and otherwise empty.
func untilClause(f *finding.Finding) string {
	if f.Active() {
		return ""
	}
	return ", until " + FormatTime(f.Until)
}
