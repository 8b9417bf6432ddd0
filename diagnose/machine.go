package diagnose

import (
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
)

// successor finds the node that n's machine has become, and the IDs that show it.
func (v *view) successor(n *watch.NodeRecord) (twin *watch.NodeRecord, same []string) {
	// Nodes that were alive together are clones of an image, not one machine.
	lastAlive := v.lastAlive(n)
	for _, other := range v.kin(n) {
		ids := SameMachine(n.Node.Identity, other.Node.Identity)
		if len(ids) == 0 || other.Readiness() == watch.Unknown {
			continue
		}
		if twin != nil || other.Node.Created.Before(lastAlive) {
			return nil, nil
		}
		twin, same = other, ids
	}
	return twin, same
}

// lastAlive is a time at which the node was surely still running.
func (v *view) lastAlive(n *watch.NodeRecord) time.Time {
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
func (v *view) kin(n *watch.NodeRecord) (kin []*watch.NodeRecord) {
	if v.byMachine == nil {
		v.byMachine = map[string][]*watch.NodeRecord{}
		for other := range v.Registered() {
			for _, id := range machineIDs(other.Node.Identity) {
				if id.value != "" {
					v.byMachine[id.value] = append(v.byMachine[id.value], other)
				}
			}
		}
	}
	for _, id := range machineIDs(n.Node.Identity) {
		for _, other := range v.byMachine[id.value] {
			if other != n && !slices.Contains(kin, other) {
				kin = append(kin, other)
			}
		}
		if id.key == "system UUID" && id.value != "" {
			break // a machine ID, which clones share, would add nothing
		}
	}
	return kin
}

func machineIDs(id watch.Identity) []label {
	return []label{{"provider ID", id.ProviderID}, {"system UUID", strings.ToLower(id.SystemUUID)}, {"machine ID", id.MachineID}}
}

// SameMachine names the IDs that a and b share, unless another shows them to be two machines.
func SameMachine(a, b watch.Identity) (same []string) {
	theirs := machineIDs(b)
	for i, ours := range machineIDs(a) {
		switch {
		case ours.value == "" || theirs[i].value == "":
		case ours == theirs[i]:
			same = append(same, ours.key)
		case ours.key != "machine ID": // a reinstall changes that
			return nil
		}
	}
	return same
}

// alternations counts recent changes of machine back and forth between the same two boots.
func alternations(v *view, n *watch.NodeRecord) (count int) {
	for i, c := range slices.Backward(n.Identities) {
		if v.age(c.At) > Window || c.Recreated || c.Old.BootID == c.New.BootID && c.Old.SystemUUID == c.New.SystemUUID ||
			i+1 < len(n.Identities) && n.Identities[i+1].New != c.Old {
			break
		}
		count++
	}
	return count
}
