package roster

import (
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// WorstFindings holds the severity of each object's worst finding. An object with no finding has no entry.
type WorstFindings map[watch.Ref]finding.Severity

// WorstFindingsOf indexes the findings by their objects.
func WorstFindingsOf(findings []*finding.Finding) WorstFindings {
	worst := WorstFindings{}
	for _, f := range findings {
		if !worst.HasFinding(f.Object) || f.Severity.Rank() > worst[f.Object].Rank() {
			worst[f.Object] = f.Severity
		}
	}
	return worst
}

// HasFinding reports whether any finding is about the object.
func (w WorstFindings) HasFinding(object watch.Ref) bool {
	_, found := w[object]
	return found
}

// HasProblem reports whether a warning or a critical finding is about the object.
func (w WorstFindings) HasProblem(object watch.Ref) bool {
	severity := w[object]
	return severity == finding.Warning || severity == finding.Critical
}
