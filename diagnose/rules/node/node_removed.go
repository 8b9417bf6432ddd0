package node

import (
	"cmp"
	"fmt"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-removed", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a Node has gone within the last 15 minutes; says why, as far as its taints, conditions and events told; " +
			"info unless it had failed, and a controller removed it",
		Do:    "Nothing, if that was meant. Otherwise look at whatever removed it.",
		Judge: rule.EachName(nodeRemoved),
	})
}

func nodeRemoved(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Node != nil || n.LastBeat.Sub(n.Since()) > 5*time.Second && !n.Guessed { // then its kubelet is still there
		return nil
	}
	last, gone := n.LastKnown(), n.Since()
	f := rule.Found(finding.Info, finding.Certain, gone, "")
	var said string
	for _, e := range n.Events {
		if facts.TellsOfRemoval(e) {
			said = cmp.Or(said, words.Gist(e.Message))
			f.Saw(e.Last, "%s: %s", e.Reason, e.Message)
		}
		if last == nil { // it went before we came
			f.Since = e.Last
		}
	}
	if v.Age(f.Since) > facts.Window || last == nil && said == "" {
		return nil
	}
	f.Summary = "removed " + v.Ago(f.Since) + " ago"
	if last != nil {
		ready := last.Condition("Ready")
		f.Saw(gone, "it was last %s: %s", last.Readiness(), ready.Message)
		if last.Readiness() != watch.Ready {
			f.Summary += fmt.Sprintf(", after %s %s", words.Duration(gone.Sub(ready.Since)), last.Readiness())
		}
		// That is a repair, or a lost machine, and either takes the evidence with it.
		if i := len(n.Transitions) - 2; said != "" && i >= 0 && len(n.Departures(n.Transitions[i].At)) > 0 {
			f.Severity = finding.Warning
		}
		if t := last.RemovalTaint(); t != nil {
			said = cmp.Or(said, "it was tainted "+t.Key)
		}
	}
	f.Summary += ": " + cmp.Or(said, "nothing said why")
	return f
}
