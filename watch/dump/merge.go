package dump

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/source"
)

// A merger lays rows and descriptions over each other, and under whole objects.
type merger struct {
	*picture
	// named lists the places in seen of the objects with a name, in any namespace.
	named map[objectKey][]int
	// whole is how many observations there were before the paste.
	whole int
}

func refOf(o watch.Observation) (watch.Stream, watch.Ref) {
	switch {
	case o.Node != nil:
		return watch.Nodes, watch.NodeRef(o.Node.Name)
	case o.Pod != nil:
		return watch.Pods, o.Pod.Ref()
	case o.DaemonSet != nil:
		return watch.DaemonSets, o.DaemonSet.Ref()
	}
	return "", watch.Ref{}
}

func (p *picture) mergePaste(now time.Time) {
	if p.paste.Len() == 0 {
		return
	}
	p.demoteManifests()
	m := merger{picture: p, named: map[objectKey][]int{}, whole: len(p.seen)}
	for i, o := range p.seen {
		m.index(o, i)
	}
	hasEvents := p.kinds.Has(watch.Events)
	for from := range p.paste.Objects(now) {
		o := observe(source.Named(from.Stream), from.Object)
		if o.Pod != nil {
			o.Pod.Whole = false
		}
		switch {
		case o.Node != nil:
			o.Node.Form = from.Form
		case o.DaemonSet != nil:
			o.DaemonSet.Form = from.Form
		case o.Pod != nil && from.Form == watch.Tabled:
			p.tabled.Insert(o.Pod)
		case o.Pod != nil:
			p.noteTemplate(from.Object, o.Pod)
		case o.Lease != nil && o.Lease.Renewed.Before(p.clock.leases[o.Lease.Node]):
			continue
		case o.Event != nil && hasEvents: // the same again, with rounded times
			continue
		}
		if from.Stream != watch.Namespaces { // one says nothing of the others
			p.kinds.Insert(from.Stream)
		}
		m.merge(o)
	}
}

// demoteManifests is for a text about a cluster, in which an object that no server has stored is only an example.
func (p *picture) demoteManifests() {
	p.seen = slices.DeleteFunc(p.seen, func(o watch.Observation) bool {
		if d := o.DaemonSet; d != nil && d.Created.IsZero() && d.Desired == 0 {
			d.Form = watch.Described
		}
		return o.Pod != nil && o.Pod.Created.IsZero() && o.Pod.Phase == ""
	})
}

func (m *merger) index(o watch.Observation, i int) {
	if stream, ref := refOf(o); stream != "" {
		key := objectKey{stream: stream, name: ref.Name}
		m.named[key] = append(m.named[key], i)
	}
}

// find returns the place of the same object, or -1. A namespace that is not known matches any, if that leaves no doubt.
func (m *merger) find(o watch.Observation) int {
	stream, ref := refOf(o)
	places := m.named[objectKey{stream: stream, name: ref.Name}]
	for _, i := range slices.Backward(places[max(0, len(places)-1000):]) {
		_, other := refOf(m.seen[i])
		if other == ref || len(places) == 1 && (ref.Namespace == "" || other.Namespace == "") {
			return i
		}
	}
	return -1
}

func (m *merger) merge(o watch.Observation) {
	i := m.find(o)
	switch {
	case i < 0:
		m.index(o, len(m.seen))
		m.seen = append(m.seen, o)
	case o.Node != nil:
		m.mergeNode(&m.seen[i], o)
	case o.DaemonSet != nil && namesakes(m.seen[i].DaemonSet, o.DaemonSet):
		m.keepTwin(o)
	case o.DaemonSet != nil:
		if was, now := m.seen[i].DaemonSet, o.DaemonSet; was.Ready < was.Desired && now.Ready >= now.Desired && i >= m.whole {
			m.recovered = append(m.recovered, now.Ref().String())
		}
		m.seen[i].DaemonSet = mergeDaemonSet(m.seen[i].DaemonSet, o.DaemonSet)
	case i >= m.whole:
		m.seen[i].Pod = m.mergePod(m.seen[i].Pod, o.Pod)
	}
}

// mergeNode keeps the fuller account, unless the text goes on to show that it no longer holds.
func (m *merger) mergeNode(kept *watch.Observation, o watch.Observation) {
	was, now := kept.Node, o.Node
	changed := (was.Readiness() == watch.Ready) != (now.Readiness() == watch.Ready)
	switch {
	case coexisted(was, now), now.Form == watch.Tabled && was.Form == watch.Tabled && redaction.MatchString(now.Name):
		m.keepTwin(o)
	case was.Form == watch.Whole, now.Form == watch.Described && lastWord(now).Before(lastWord(was)):
	case now.Form <= was.Form || changed:
		if changed && now.Readiness() == watch.Ready {
			m.recovered = append(m.recovered, now.Name)
		}
		if now.Form == was.Form && now.Form == watch.Tabled && len(now.Labels) < len(was.Labels) {
			now.Labels = was.Labels
		}
		now.Created = cmp.Or(now.Created, was.Created)
		kept.Node = now
	default:
		was.Created, was.Unschedulable = cmp.Or(was.Created, now.Created), now.Unschedulable
	}
}

// lastWord orders two accounts of one node by their own times.
func lastWord(n *watch.Node) time.Time { return later(n.Heartbeat, n.Condition("Ready").Since) }

// namesakes reports whether two descriptions are of different namespaces, although neither says which.
func namesakes(a, b *watch.DaemonSet) bool {
	return a.Form == watch.Described && b.Form == watch.Described && a.Namespace+b.Namespace == "" &&
		!maps.Equal(a.Selector, b.Selector)
}

// mergeDaemonSet takes the template from the fuller account, and the counts from the later.
func mergeDaemonSet(was, now *watch.DaemonSet) *watch.DaemonSet {
	if was.Form == watch.Whole {
		return was
	}
	merged := *was
	if now.Form <= was.Form {
		merged = *now
	}
	merged.Namespace, merged.Created = cmp.Or(now.Namespace, was.Namespace), cmp.Or(now.Created, was.Created)
	merged.Desired, merged.Current, merged.Ready, merged.Updated = now.Desired, now.Current, now.Ready, now.Updated
	return &merged
}

func (m *merger) mergePod(was, now *watch.Pod) *watch.Pod {
	kept, other := now, was
	sameState := was.Ready == now.Ready && was.Ended() == now.Ended() && was.Deleting == now.Deleting
	switch {
	case m.tabled.Has(now) && !m.tabled.Has(was) && sameState:
		kept, other = was, now
	case was.Ended() && now.Deleting: // kubectl then says only Terminating, but why it failed still matters
		kept, other = was, now
		was.Deleting = true
	}
	kept.Namespace, kept.Created = cmp.Or(kept.Namespace, other.Namespace), cmp.Or(kept.Created, other.Created)
	kept.OwnerKind, kept.OwnerName = cmp.Or(kept.OwnerKind, other.OwnerKind), cmp.Or(kept.OwnerName, other.OwnerName)
	kept.Node, kept.Bound = cmp.Or(kept.Node, other.Node), kept.Bound || other.Bound
	m.tabled.Delete(other)
	return kept
}
