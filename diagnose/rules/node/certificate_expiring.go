package node

import (
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "certificate-expiring", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds:  "a kubelet's metrics show that it fails to renew a certificate which ends within a month",
		Do:     "Find why its signing requests are not approved or signed, before the node drops out.",
		Many:   "the certificates of %d kubelets are running out",
		Unseen: facts.IsDown,
		Judge:  rule.EachNode(certificateExpiring),
	})
}

func certificateExpiring(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if len(n.Vitals) == 0 || facts.IsDown(v, n) {
		return nil
	}
	was, now := n.Vitals[0], n.Vitals[len(n.Vitals)-1]
	for _, c := range []struct {
		name, then string
		was, now   watch.Certificate
	}{
		{"client", "the node drops out", was.Client, now.Client}, {"serving", "logs and exec fail", was.Serving, now.Serving},
	} {
		// Short-lived ones are always near their end, and the count of failures outlives a later success.
		left := c.now.Ends.Sub(v.Now)
		failing := c.now.Failures > c.was.Failures && left < 30*24*time.Hour || c.now.Failures > 0 && left < 2*time.Hour
		if !c.now.Ends.IsZero() && left > 0 && failing {
			return rule.Found(finding.Warning, finding.Likely, now.At,
				"its %s certificate ends in %s, and renewing it fails; then %s", c.name, words.Duration(left), c.then).
				Saw(now.At, "its kubelet has failed %s to renew it", words.Count(c.now.Failures, "time")).
				Like("they fail to renew their "+c.name+" certificates").Figure("secondsLeft", left.Seconds()).
				Advise("Look for its signing requests", v.Server.Command("get", "csr"))
		}
	}
	return nil
}
