package node

import (
	"net/netip"
	"regexp"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "identity-changed", Object: watch.KindNode,
		Holds: "the externalID, providerID or machine behind a node's name changed, " +
			"or its kubelet logs so or goes by a new name; a reboot is no change",
		Do:     "Revert the change, or delete the Node and restart the kubelet, then put its labels back with restore-node.",
		Causes: effect.MachineFailure, Standing: true, Lingers: true,
		Settle: "its kubelet logs that it may not update or replace its Node",
		Many:   "%d nodes changed identity together",
		Judge:  rule.EachName(identityChanged),
	})
}

// twinPatience is how long the former machine may take to report again, if it still runs. A kubelet looks every 10 s.
const twinPatience = 30 * time.Second

func identityChanged(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if fact := facts.LogFact(v, n, watch.NewExternalID); fact != nil && facts.IsDown(v, n) &&
		(n.Node == nil || !v.Covers().LogZones || fact.Last.After(n.Node.Created)) {
		return refusedIdentity(v, n, fact)
	}
	if fact := facts.LogFact(v, n, watch.NewName); fact != nil && n.Node == nil {
		return rule.Found(finding.Warning, finding.Certain, fact.First,
			"its name changed: its kubelet was %s, and registered again as %s", fact.Old, fact.New).Cites(fact).
			Advise("The old Node stays behind, silent. Delete it, or set the hostname back",
				words.Command("kubevitals", "fix", "node/"+fact.Old))
	}
	if n.Node == nil || facts.IdentityAlternations(v, n) >= 2 {
		return nil
	}
	if renamed := facts.KubeletOfOtherName(v, n); renamed != nil &&
		(v.Node(renamed.Name) == nil || v.Node(renamed.Name).Node == nil) {
		return refusedName(v, n, renamed)
	}
	// A change lasts as long as the outage that it began, and explains no later one.
	horizon := v.Now
	if onset, troubled := facts.OutageOnset(v, n); troubled && facts.IsDown(v, n) {
		horizon = onset
	}
	for _, c := range slices.Backward(n.Identities) {
		field, was, now := facts.ChangedMachineID(c)
		if field == "" || horizon.Sub(c.At) > facts.Window {
			continue
		}
		f := rule.Found(facts.OutageSeverity(v, n), finding.Certain, c.At, "its %s changed from %s to %s: ", field, was, now).
			Saw(c.At, "%s was %s and is %s", field, was, now)
		switch {
		case field == "externalID":
			f.Variety = kindOfChange(was, now)
			f.Summary += f.Variety
			// A kubelet that replaces its own Node does so without falling silent.
			if c.Recreated && !facts.IsDown(v, n) &&
				slices.ContainsFunc(n.Departures(c.At.Add(-24*time.Hour)), func(t watch.Transition) bool {
					return t.At.Before(c.At)
				}) {
				f.Summary, f.Severity = f.Summary+"; it has registered again", finding.Info
			}
		case len(facts.SharedMachineIDs(c.Old, c.New)) > 0:
			f.Summary, f.Severity = f.Summary+"the same machine was reinstalled", finding.Info
		case c.Recreated:
			f.Summary, f.Severity = f.Summary+"a new machine registered under the name", finding.Info
		case !facts.IsDown(v, n) && v.Age(c.At) < twinPatience:
			f.Summary += "another machine has adopted the Node, or shares its name"
			f.Severity, f.Confidence = finding.Info, finding.Possible
		default:
			f.Like("other machines adopted their Nodes").Summary += "another machine has adopted the Node"
			if id := c.New.ProviderID; id != "" && id == c.Old.ProviderID {
				f.Saw(c.At, "the Node keeps the provider ID %s, which cannot be changed", id)
			}
			f.Offer(fixes.OfferDeleteNode(v, n)).
				Advise("After deleting the Node, let it register again", shell.RestartKubelet(v, n.Name))
		}
		if c.Recreated {
			f.Saw(c.At, "the Node was recreated, without any labels or taints added to the old one")
		}
		return f
	}
	return nil
}

// refusedIdentity explains a kubelet that wants to recreate its Node.
func refusedIdentity(v *facts.View, n *watch.NodeRecord, fact *watch.Fact) *rule.Candidate {
	// Kubelets' source prints the new ID first, against its own words. Only the Node can settle it.
	was, now := fact.New, fact.Old
	if n.Node != nil && n.Node.Identity.ExternalID == now {
		was, now = now, was
	}
	var f *rule.Candidate
	if n.Node != nil && n.Node.Identity.ExternalID == was {
		f = rule.Found(finding.Critical, finding.Certain, fact.First, "its externalID changed from %s to %s: %s", was, now,
			kindOfChange(was, now)).Cites(fact).Like(kindOfChange(was, now)).
			Saw(fact.First, "the Node's spec.externalID is %s, so that is the old one", was)
	} else {
		f = rule.Found(finding.Critical, finding.Likely, fact.First,
			"its externalID changed between %s and %s: %s", now, was, eitherWay(was, now)).Cites(fact).Like(eitherWay(was, now)).
			Saw(fact.First,
				"kubelets print the two swapped, so %s is probably the old one; the Node's spec.externalID would confirm it", was)
	}
	f.Causes = effect.CallsFail
	if refused := facts.LogFact(v, n, watch.DeleteRefused); refused != nil {
		f.Summary += "; the kubelet may not replace its Node, so it never starts"
		f.Cites(refused)
	} else if n.Node == nil {
		f.Severity = finding.Warning
	}
	if n.Node == nil {
		f.Advise("Delete the Node, saving its labels and taints",
			words.Command("kubevitals", "fix", "node/"+n.Name, "--remedy", fixes.DeleteNode))
	}
	return f.Offer(fixes.OfferDeleteNode(v, n)).
		Advise("Once the Node is deleted, or the setting is reverted, restart the kubelet", shell.RestartKubelet(v, n.Name))
}

// refusedName explains a kubelet that runs under a new name, which has no Node.
func refusedName(v *facts.View, n *watch.NodeRecord, renamed *watch.Calls) *rule.Candidate {
	since, _ := facts.OutageOnset(v, n)
	f := rule.Found(finding.Critical, finding.Likely, since,
		"its hostname changed: its kubelet now calls itself %s", renamed.Name).Like("their hostnames changed").
		Saw(renamed.At, "the metrics of the kubelet at its address give the node name %s, and there is no such Node",
			renamed.Name)
	f.Causes = effect.CallsFail
	if refused := renamed.Failed["403"]; refused > 0 {
		f.Summary += ", and may not register under that name"
		f.Saw(renamed.At, "the API server has refused %s of that kubelet (403)", words.Count(refused, "request"))
	}
	return f.Advise("Give the machine its name back, or pin the old one with --hostname-override",
		shell.On(v, n.Name, "sudo", "hostnamectl", "set-hostname", n.Name)).
		Advise("Then restart the kubelet. To keep the new name, join the machine again with credentials for it",
			shell.RestartKubelet(v, n.Name))
}

var cloudID = regexp.MustCompile(`^(i-[0-9a-f]{8,}|[0-9a-fA-F-]{32,36}|\d{8,}|\w+://.*|/subscriptions/.*)$`)

func kindOfID(id string) string {
	if _, err := netip.ParseAddr(id); err == nil {
		return "address"
	}
	return words.Either(cloudID.MatchString(id), "cloud ID", "hostname")
}

// eitherWay is kindOfChange for a change whose direction is not known.
func eitherWay(a, b string) string {
	switch from, to := kindOfID(a), kindOfID(b); {
	case from == to:
		return kindOfChange(a, b)
	case from == "cloud ID" || to == "cloud ID":
		return "to or from a cloud ID, as when a cloud provider is switched on or off"
	}
	return "hostname and address, as when nodeIP is set or removed"
}

func kindOfChange(was, now string) string {
	from, to := kindOfID(was), kindOfID(now)
	switch {
	case from == to:
		return "its " + from + " changed"
	case to == "cloud ID":
		return from + " to cloud ID, as when a cloud provider is switched on"
	case from == "cloud ID":
		return "cloud ID to " + to + ", as when a cloud provider is switched off"
	}
	return from + " to " + to + ", as when nodeIP is " + words.Either(to == "address", "set", "removed")
}
