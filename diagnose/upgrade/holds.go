package upgrade

import (
	"cmp"
	"slices"
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// A Hold is an old node, and why it does not go.
type Hold struct {
	Node *watch.NodeRecord
	Why  string
}

// refusals are the reasons of the events in which Karpenter and the cluster autoscaler say why a node stays.
var refusals = []string{"DisruptionBlocked", "FailedDraining", "ScaleDownFailed"}

// refusalLasts is how long such an event holds. Karpenter repeats it only every 15 minutes.
const refusalLasts = 2 * facts.Window

// whyHeld says what keeps an old node from going, or is empty.
func whyHeld(v *facts.View, n *watch.NodeRecord) string {
	if n.Node.CordonedOrRemoving() {
		holds, _ := facts.DrainHolds(v, n)
		lastProgress := facts.Latest(n.CordonedAt(), n.LastPodLeft)
		// A budget that waits for a pod to start is a drain's usual way, for a while.
		for _, hold := range holds {
			if hold.Kind.Patience == facts.HopelessHoldPatience || v.Age(lastProgress) > hold.Kind.Patience {
				return "pod " + hold.Pod.Ref().String() + " " + hold.Why
			}
		}
	}
	if why := WhyKept(v, n); why != "" {
		return why
	}
	if n.Node.CordonedOrRemoving() && n.Readiness() != watch.Ready && v.Age(n.Since()) > facts.LeavePatience {
		return "it has been " + string(n.Readiness()) + " for " + v.Ago(n.Since())
	}
	return ""
}

// WhyKept says why an autoscaler does not remove the node, as far as that or an annotation tells. It may be empty.
func WhyKept(v *facts.View, n *watch.NodeRecord) string {
	for _, e := range slices.Backward(n.Events) {
		// Karpenter also says so of a node that it is already removing, or has only just filled.
		isPassing := words.ContainsAny(e.Message, "marked for deletion", "deleting", "nominated")
		if slices.Contains(refusals, e.Reason) && !isPassing && v.Age(e.Last) < refusalLasts {
			return cmp.Or(e.By, "its autoscaler") + " says: " + e.Message
		}
	}
	if n.Node.KeptBy != "" {
		return "it has the annotation " + n.Node.KeptBy
	}
	return ""
}

// poolHolds lists what keeps new nodes from coming, or old ones from rebooting.
func poolHolds(v *facts.View, p *Pool) []string {
	if p.Done() {
		return nil
	}
	var holds []string
	for _, status := range source.Autoscaler.Items(v.Snapshot) {
		for _, group := range status.Value {
			if strings.Contains(group.Name, strings.Fields(p.Name)[0]) { // A cloud names the group after the pool.
				holds = append(holds, strings.TrimSuffix("the cluster autoscaler adds no node to "+group.Name+": "+group.Why, ": "))
			}
		}
	}
	for _, n := range p.Joining {
		if v.Age(n.Since()) > facts.JoinPatience {
			holds = append(holds, "the new node "+n.Name+" has been "+string(n.Readiness())+" for "+v.Ago(n.Since()))
		}
	}
	for _, d := range v.DaemonSets {
		for _, lock := range d.RebootLocks {
			hasLapsed := lock.TTL > 0 && v.Age(lock.Created) > lock.TTL
			if !hasLapsed {
				holds = append(holds, "kured's lock is held by "+lock.Node)
			}
		}
	}
	return holds
}
