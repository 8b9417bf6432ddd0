package apply

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// returnWithin is how long after a deletion we look out for the node's return.
const returnWithin = 7 * 24 * time.Hour

// managedDomains are those whose labels, annotations and taints the kubelet, a
// cloud or a controller writes. On another Node they would be false.
var managedDomains = []string{
	"kubernetes.io", "k8s.io", "x-k8s.io", "openshift.io", "k8s.ovn.org",
	"projectcalico.org", "coreos.com", "cilium.io", "k3s.io", "rke2.io", "cattle.io",
	"google.com", "googleapis.com", "gke.io",
	"amazonaws.com", "aws.com", "k8s.aws", "azure.com", "karpenter.sh", "nvidia.com", "weave.works",
}

func managed(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	if !qualified {
		return strings.Contains(key, "ClusterAutoscaler") || strings.HasPrefix(key, "io.cilium.")
	}
	if domain == "node-role.kubernetes.io" || strings.HasSuffix(domain, "node-restriction.kubernetes.io") ||
		key == corev1.LabelNodeExcludeBalancers || key == "cluster-autoscaler.kubernetes.io/scale-down-disabled" {
		return false
	}
	return slices.ContainsFunc(managedDomains, func(d string) bool {
		return domain == d || strings.HasSuffix(domain, "."+d)
	})
}

// userMetadata lists what people have put on a Node, as changes that would put it back.
func userMetadata(node map[string]any) (changes []change) {
	for _, field := range []string{"labels", "annotations"} {
		values, _, _ := unstructured.NestedStringMap(node, "metadata", field)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if !managed(key) {
				changes = append(changes, change{Path: []string{"metadata", field, key}, After: values[key]})
			}
		}
	}
	for _, taint := range typedNode(node).Spec.Taints {
		if path := []string{"spec", "taints", taint.Key + ":" + string(taint.Effect)}; !managed(taint.Key) {
			changes = append(changes, change{Path: path, After: get(node, path)})
		}
	}
	return changes
}

// A deletedNode is a Node that we deleted and have not restored.
type deletedNode struct {
	*step
	node *corev1.Node
}

func (f *Fixer) deletedNodes(d *diagnose.Diagnosis) (all []deletedNode) {
	settled := map[string]bool{}
	for _, e := range f.Journal.cached() { // the latest first
		if e.Cluster.ID != d.Server.ID || d.Now.Sub(e.At) > returnWithin || e.undone {
			continue
		}
		for _, uid := range e.Restores {
			settled[uid] = settled[uid] || e.complete()
		}
		for _, s := range e.Steps {
			if s.Verb == remove && s.Saved != nil && s.written() && !settled[s.UID] {
				all = append(all, deletedNode{s, typedNode(s.Saved)})
			}
		}
	}
	return all
}

// follows reports whether n is the deleted Node registered again, or its machine under another name.
func (gone deletedNode) follows(n *watch.Node) bool {
	info := gone.node.Status.NodeInfo
	id := watch.Identity{ProviderID: gone.node.Spec.ProviderID, MachineID: info.MachineID, SystemUUID: info.SystemUUID}
	newer := n.UID != gone.UID && !n.Created.Before(gone.node.CreationTimestamp.Time)
	return newer && (n.Name == gone.node.Name || len(facts.SharedMachineIDs(id, n.Identity)) > 0)
}

// A replacement is a deleted Node and the one that follows it.
type replacement struct {
	deletedNode
	newNode *watch.Node
}

// replacements pairs each new Node with the last Node that it follows.
func (f *Fixer) replacements(d *diagnose.Diagnosis) (all []replacement) {
	for _, gone := range f.deletedNodes(d) {
		var newNodes []*watch.Node
		for n := range d.Registered() {
			if gone.follows(n.Node) {
				newNodes = append(newNodes, n.Node)
			}
		}
		if i := slices.IndexFunc(newNodes, func(n *watch.Node) bool { return n.Name == gone.node.Name }); i >= 0 {
			newNodes = newNodes[i : i+1]
		}
		// Several are clones of an image.
		if len(newNodes) == 1 && len(userMetadata(gone.Saved)) > 0 && !slices.ContainsFunc(all, func(r replacement) bool {
			return r.newNode == newNodes[0]
		}) {
			all = append(all, replacement{gone, newNodes[0]})
		}
	}
	return all
}

// lacks names the labels and taints that the deleted Node had, and the new one has not.
func (r replacement) lacks() (all []string) {
	for _, c := range userMetadata(r.Saved) {
		key, _, _ := strings.Cut(c.Path[2], ":")
		if _, labelled := r.newNode.Labels[key]; c.Path[1] == "labels" && !labelled {
			all = append(all, fmt.Sprint(key, "=", c.After))
		} else if isTaint(c.Path) && !r.newNode.HasTaint(key) {
			all = append(all, "the taint "+key)
		}
	}
	return all
}

func (r replacement) offer() finding.Offer {
	return finding.Offer{
		ID: fixes.RestoreNode, Subject: watch.NodeRef(r.newNode.Name), UID: r.newNode.UID,
		Cost:  "pods that select those labels may start there",
		Title: fmt.Sprintf("Give %s the labels and taints of the deleted %s", r.newNode.Name, r.node.Name),
	}
}

// A Return is an offer of restore-node, with the labels and taints that call for it.
type Return struct {
	finding.Offer
	Lacks []string
}

// Returned lists each Node that follows one we deleted, and lacks what it had.
func (f *Fixer) Returned(d *diagnose.Diagnosis) (all []Return) {
	for _, r := range f.replacements(d) {
		if lacks := r.lacks(); len(lacks) > 0 {
			all = append(all, Return{r.offer(), lacks})
		}
	}
	return all
}

func (p *planner) restoreNode(node *unstructured.Unstructured) error {
	for _, r := range p.replacements(p.d) {
		if r.newNode.UID == string(node.GetUID()) {
			p.restore(r.step, node)
			p.Reversal = "yes"
			return nil
		}
	}
	return fmt.Errorf("the journal holds no deleted Node that %s follows", node.GetName())
}

func (p *planner) restore(gone *step, node *unstructured.Unstructured) {
	changes := slices.DeleteFunc(userMetadata(gone.Saved), func(c change) bool {
		now := get(node.Object, c.Path)
		if now != nil && !reflect.DeepEqual(now, c.After) {
			p.warn("%s keeps its own value of %s", node.GetName(), c.Path[2])
		}
		return now != nil
	})
	p.Commands = append(p.Commands, p.patch(node, changes).commands(p.server)...)
	p.restores = append(p.restores, gone.UID)
	p.effect("%s gets back %s, as below; what belongs to the kubelet and to controllers is left out", node.GetName(),
		words.Count(len(changes), "value"))
	if slices.ContainsFunc(changes, change.evicts) {
		p.warn("a NoExecute taint evicts the pods on %s that do not tolerate it", node.GetName())
	}
}
