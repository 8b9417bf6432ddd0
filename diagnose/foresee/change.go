package foresee

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	security "k8s.io/pod-security-admission/api"

	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/source"
)

// A Change is what some manifests would change in a cluster.
type Change struct {
	*proposal.Proposal
	DaemonSets []*Proposed
	// StoredPods has a pod like those of each DaemonSet of Reguarded, as far as those could be read.
	StoredPods map[watch.Ref]*corev1.Pod

	// before is the cluster as it is, and after has the changed Nodes and Namespaces.
	before, after *watch.Snapshot
	changedNodes  []string
	unchecked     sets.Set[string]
	blind         bool
}

// A Proposed is a DaemonSet as it would be stored.
type Proposed struct {
	Manifest *proposal.Object
	// Pod is a pod as its controller would create it. If Tried is set, admission has had its say in a dry run.
	Pod   *corev1.Pod
	Tried bool
	// Invalid is why the server would not store the DaemonSet, and Refusal why it would admit no pod.
	Invalid, Refusal string
	// Quotas are those of its namespace. OldPod is like the pods that it has now, if that is known.
	Quotas []corev1.ResourceQuota
	OldPod *corev1.Pod
}

// NewChange works out the change from the manifests alone.
func NewChange(s *watch.Snapshot, p *proposal.Proposal) *Change {
	after := *s
	after.Nodes = slices.Clone(s.Nodes)
	after.Namespaces = map[string]*watch.Namespace{}
	maps.Copy(after.Namespaces, s.Namespaces)
	c := &Change{Proposal: p, before: s, after: &after, unchecked: sets.New[string]()}
	for _, o := range p.Objects {
		switch o.GetKind() {
		case watch.KindDaemonSet:
			c.DaemonSets = append(c.DaemonSets, &Proposed{Manifest: o, Pod: source.DaemonPod(proposal.As[appsv1.DaemonSet](o))})
		case watch.KindNamespace:
			c.changeNamespace(o)
		case watch.KindNode:
			c.changeNode(o)
		}
	}
	return c
}

// NotChecked notes something that the forecast cannot take into account.
func (c *Change) NotChecked(format string, args ...any) {
	c.unchecked.Insert(fmt.Sprintf(format, args...))
}

// CannotTell is NotChecked for something that may well hide a problem.
func (c *Change) CannotTell(format string, args ...any) {
	c.NotChecked(format, args...)
	c.blind = true
}

// overlaid returns the entries of both maps. Those of the second win.
func overlaid(stored, applied map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, stored)
	maps.Copy(all, applied)
	return all
}

func (c *Change) changeNamespace(o *proposal.Object) {
	ns := source.Named(watch.Namespaces).Observe(proposal.As[corev1.Namespace](o)).Namespace
	if stored := c.before.Namespaces[ns.Name]; stored != nil && !o.Merged {
		ns.Labels = overlaid(stored.Labels, ns.Labels)
		ns.Selectors = overlaid(stored.Selectors, ns.Selectors)
	}
	c.after.Namespaces[ns.Name] = ns
}

func (c *Change) changeNode(o *proposal.Object) {
	record := c.before.Node(o.GetName())
	if !record.IsRegistered() {
		c.NotChecked("the Node %s, which does not exist", o.GetName())
		return
	}
	applied := proposal.As[corev1.Node](o)
	node := *record.Node
	node.Labels = applied.Labels
	if !o.Merged {
		node.Labels = overlaid(record.Node.Labels, applied.Labels)
	}
	if o.Merged || applied.Spec.Taints != nil {
		node.Taints = applied.Spec.Taints
	}
	changed := *record
	changed.Node = &node
	c.after.Nodes[slices.Index(c.before.Nodes, record)] = &changed
	c.changedNodes = append(c.changedNodes, node.Name)
}

// AltersAdmission reports whether the manifests create the namespace, or change what admission reads of it. A dry run
// then tells of the namespace as it was.
func (c *Change) AltersAdmission(namespace string) bool {
	stored, applied := c.before.Namespaces[namespace], c.after.Namespaces[namespace]
	if stored == applied {
		return false
	}
	return stored == nil || !maps.Equal(stored.Selectors, applied.Selectors) ||
		securityLevel(stored) != securityLevel(applied)
}

// Reguarded lists the DaemonSets that the manifests leave alone, and whose namespace gets another level of Pod
// Security.
func (c *Change) Reguarded() (daemonSets []watch.Ref) {
	for _, d := range c.before.DaemonSets {
		level := securityLevel(c.after.Namespaces[d.Namespace])
		isNew := level != securityLevel(c.before.Namespaces[d.Namespace])
		if isNew && level.Level != security.LevelPrivileged && c.Find(d.Ref()) == nil {
			daemonSets = append(daemonSets, d.Ref())
		}
	}
	return daemonSets
}
