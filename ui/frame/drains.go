package frame

import (
	"slices"

	"kubevitals/diagnose/drain"
	"kubevitals/ui/session"
)

func (f *Frame) findDrains() {
	var nodes []string
	if f.At.IsZero() {
		// One whose nodes are all open again has nothing more to show.
		f.OwnDrains = slices.DeleteFunc(f.Session.Drains(), func(d session.Drain) bool {
			return d.Outcome != nil && d.Outcome.Verified && !slices.ContainsFunc(d.Drains, f.closed)
		})
	}
	for _, d := range f.OwnDrains {
		nodes = append(nodes, d.Drains...)
	}
	if f.Covers().Changes {
		f.Drains = drain.Observe(f.Snapshot, nodes...)
	}
}

func (f *Frame) closed(node string) bool {
	n := f.Node(node)
	return n != nil && n.Node != nil && n.Node.Closed()
}

// DrainProgress is the progress on that node, if it has any.
func (f *Frame) DrainProgress(node string) (drain.Progress, bool) {
	i := slices.IndexFunc(f.Drains, func(p drain.Progress) bool { return p.Node == node })
	if i < 0 {
		return drain.Progress{}, false
	}
	return f.Drains[i], true
}

// OthersDrains lists those that were not begun here.
func (f *Frame) OthersDrains() []drain.Progress {
	return slices.DeleteFunc(slices.Clone(f.Drains), func(p drain.Progress) bool {
		return slices.ContainsFunc(f.OwnDrains, func(d session.Drain) bool { return slices.Contains(d.Drains, p.Node) })
	})
}
