package ui

import (
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/watch"
)

// marks holds the nodes and DaemonSets that the user has marked, so that they get one plan together.
type marks struct {
	objects []watch.Ref
}

func (m *marks) isEmpty() bool { return len(m.objects) == 0 }

func (m *marks) has(object watch.Ref) bool { return slices.Contains(m.objects, object) }

func (m *marks) clear() { m.objects = nil }

func (m *marks) toggle(object watch.Ref) {
	if i := slices.Index(m.objects, object); i >= 0 {
		m.objects = slices.Delete(m.objects, i, i+1)
	} else {
		m.objects = append(m.objects, object)
	}
}

// toggleAll marks exactly these objects. If exactly these are marked already, it clears the marks.
func (m *marks) toggleAll(objects []watch.Ref) {
	if slices.Equal(objects, m.objects) {
		m.clear()
	} else {
		m.objects = objects
	}
}

// isMarkable reports whether the object is a node or a DaemonSet that exists. A deleted node may still be listed.
func isMarkable(f *frame.Frame, object watch.Ref) bool {
	if object.Kind == watch.KindNode {
		n := f.Node(object.Name)
		return n.IsRegistered()
	}
	return f.DaemonSet(object) != nil
}

// onlyMarkable returns a new list of the objects that can be marked.
func onlyMarkable(f *frame.Frame, objects []watch.Ref) []watch.Ref {
	var markable []watch.Ref
	for _, object := range objects {
		if isMarkable(f, object) {
			markable = append(markable, object)
		}
	}
	return markable
}

// markSelected marks or unmarks the selected row, and moves on to the next.
func markSelected(d *dashboard) {
	list := d.activeList()
	object := list.Selected().Object
	if !d.marks.has(object) && !isMarkable(d.frame, object) {
		d.notice.say("Only nodes and DaemonSets that exist can be marked.")
		return
	}
	d.marks.toggle(object)
	list.Move(1)
	sayMarkCount(d)
}

// markMatching marks all that the search admits in the active list.
func markMatching(d *dashboard) {
	objects := onlyMarkable(d.frame, matchingObjects(d))
	search := d.activeSearch()
	if len(objects) > 0 && roster.IsGuess(search, objects[0].Kind, d.frame.AllNodes, d.frame.DaemonSetRows) {
		d.notice.say("/%s may be mistyped, so * marks none. Space marks one.", search)
		return
	}
	d.marks.toggleAll(objects)
	if d.marks.isEmpty() {
		d.notice.say("Nothing is marked.")
		return
	}
	sayMarkCount(d)
}

// matchingObjects lists the objects of the active list's rows. In the pane of findings, it lists the matching nodes.
func matchingObjects(d *dashboard) []watch.Ref {
	rows := d.activeList().Rows
	top := d.pages.top()
	if top != nil && top.MatchingObjects != nil {
		return top.MatchingObjects()
	}
	var objects []watch.Ref
	if top == nil && d.panes.focus == findingsPane {
		for _, n := range d.frame.MatchedNodes {
			objects = append(objects, watch.NodeRef(n.Name))
		}
		return objects
	}
	for i := range rows.Count {
		objects = append(objects, rows.At(i).Object)
	}
	return objects
}

func sayMarkCount(d *dashboard) {
	d.notice.say("%d marked, for f, c, u, r, ctrl-d, :label and :taint; esc clears the marks.", len(d.marks.objects))
}
