package ui

import (
	"kubevitals/diagnose/finding"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

// A selection is what a key would act on just now.
type selection struct {
	// row is the row under the cursor.
	row widget.Row
	// object and finding are the row's or, on a page about one thing, the page's.
	object  watch.Ref
	finding *finding.Finding
}

func (d *dashboard) selection() selection {
	row := d.activeList().Selected()
	if p := d.pages.top(); p != nil && !p.ActsOnRows {
		return selection{row: row, object: p.Object, finding: d.frame.Finding(p.FindingID)}
	}
	return selection{row: row, object: row.Object, finding: row.Finding}
}

// pod returns the pod whose row is selected, or whose page is open.
func (s selection) pod() (watch.Ref, bool) {
	if s.row.Object.Kind == watch.KindPod {
		return s.row.Object, true
	}
	if s.object.Kind == watch.KindPod {
		return s.object, true
	}
	return watch.Ref{}, false
}

func (s selection) isNodeOrDaemonSet() bool {
	return s.object.Kind == watch.KindNode || s.object.Kind == watch.KindDaemonSet
}

// fetchable returns the pod, node or DaemonSet whose log or YAML a key would show. For a finding about any other
// object, such as the cluster, that is the finding's first node.
func (s selection) fetchable() (watch.Ref, bool) {
	if pod, found := s.pod(); found {
		return pod, true
	}
	if s.isNodeOrDaemonSet() {
		return s.object, true
	}
	if s.finding != nil && len(s.finding.Nodes) > 0 {
		return watch.NodeRef(s.finding.Nodes[0]), true
	}
	return watch.Ref{}, false
}

// node returns the node that is selected, or whose page is open, even if the cursor there is on a pod.
func (s selection) node() (watch.Ref, bool) {
	if s.object.Kind == watch.KindNode {
		return s.object, true
	}
	object, _ := s.fetchable()
	return object, object.Kind == watch.KindNode
}
