package apply

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// This file chooses the fix that comes first, for the dashboard and the command alike.

// A BestFix is a fix and the objects to apply it to. The zero value is none.
type BestFix struct {
	ID       string
	Subjects []watch.Ref
}

// BestForFinding returns the best fix for a finding. For a symptom, that is the fix of its cause. For a finding that
// groups many nodes, it is the fix of the first node, applied to every node that has the same best fix.
func BestForFinding(d *diagnose.Diagnosis, f *finding.Finding) BestFix {
	if !f.Active() {
		return BestFix{}
	}
	if cause := d.Finding(f.Cause); cause != nil && cause.Object.Kind != watch.KindCluster {
		if fix := BestForFinding(d, cause); fix.ID != "" {
			return fix
		}
	}
	if len(f.Fixes) > 0 {
		return BestFix{f.Fixes[0].ID, []watch.Ref{f.Fixes[0].Subject}}
	}
	if f.Object.Kind != watch.KindCluster {
		return BestFix{}
	}
	var fix BestFix
	for _, part := range d.Findings {
		alike := part.Cause == f.ID && part.Rule == f.Rule && len(part.Fixes) > 0
		if alike && (fix.ID == "" || fix.ID == part.Fixes[0].ID) {
			fix = BestFix{part.Fixes[0].ID, append(fix.Subjects, part.Object)}
		}
	}
	return fix
}

// BestForObject returns the fix for the object's worst finding that has one. But if the object is a node that we
// deleted and that has registered again, it returns the fix that restores its labels and taints.
func BestForObject(d *diagnose.Diagnosis, returned []ReturnedNode, object watch.Ref) BestFix {
	if i := slices.IndexFunc(returned, func(r ReturnedNode) bool { return r.Subject == object }); i >= 0 {
		return BestFix{returned[i].ID, []watch.Ref{object}}
	}
	for _, f := range d.FindingsAbout(object) {
		if fix := BestForFinding(d, f); f.Severity != finding.Info && fix.ID != "" {
			return fix
		}
	}
	return BestFix{}
}

// On returns the fix's ID if the fix is applied to that object, and otherwise empty.
func (f BestFix) On(object watch.Ref) string {
	if slices.Contains(f.Subjects, object) {
		return f.ID
	}
	return ""
}
