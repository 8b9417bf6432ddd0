package facts

import (
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
)

// A Node's name can stay while its machine changes, and a machine can come back under a new name. This file tells those
// cases apart by the IDs that a kubelet reports. Each ID is held in a Label, with the ID's name as the key.

// These name the IDs of a machine.
const (
	externalID = "externalID"
	providerID = "provider ID"
	systemUUID = "system UUID"
	machineID  = "machine ID"
)

// machineIDs lists the IDs of a machine, the strongest first. Any may be empty.
func machineIDs(id watch.Identity) []Label {
	return []Label{
		{Key: providerID, Value: id.ProviderID},
		{Key: systemUUID, Value: strings.ToLower(id.SystemUUID)},
		{Key: machineID, Value: id.MachineID},
	}
}

// ChangedMachineID returns the name and both values of the strongest ID that changed. They are empty if none did.
func ChangedMachineID(c watch.IdentityChange) (name, was, now string) {
	before := append([]Label{{Key: externalID, Value: c.Old.ExternalID}}, machineIDs(c.Old)...)
	after := append([]Label{{Key: externalID, Value: c.New.ExternalID}}, machineIDs(c.New)...)
	for i := range before {
		if before[i].Value != "" && after[i].Value != "" && before[i] != after[i] {
			return after[i].Key, before[i].Value, after[i].Value
		}
	}
	return "", "", ""
}

// SharedMachineIDs names the IDs that a and b share, unless another ID shows them to be two machines.
func SharedMachineIDs(a, b watch.Identity) []string {
	var shared []string
	ofB := machineIDs(b)
	for i, id := range machineIDs(a) {
		if id.Value == "" || ofB[i].Value == "" {
			continue
		}
		if id == ofB[i] {
			shared = append(shared, id.Key)
		} else if id.Key != machineID { // A reinstall changes that one.
			return nil
		}
	}
	return shared
}

// SuccessorNode finds the node that n's machine has become, and names the IDs that show it.
func SuccessorNode(v *View, n *watch.NodeRecord) (successor *watch.NodeRecord, sharedIDs []string) {
	for _, other := range nodesSharingID(v, n) {
		shared := SharedMachineIDs(n.Node.Identity, other.Node.Identity)
		if len(shared) == 0 || other.Readiness() == watch.Unknown {
			continue
		}
		// If several nodes match, or the two were alive together, they are clones of an image and not one machine.
		if successor != nil || other.Node.Created.Before(lastAlive(v, n)) {
			return nil, nil
		}
		successor = other
		sharedIDs = shared
	}
	return successor, sharedIDs
}

// lastAlive is a time at which the node was surely still running.
func lastAlive(v *View, n *watch.NodeRecord) time.Time {
	const (
		markingDelay  = 6 * time.Second // The controller looks every 5 s.
		margin        = 2 * time.Second
		maxCorrection = 5 * time.Minute
	)
	seen := n.Since().Add(-v.Grace.Period - markingDelay)
	if SawHeartbeat(n) {
		seen = n.LastBeat.Add(-margin)
	}
	// A heartbeat may reach us late, and the controller may mark a node late. The node's
	// own stamp corrects both, but only by minutes, since its clock may be wrong.
	var stamp time.Time
	if n.Lease != nil {
		stamp = n.Lease.Renewed.Add(-margin)
	} else if v.Server.PredatesLeases() {
		stamp = n.Node.Heartbeat.Add(-margin)
	}
	// With no stamp, the difference is far beyond maxCorrection.
	if stamp.Before(seen) && seen.Sub(stamp) < maxCorrection {
		return stamp
	}
	return seen
}

// nodesSharingID lists the other nodes that share one of n's strong IDs.
func nodesSharingID(v *View, n *watch.NodeRecord) []*watch.NodeRecord {
	byID := Once(v, indexMachineIDs)
	var others []*watch.NodeRecord
	for _, id := range machineIDs(n.Node.Identity) {
		for _, other := range byID[id.Value] {
			if other != n && !slices.Contains(others, other) {
				others = append(others, other)
			}
		}
		if id.Key == systemUUID && id.Value != "" {
			break // The machine ID, which clones share, would add nothing.
		}
	}
	return others
}

type nodesByMachineID map[string][]*watch.NodeRecord

func indexMachineIDs(v *View) nodesByMachineID {
	byID := make(nodesByMachineID, 2*len(v.Nodes))
	for n := range v.Registered() {
		for _, id := range machineIDs(n.Node.Identity) {
			if id.Value != "" {
				byID[id.Value] = append(byID[id.Value], n)
			}
		}
	}
	return byID
}

// IdentityAlternations counts how often the Node has lately gone back and forth between the same two machines.
func IdentityAlternations(v *View, n *watch.NodeRecord) int {
	count := 0
	for i, c := range slices.Backward(n.Identities) {
		sameBoot := c.Old.BootID == c.New.BootID && c.Old.SystemUUID == c.New.SystemUUID
		notReversed := i+1 < len(n.Identities) && n.Identities[i+1].New != c.Old
		if v.Age(c.At) > Window || c.Recreated || sameBoot || notReversed {
			break
		}
		count++
	}
	return count
}

// MachineGone reports whether a silent node's pods are known not to run:
// its machine is stopped, or back under another name.
func MachineGone(v *View, n *watch.NodeRecord) bool {
	successor, _ := SuccessorNode(v, n)
	return n.Readiness() == watch.Unknown && (successor != nil || n.Node.HasTaint(watch.ShutdownTaint))
}
