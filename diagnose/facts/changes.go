package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file tells what changed just before a trouble began, and who changed it.

const (
	// changeDisorder is how much later than a DaemonSet's trouble we may see the change that caused it. The two come
	// in different streams, and a pod's times are cut to the second.
	changeDisorder = 2 * time.Second
	// Of a finding about many nodes, only the first are looked at.
	maxNodesWithChanges = 5
	maxChanges          = 6
)

// ChangesBefore lists the last changes to the finding's object and nodes before it began, the earliest first.
func ChangesBefore(v *View, f *finding.Finding) (all []finding.Change) {
	began := troubleStart(v, f)
	note := func(at time.Time, by, format string, args ...any) {
		if !at.IsZero() && began.Sub(at) < Window && !at.After(began) {
			if c := (finding.Change{Time: at, What: fmt.Sprintf(format, args...), By: by}); !slices.Contains(all, c) {
				all = append(all, c)
			}
		}
	}
	if d := v.DaemonSet(f.Object); d != nil {
		noteTemplateChanges(d, note)
	}
	for _, name := range f.Nodes[:min(len(f.Nodes), maxNodesWithChanges)] {
		if n := v.Node(name); n != nil && n.Node != nil {
			noteNodeChanges(n, note)
			noteRolloutPods(v, n, f.Object, note)
		}
	}
	for _, fix := range v.Fixes {
		if fixConcerns(fix, f) {
			note(fix.At, "kubevitals", "%s", fix.Title)
		}
	}
	slices.SortStableFunc(all, func(a, b finding.Change) int { return a.Time.Compare(b.Time) })
	return all[max(0, len(all)-maxChanges):]
}

// troubleStart is the last moment at which a change can have come before the trouble.
// A node is found to be silent well after it has stopped.
func troubleStart(v *View, f *finding.Finding) time.Time {
	if f.Object.Kind == watch.KindDaemonSet {
		return f.Since.Add(changeDisorder)
	}
	n := v.Node(f.Object.Name)
	if f.Object.Kind != watch.KindNode || n == nil || n.Readiness() != watch.Unknown && !v.Late(n) {
		return f.Since
	}
	// It stopped at some time between its last heartbeat and the one that was due next.
	if onset, troubled := OutageOnset(v, n); troubled && onset.Add(v.Interval(n)).Before(f.Since) {
		return onset.Add(v.Interval(n))
	}
	return f.Since
}

// fixConcerns reports whether the fix touched what the finding is about. Older recordings have only its title.
func fixConcerns(fix watch.Fix, f *finding.Finding) bool {
	if fix.Objects == nil {
		named := strings.Fields(strings.ReplaceAll(fix.Title, ",", " "))
		return slices.ContainsFunc(named, func(word string) bool {
			return word == f.Object.String() || slices.Contains(f.Nodes, word)
		})
	}
	return slices.ContainsFunc(fix.Objects, func(object watch.Ref) bool {
		return object == f.Object || object.Kind == watch.KindNode && slices.Contains(f.Nodes, object.Name)
	})
}

// A changeNoter keeps a change if its time fits.
type changeNoter func(at time.Time, by, format string, args ...any)

func noteTemplateChanges(d *watch.DaemonSetRecord, note changeNoter) {
	for _, e := range d.Edits {
		note(e.At, e.Writer, "DaemonSet %s got a new %s", d.Ref(), cmp.Or(words.List(e.Fields, 3), "template"))
	}
	if len(d.Edits) == 0 && d.Generation > 1 {
		note(d.Written, d.Writer, "DaemonSet %s got a new template", d.Ref())
	}
	note(d.Created, words.Either(d.Generation > 1, "", d.Writer), "DaemonSet %s was created", d.Ref())
}

func noteNodeChanges(n *watch.NodeRecord, note changeNoter) {
	note(n.Node.Created, "", "%s joined", n.Name)
	note(n.Booted(), "", "%s rebooted", n.Name)
	for _, c := range n.Changes {
		// The node controller's taints only repeat the node's conditions.
		if !strings.HasPrefix(c.Subject, "node.kubernetes.io/") {
			note(c.At, c.By, "%s: %s", n.Name, c)
		}
	}
	for _, c := range n.LabelChanges {
		if c.At.Sub(n.Node.Created) > JoinPatience {
			note(c.At, c.Writer, "%s %s the label %s=%s", n.Name, words.Either(c.Removed, "lost", "got"), c.Key, c.Value)
		}
	}
}

type recentRollouts []*watch.DaemonSetRecord

// noteRolloutPods notes the pods that a recent rollout has put on the node.
func noteRolloutPods(v *View, n *watch.NodeRecord, except watch.Ref, note changeNoter) {
	for _, d := range Once(v, func(v *View) recentRollouts {
		return slices.DeleteFunc(slices.Clone(v.DaemonSets), func(d *watch.DaemonSetRecord) bool {
			return v.Age(cmp.Or(d.Written, d.Created)) > 6*Recent
		})
	}) {
		for _, p := range n.Pods {
			if p.OwnerName != d.Name { // first, since it is cheap and rules out nearly all
				continue
			}
			rolled := p.Generation == d.Generation && p.Created.Sub(n.Node.Created) > JoinPatience
			if rolled && p.Bound && p.Workload() == d.Ref() && d.Ref() != except {
				note(p.Created, d.Writer, "%s got the new pod of DaemonSet %s", n.Name, d.Ref())
			}
		}
	}
}

// AllRebooted returns the first of the nodes' reboots, if each has had one lately.
func AllRebooted(v *View, nodes []string) (first time.Time, all bool) {
	for _, name := range nodes {
		boot := v.Node(name).Booted()
		if v.Age(boot) > Recent {
			return time.Time{}, false
		}
		if first.IsZero() || boot.Before(first) {
			first = boot
		}
	}
	return first, len(nodes) > 0
}
