package daemonset

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// blocked starts a finding about rows: the nodes, their reasons, and any nodes
// that suffer for want of this very pod.
func blocked(
	v *facts.View, t *placement.Table, rows []placement.Row, confidence finding.Confidence, format string, args ...any,
) *rule.Candidate {
	f := rule.Found(severity(t), confidence, v.Now, format, args...)
	for _, row := range rows {
		f.Nodes = append(f.Nodes, row.Node)
		if row.Since.Before(f.Since) && !row.Since.IsZero() {
			f.Since = row.Since
		}
		if len(f.Evidence) < rule.MaxListed {
			f.Saw(row.Since, "%s: %s", row.Node, row.Reason)
		}
		if facts.NodeNeedsDaemon(v, t, v.Node(row.Node)) {
			f.Covers, f.Severity = append(f.Covers, watch.NodeRef(row.Node)), finding.Critical
		}
	}
	return f
}

// severity is critical for one that runs nowhere. A few of its pods cannot show that.
func severity(t *placement.Table) finding.Severity {
	return words.Either(t.Running() == 0 && t.Form != watch.Implied, finding.Critical, finding.Warning)
}

// downNodes names the rows' nodes on which the node is the trouble.
func downNodes(rows []placement.Row) (nodes []string) {
	for _, row := range rows {
		if row.State == placement.NodeDown || row.State == placement.Evicted {
			nodes = append(nodes, row.Node)
		}
	}
	return nodes
}

// curable keeps the rows for which a new pod may fare better: theirs has ended, or is of an earlier template.
// Any other would meet the same image, node and configuration again.
func curable(t *placement.Table, rows []placement.Row) []placement.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r placement.Row) bool {
		return r.Pod == nil || !r.Pod.Ended() && !t.Outdated(r.Pod)
	})
}
