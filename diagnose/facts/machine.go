package facts

import (
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
)

// This file tells which machine is behind a Node.

// ChangedMachineID returns the most telling ID that went from one value to another.
func ChangedMachineID(c watch.IdentityChange) (field, was, now string) {
	before := append([]Label{{Key: "externalID", Value: c.Old.ExternalID}}, machineIDs(c.Old)...)
	for i, after := range append([]Label{{Key: "externalID", Value: c.New.ExternalID}}, machineIDs(c.New)...) {
		if before[i].Value != "" && after.Value != "" && before[i] != after {
			return after.Key, before[i].Value, after.Value
		}
	}
	return "", "", ""
}

// SuccessorNode finds the node that n's machine has become, and the IDs that show it.
func SuccessorNode(v *View, n *watch.NodeRecord) (twin *watch.NodeRecord, same []string) {
	// Nodes that were alive together are clones of an image, not one machine.
	lastAlive := lastAlive(v, n)
	for _, other := range nodesSharingID(v, n) {
		shared := SharedMachineIDs(n.Node.Identity, other.Node.Identity)
		if len(shared) == 0 || other.Readiness() == watch.Unknown {
			continue
		}
		if twin != nil || other.Node.Created.Before(lastAlive) {
			return nil, nil
		}
		twin, same = other, shared
	}
	return twin, same
}

// lastAlive is a time at which the node was surely still running.
func lastAlive(v *View, n *watch.NodeRecord) time.Time {
	seen := n.Since().Add(-v.Grace.Period - 6*time.Second)
	if !n.Guessed && !n.LastBeat.IsZero() {
		seen = n.LastBeat.Add(-2 * time.Second)
	}
	// A heartbeat may reach us late, and the controller may mark a node late. The node's
	// own stamp corrects both, but only by minutes, since its clock may be wrong.
	var stamp time.Time
	if n.Lease != nil {
		stamp = n.Lease.Renewed
	} else if v.Server.PredatesLeases() {
		stamp = n.Node.Heartbeat
	}
	if stamp = stamp.Add(-2 * time.Second); stamp.Before(seen) && seen.Sub(stamp) < 5*time.Minute {
		return stamp
	}
	return seen
}

// nodesSharingID lists the other nodes that share n's strongest ID.
func nodesSharingID(v *View, n *watch.NodeRecord) (kin []*watch.NodeRecord) {
	byID := Once(v, indexMachines)
	for _, id := range machineIDs(n.Node.Identity) {
		for _, other := range byID[id.Value] {
			if other != n && !slices.Contains(kin, other) {
				kin = append(kin, other)
			}
		}
		if id.Key == "system UUID" && id.Value != "" {
			break // a machine ID, which clones share, would add nothing
		}
	}
	return kin
}

func machineIDs(id watch.Identity) []Label {
	return []Label{
		{Key: "provider ID", Value: id.ProviderID}, {Key: "system UUID", Value: strings.ToLower(id.SystemUUID)},
		{Key: "machine ID", Value: id.MachineID},
	}
}

// SharedMachineIDs names the IDs that a and b share, unless another shows them to be two machines.
func SharedMachineIDs(a, b watch.Identity) (same []string) {
	theirs := machineIDs(b)
	for i, ours := range machineIDs(a) {
		switch {
		case ours.Value == "" || theirs[i].Value == "":
		case ours == theirs[i]:
			same = append(same, ours.Key)
		case ours.Key != "machine ID": // a reinstall changes that
			return nil
		}
	}
	return same
}

// IdentityAlternations counts recent changes of machine back and forth between the same two boots.
func IdentityAlternations(v *View, n *watch.NodeRecord) (count int) {
	for i, c := range slices.Backward(n.Identities) {
		if v.Age(c.At) > Window || c.Recreated ||
			c.Old.BootID == c.New.BootID && c.Old.SystemUUID == c.New.SystemUUID ||
			i+1 < len(n.Identities) && n.Identities[i+1].New != c.Old {
			break
		}
		count++
	}
	return count
}

// nodesByMachineID lists the nodes under each of their IDs.
type nodesByMachineID map[string][]*watch.NodeRecord

func indexMachines(v *View) nodesByMachineID {
	byID := nodesByMachineID{}
	for n := range v.Registered() {
		for _, id := range machineIDs(n.Node.Identity) {
			if id.Value != "" {
				byID[id.Value] = append(byID[id.Value], n)
			}
		}
	}
	return byID
}

// ShutdownTaint is a cloud's word that a node's machine is stopped.
const ShutdownTaint = "node.cloudprovider.kubernetes.io/shutdown"

// MachineGone reports whether a silent node's pods are known not to run: its machine is stopped, or back under another name.
func MachineGone(v *View, n *watch.NodeRecord) bool {
	twin, _ := SuccessorNode(v, n)
	return n.Readiness() == watch.Unknown && (twin != nil || n.Node.HasTaint(ShutdownTaint))
}
