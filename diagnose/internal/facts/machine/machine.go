// Package machine tells which machine is behind a Node.
package machine

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/internal/facts"
	"kubevitals/diagnose/internal/facts/traits"
	"kubevitals/watch"
)

// ChangedID returns the most telling ID that went from one value to another.
func ChangedID(c watch.IdentityChange) (field, was, now string) {
	before := append([]traits.Label{{Key: "externalID", Value: c.Old.ExternalID}}, ids(c.Old)...)
	for i, after := range append([]traits.Label{{Key: "externalID", Value: c.New.ExternalID}}, ids(c.New)...) {
		if before[i].Value != "" && after.Value != "" && before[i] != after {
			return after.Key, before[i].Value, after.Value
		}
	}
	return "", "", ""
}

// Successor finds the node that n's machine has become, and the IDs that show it.
func Successor(v *facts.View, n *watch.NodeRecord) (twin *watch.NodeRecord, same []string) {
	// Nodes that were alive together are clones of an image, not one machine.
	lastAlive := lastAlive(v, n)
	for _, other := range kin(v, n) {
		shared := Same(n.Node.Identity, other.Node.Identity)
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
func lastAlive(v *facts.View, n *watch.NodeRecord) time.Time {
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

// kin lists the other nodes that share n's strongest ID.
func kin(v *facts.View, n *watch.NodeRecord) (kin []*watch.NodeRecord) {
	byID := facts.Once(v, indexMachines)
	for _, id := range ids(n.Node.Identity) {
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

func ids(id watch.Identity) []traits.Label {
	return []traits.Label{
		{Key: "provider ID", Value: id.ProviderID}, {Key: "system UUID", Value: strings.ToLower(id.SystemUUID)},
		{Key: "machine ID", Value: id.MachineID},
	}
}

// Same names the IDs that a and b share, unless another shows them to be two machines.
func Same(a, b watch.Identity) (same []string) {
	theirs := ids(b)
	for i, ours := range ids(a) {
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

// Alternations counts recent changes of machine back and forth between the same two boots.
func Alternations(v *facts.View, n *watch.NodeRecord) (count int) {
	for i, c := range slices.Backward(n.Identities) {
		if v.Age(c.At) > facts.Window || c.Recreated ||
			c.Old.BootID == c.New.BootID && c.Old.SystemUUID == c.New.SystemUUID ||
			i+1 < len(n.Identities) && n.Identities[i+1].New != c.Old {
			break
		}
		count++
	}
	return count
}

// machines lists the nodes under each of their IDs.
type machines map[string][]*watch.NodeRecord

func indexMachines(v *facts.View) machines {
	byID := machines{}
	for n := range v.Registered() {
		for _, id := range ids(n.Node.Identity) {
			if id.Value != "" {
				byID[id.Value] = append(byID[id.Value], n)
			}
		}
	}
	return byID
}

// ShutdownTaint is a cloud's word that a node's machine is stopped.
const ShutdownTaint = "node.cloudprovider.kubernetes.io/shutdown"

// Gone reports whether a silent node's pods are known not to run: its machine is stopped, or back under another name.
func Gone(v *facts.View, n *watch.NodeRecord) bool {
	twin, _ := Successor(v, n)
	return n.Readiness() == watch.Unknown && (twin != nil || n.Node.HasTaint(ShutdownTaint))
}
