package cluster

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "mass-silence", Object: watch.KindCluster, Needs: rule.NeedsNodes,
		Holds: "three or more nodes went silent together; names what only they have, " +
			"and leads unless most have the same cause of their own",
		Do: "Look at what they share, not at each node. Do not delete them: they are probably running.",
		Causes: effect.LostHeartbeats | effect.KubeletDown | effect.KubeletFrozen | effect.MachineUnreachable |
			effect.CallsFail | effect.Stall | effect.Reboot,
		Judge: func(v *facts.View) (found []*rule.Candidate) {
			for _, g := range facts.SilentGroups(v) {
				if f := massSilence(v, g); f != nil {
					found = append(found, f)
				}
			}
			return found
		},
	})
}

// stragglerPatience is how long after the others a node may come back, before its silence is its own.
const stragglerPatience = 5 * time.Minute

func massSilence(v *facts.View, g facts.SilentGroup) *rule.Candidate {
	first, last := g.Stops[0], g.Stops[len(g.Stops)-1]
	_, all := v.ReadyNodes()
	size, down, members, severity := len(g.Stops), 0, map[string]facts.OutageID{}, finding.Warning
	var lastBack time.Time
	for _, s := range g.Stops {
		members[s.Node.Name] = s.Outage
		if s.Back.IsZero() {
			down++
		} else if s.Back.After(lastBack) {
			lastBack = s.Back
		}
		if s.Node.Node == nil {
			all++
		}
		if !s.Marked.IsZero() || facts.LongUnmarked(v, s.Node) {
			severity = finding.Critical
		}
	}
	onlyStragglers := down < facts.MinTogether && v.Age(lastBack) > stragglerPatience
	coincidence := !g.Located() && size < 5 && size*10 < all
	if down == 0 || onlyStragglers || coincidence {
		return nil
	}

	f := rule.Found(severity, finding.Likely, first.Began(), "%d of %d nodes went silent together", size, all)
	f.Object, f.Nodes, f.Members, f.Bare = finding.Cluster, g.Names(), members, f.Summary
	if down < size {
		f.Summary, f.Waning = fmt.Sprintf("%s, and %d %s still down", f.Summary, down, words.Agree(down, "is", "are")), true
	}
	if g.Total && size*10 < all*9 {
		f.Summary += ", when the others were already down"
	}
	suspect(v, f, g)
	return f.Saw(first.Began(), "%s stopped first", first.Node.Name).
		Saw(last.Began(), "all had stopped: %s", words.List(f.Nodes, rule.MaxListed)).
		Figure("nodes", float64(size)).
		Advise("Read one of their logs", shell.ReadLog(v, f.Nodes[0]))
}

// suspect says where to look.
func suspect(v *facts.View, f *rule.Candidate, g facts.SilentGroup) {
	uptime, health := shell.On(v, f.Nodes[0], "uptime"), shell.Health(v)
	switch {
	case g.Total:
		f.Summary += "; suspect the control plane, or the network path to it"
		f.Or("the API server or etcd is too slow for them", "its own checks fail", health).
			Or("the load balancer, DNS or firewall on the way",
				"the machines answer, and their kubelets log failed connections", uptime)
	case g.Located():
		zone := slices.Contains(source.ZoneLabels, g.Place.Key)
		if zone && len(g.Place.Values) == 1 {
			f.Summary += "; this is all of zone " + g.Place.Values[0]
		} else {
			f.Summary += "; only these have " + g.Place.String()
		}
		f.Advise("Check the network, power and recent changes where "+g.Place.String(), "").
			Or("their network is cut off", "the machines answer from inside it, and have not rebooted", uptime).
			Or("their power failed", "they come back with new boot IDs", "")
	default:
		f.Summary += "; no label is unique to them, so suspect one API server or its load balancer"
		f.Confidence = finding.Possible
		f.Or("a switch, rack or hypervisor that no label names", "the machines do not answer ssh either", uptime)
	}
}
