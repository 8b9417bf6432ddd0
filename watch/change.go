package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A NodeChange is something about a Node that was seen to change. Its labels and identity are followed apart.
type NodeChange struct {
	At   time.Time
	Kind ChangeKind
	// Subject is the program, the taint or the device. Old and New are a program's versions.
	Subject, Old, New string
	// By is the manager that wrote it, if that is known.
	By string
}

// A ChangeKind is a kind of NodeChange.
type ChangeKind int

// The kinds of change.
const (
	Upgraded ChangeKind = iota
	Tainted
	Cordoned
	LostDevice
)

func (c NodeChange) String() string {
	switch c.Kind {
	case Upgraded:
		return fmt.Sprintf("its %s went from %s to %s", c.Subject, c.Old, c.New)
	case Tainted:
		return "it was tainted " + c.Subject
	case Cordoned:
		return "it was cordoned"
	}
	return "some of its " + c.Subject + " turned unhealthy"
}

func (n *NodeRecord) noteChanges(was, now *Node, at time.Time) {
	note := func(c NodeChange) {
		c.At = at
		n.Changes = keep(n.Changes, c, maxChanges)
	}
	for _, c := range []NodeChange{
		{Subject: "kubelet", Old: was.Kubelet, New: now.Kubelet}, {Subject: "runtime", Old: was.Runtime, New: now.Runtime},
		{Subject: "kernel", Old: was.Kernel, New: now.Kernel}, {Subject: "OS", Old: was.OS, New: now.OS},
	} {
		// A kubelet that cannot ask its runtime reports "containerd://Unknown".
		if c.Old != c.New && knownVersion(c.Old) && knownVersion(c.New) {
			note(c)
		}
	}
	for _, t := range now.Taints {
		if !slices.ContainsFunc(was.Taints, func(old corev1.Taint) bool { return old.Key == t.Key }) {
			note(NodeChange{Kind: Tainted, Subject: t.Key, By: now.Tainter})
		}
	}
	if now.Unschedulable && !was.Unschedulable {
		note(NodeChange{Kind: Cordoned, By: now.Cordoner})
	}
	for _, d := range now.Lacking {
		if !slices.ContainsFunc(was.Lacking, func(old Device) bool { return old.Name == d.Name }) {
			note(NodeChange{Kind: LostDevice, Subject: d.Name})
		}
	}
}

func knownVersion(version string) bool {
	return version != "" && !strings.HasSuffix(version, "Unknown")
}

// Changed returns when we last saw that change, or the zero time.
func (n *NodeRecord) Changed(kind ChangeKind, subject string) time.Time {
	for _, c := range slices.Backward(n.Changes) {
		if c.Kind == kind && c.Subject == subject {
			return c.At
		}
	}
	return time.Time{}
}

// CordonedAt is when the node was cordoned, or zero if nothing tells.
func (n *NodeRecord) CordonedAt() time.Time {
	at := cmp.Or(n.Changed(Cordoned, ""), n.Node.Cordoned)
	for _, t := range n.Node.Taints {
		if t.Key == corev1.TaintNodeUnschedulable {
			at = cmp.Or(at, n.TaintedAt(t))
		}
	}
	for _, e := range slices.Backward(n.Events) {
		if e.Reason == "NodeNotSchedulable" {
			at = cmp.Or(at, e.Last)
		}
	}
	return at
}

// TaintedAt is when the node got the taint, or zero if nothing tells.
func (n *NodeRecord) TaintedAt(t corev1.Taint) time.Time {
	if t.TimeAdded != nil {
		return t.TimeAdded.UTC()
	}
	// The cluster autoscaler's value is the time.
	if seconds, err := strconv.ParseInt(t.Value, 10, 64); err == nil && seconds >= n.Node.Created.Unix() && seconds > 1e9 {
		return time.Unix(seconds, 0).UTC()
	}
	return n.Changed(Tainted, t.Key)
}

// Booted is when the node last came back from a reboot, or zero if that is not known.
func (n *NodeRecord) Booted() time.Time {
	for _, c := range slices.Backward(n.Identities) {
		if c.Old.BootID != c.New.BootID && !c.Recreated {
			return c.At
		}
	}
	for _, e := range slices.Backward(n.Events) {
		if e.Reason == "Rebooted" {
			return e.Last
		}
	}
	return time.Time{}
}
