package rule

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

// EachNode runs judge on every Node.
func EachNode(judge func(*facts.View, *watch.NodeRecord) *Candidate) func(*facts.View) []*Candidate {
	return EachName(func(v *facts.View, n *watch.NodeRecord) *Candidate {
		if n.Node == nil {
			return nil
		}
		return judge(v, n)
	})
}

// EachName also visits names that have no Node, such as those known from a log.
func EachName(judge func(*facts.View, *watch.NodeRecord) *Candidate) func(*facts.View) []*Candidate {
	return func(v *facts.View) (findings []*Candidate) {
		for _, n := range v.Nodes {
			if f := judge(v, n); f != nil {
				f.Object, f.Nodes = watch.NodeRef(n.Name), []string{n.Name}
				findings = append(findings, f)
			}
		}
		return findings
	}
}

// EachCondition runs judge on every condition of every Node. Each condition's trouble is followed apart.
func EachCondition(
	judge func(*facts.View, *watch.NodeRecord, watch.Condition) *Candidate,
) func(*facts.View) []*Candidate {
	return func(v *facts.View) (findings []*Candidate) {
		for n := range v.Registered() {
			for _, c := range n.Node.Conditions {
				if f := judge(v, n, c); f != nil {
					f.Object, f.Nodes, f.Fault, f.Variety = watch.NodeRef(n.Name), []string{n.Name}, c.Type, c.Type
					findings = append(findings, f)
				}
			}
		}
		return findings
	}
}

// EachRecord runs judge on every DaemonSet. It needs no nodes, so it also serves a user confined to a namespace.
func EachRecord(judge func(*facts.View, *watch.DaemonSetRecord) *Candidate) func(*facts.View) []*Candidate {
	return func(v *facts.View) (findings []*Candidate) {
		for _, d := range v.DaemonSets {
			if f := judge(v, d); f != nil {
				f.Object = d.Ref()
				findings = append(findings, f)
			}
		}
		return findings
	}
}

// EachDaemonSet runs judge on the placement of every DaemonSet that is not being deleted.
func EachDaemonSet(judge func(*facts.View, *placement.Table) *Candidate) func(*facts.View) []*Candidate {
	return func(v *facts.View) (findings []*Candidate) {
		for _, t := range v.Tables {
			if t.Deleting {
				continue
			}
			if f := judge(v, t); f != nil {
				f.Object = t.Ref()
				findings = append(findings, f)
			}
		}
		return findings
	}
}
