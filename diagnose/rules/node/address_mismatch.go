package node

import (
	"cmp"
	"regexp"
	"slices"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "address-mismatch", Object: watch.KindNode, Needs: rule.NeedsPlacement,
		Holds: "the network plugin fails on a node for which it has noted an address that is not the node's, " +
			"unlike on the others, or that another node has too",
		Do:     "Tell the plugin which interface to use, or to take the node's InternalIP.",
		Causes: effect.HarmToDaemon | effect.PodsFailing | effect.NotReady,
		Many:   "the network plugin took the wrong interface on %d nodes",
		Judge:  rule.EachNode(addressMismatch),
	})
}

// namesHost tells the annotations for a node's own address from those for a gateway or a range.
var namesHost = regexp.MustCompile(`(?i)/(public-ip|node-ip|IPv[46]Address)`)

// addressUse is how the nodes use one annotation.
type addressUse struct {
	own, other int
	nodes      map[string][]string // by address
}

type addressUses map[string]*addressUse

func indexAddresses(v *facts.View) addressUses {
	uses := addressUses{}
	for n := range v.Registered() {
		for _, c := range n.Node.Claims {
			use := cmp.Or(uses[c.Key], &addressUse{nodes: map[string][]string{}})
			use.own, use.other = use.own+words.Bit(c.Own), use.other+words.Bit(!c.Own)
			use.nodes[c.Address], uses[c.Key] = append(use.nodes[c.Address], n.Name), use
		}
	}
	return uses
}

func addressMismatch(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Unready == 0 || len(n.Node.Claims) == 0 || n.Readiness() == watch.Unknown {
		return nil
	}
	plugin, row := facts.FailingNetworkPlugin(v, n.Name)
	if plugin == nil {
		return nil
	}
	for _, c := range n.Node.Claims {
		use := facts.Once(v, indexAddresses)[c.Key]
		sharers := slices.DeleteFunc(slices.Clone(use.nodes[c.Address]), func(name string) bool { return name == n.Name })
		if c.Own || use.own < use.other && len(sharers) == 0 || use.own == 0 && !namesHost.MatchString(c.Key) {
			continue
		}
		f := rule.Found(finding.Critical, finding.Likely, row.Since,
			"its network plugin took the wrong interface: %s is %s, and its InternalIP is %s",
			c.Key, c.Address, n.Node.Identity.Address).Like(c.Key).Saw(row.Since, "%s: %s", plugin.Ref(), row.Reason)
		if use.own > 0 {
			f.Saw(v.Now, "on %s, that annotation is the node's own address", words.Count(use.own, "other node"))
		}
		if len(sharers) > 0 {
			f.Saw(v.Now, "the same address is noted for %s", words.List(sharers, 3))
		}
		f.Covers = []watch.Ref{plugin.Ref()}
		return f.Advise("See which interface has that address", shell.On(v, n.Name, "ip", "-brief", "address")).
			Advise("Make the plugin take the node's InternalIP, or name the interface", shell.Kubectl(v, "edit", plugin))
	}
	return nil
}
