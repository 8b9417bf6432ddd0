package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file answers "what changed just before this finding began?", such as a new template, a reboot, a label or one of
// our own fixes. ChangesBefore is the entry, and each add method of changeList gathers one kind of change.

const (
	// changeDisorder is how much later than a DaemonSet's trouble we may see the change that caused it.
	// The two come in different streams, and a pod's times are cut to the second.
	changeDisorder = 2 * time.Second
	// maxNodesWithChanges bounds the nodes that are looked at for a finding about many.
	maxNodesWithChanges = 5
	maxChanges          = 6
	// maxRolloutAge is how long after its template changed a DaemonSet may still be rolling out.
	maxRolloutAge = 6 * time.Hour
)

// ChangesBefore lists the last changes to the finding's object and nodes before it began, the earliest first.
func ChangesBefore(v *View, f *finding.Finding) []finding.Change {
	start := troubleStart(v, f)
	list := changeList{span: watch.Span{From: start.Add(-Window), To: start}}
	if d := v.DaemonSet(f.Object); d != nil {
		list.addTemplateChanges(d)
	}
	for _, name := range First(f.Nodes, maxNodesWithChanges) {
		if n := v.RegisteredNode(name); n != nil {
			list.addNodeChanges(n)
			list.addRolloutPods(v, n, f.Object)
		}
	}
	for _, fix := range v.Fixes {
		if fixConcerns(fix, f) {
			list.add(fix.At, "kubevitals", "%s", fix.Title)
		}
	}
	slices.SortStableFunc(list.changes, func(a, b finding.Change) int { return a.Time.Compare(b.Time) })
	return Last(list.changes, maxChanges)
}

// troubleStart is the last moment at which a change can have come before the trouble.
func troubleStart(v *View, f *finding.Finding) time.Time {
	if f.Object.Kind == watch.KindDaemonSet {
		return f.Since.Add(changeDisorder)
	}
	n := v.Node(f.Object.Name)
	if f.Object.Kind != watch.KindNode || n == nil {
		return f.Since
	}
	if n.Readiness() != watch.Unknown && !v.Late(n) {
		return f.Since
	}
	// A node is found to be silent well after it has stopped. It stopped before its next heartbeat was due.
	if onset, troubled := OutageOnset(v, n); troubled {
		return Earliest(f.Since, onset.Add(v.HeartbeatInterval(n)))
	}
	return f.Since
}

// fixConcerns reports whether the fix touched what the finding is about. Older recordings have only a fix's title.
func fixConcerns(fix watch.Fix, f *finding.Finding) bool {
	if fix.Objects == nil {
		titleWords := strings.Fields(strings.ReplaceAll(fix.Title, ",", " "))
		return slices.ContainsFunc(titleWords, func(word string) bool {
			return word == f.Object.String() || slices.Contains(f.Nodes, word)
		})
	}
	return slices.ContainsFunc(fix.Objects, func(object watch.Ref) bool {
		isItsNode := object.Kind == watch.KindNode && slices.Contains(f.Nodes, object.Name)
		return object == f.Object || isItsNode
	})
}

// A changeList gathers the changes that came within a span.
type changeList struct {
	span    watch.Span
	changes []finding.Change
}

// add keeps a change that came within the span. by is who made it, or empty if we do not know. The format says what
// changed.
func (l *changeList) add(at time.Time, by, format string, args ...any) {
	if at.IsZero() || !l.span.Contains(at) {
		return
	}
	change := finding.Change{Time: at, What: fmt.Sprintf(format, args...), By: by}
	if !slices.Contains(l.changes, change) {
		l.changes = append(l.changes, change)
	}
}

func (l *changeList) addTemplateChanges(d *watch.DaemonSetRecord) {
	for _, edit := range d.Edits {
		l.add(edit.At, edit.Writer, "DaemonSet %s got a new %s", d.Ref(), cmp.Or(words.List(edit.Fields, 3), "template"))
	}
	if d.Generation <= 1 {
		l.add(d.Created, d.Writer, "DaemonSet %s was created", d.Ref())
		return
	}
	if len(d.Edits) == 0 {
		l.add(d.Written, d.Writer, "DaemonSet %s got a new template", d.Ref())
	}
	l.add(d.Created, "", "DaemonSet %s was created", d.Ref()) // Its writer is the one who changed it later.
}

func (l *changeList) addNodeChanges(n *watch.NodeRecord) {
	l.add(n.Node.Created, "", "%s joined", n.Name)
	l.add(n.Booted(), "", "%s rebooted", n.Name)
	l.addSeenChanges(n)
	for _, c := range n.LabelChanges {
		if c.At.Sub(n.Node.Created) > JoinPatience { // Earlier labels are part of joining.
			l.add(c.At, c.Writer, "%s %s the label %s=%s", n.Name, words.Either(c.Removed, "lost", "got"), c.Key, c.Value)
		}
	}
}

// addSeenChanges adds the upgrades, taints and cordons that we saw.
func (l *changeList) addSeenChanges(n *watch.NodeRecord) {
	for _, c := range n.Changes {
		// The node controller's taints only repeat the node's conditions. People set the one that is out-of-service.
		followsState := strings.HasPrefix(c.Subject, "node.kubernetes.io/")
		if !followsState || strings.HasPrefix(c.Subject, corev1.TaintNodeOutOfService) {
			l.add(c.At, c.By, "%s: %s", n.Name, c)
		}
	}
}

type recentRollouts []*watch.DaemonSetRecord

func findRecentRollouts(v *View) recentRollouts {
	return Filter(v.DaemonSets, func(d *watch.DaemonSetRecord) bool {
		return v.Age(cmp.Or(d.Written, d.Created)) <= maxRolloutAge
	})
}

// addRolloutPods adds the pods that recent rollouts have put on the node, but for those of one DaemonSet.
func (l *changeList) addRolloutPods(v *View, n *watch.NodeRecord, except watch.Ref) {
	if n.NewestDaemonCreated.Before(l.span.From) {
		return
	}
	for _, d := range Once(v, findRecentRollouts) {
		for _, p := range n.Pods {
			// The name is compared first, since it is cheap and rules out nearly all pods.
			if p.OwnerName != d.Name || p.Workload() != d.Ref() || d.Ref() == except {
				continue
			}
			cameWithNode := p.Created.Sub(n.Node.Created) <= JoinPatience
			if p.Bound && p.Generation == d.Generation && !cameWithNode {
				l.add(p.Created, d.Writer, "%s got the new pod of DaemonSet %s", n.Name, d.Ref())
			}
		}
	}
}
