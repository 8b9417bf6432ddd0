package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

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
		Name: "node-problem", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "node-problem-detector or a similar tool reports a fault, such as KernelDeadlock or ReadonlyFilesystem, " +
			"or the node has no network routes",
		Do:     "Drain the node, then repair or replace the machine.",
		Causes: effect.MachineFailure | effect.PodsFailing | effect.DeviceLost, Standing: true,
		Settle: "the kernel's log shows that fault at the time of the outage",
		Many:   "%d nodes report a fault",
		Judge:  rule.EachCondition(nodeProblem),
	})
}

// faulty knows conditions by name, since many vendors' are good when True.
func faulty(c watch.Condition) bool {
	if c.Status == "False" {
		return goodName(c.Type) && !badName(c.Type)
	}
	return c.Status == "True" && badName(c.Type) && !goodName(c.Type)
}

// These two see every condition of every node each second, which is too often for regular expressions.

func goodName(name string) bool {
	rest, negated := strings.CutPrefix(name, "No")
	return negated && rest != "" && unicode.IsUpper(rune(rest[0])) ||
		endsIn(name, "Ready", "Healthy", "Available", "Reachable")
}

func badName(name string) bool {
	return endsIn(name, "Full", "Down") || words.ContainsAny(name, "Deadlock", "Readonly", "ReadOnly", "XfsShutdown",
		"Frequent", "Problem", "Corrupt", "Fail", "Error", "Fault", "Hung", "Exhaust",
		"Unhealthy", "Unavailable", "Unreachable", "NotReady")
}

// endsIn reports whether one of those words ends a longer name.
func endsIn(name string, last ...string) bool {
	return slices.ContainsFunc(last, func(word string) bool { return name != word && strings.HasSuffix(name, word) })
}

// contradicted says what speaks against a detector's report of that name, or is empty.
func contradicted(v *facts.View, n *watch.NodeRecord, name string) string {
	dead := words.ContainsAny(name, "Unhealthy", "Down", "Problem") && !strings.Contains(name, "Frequent")
	switch {
	case !dead || facts.IsDown(v, n) || facts.PodsFailingOn(v, n.Name) != nil:
	case strings.Contains(name, "Kubelet"):
		return "its kubelet is Ready and renews its Lease"
	case words.ContainsAny(name, "Runtime", "Docker", "Containerd"):
		return "its kubelet, which checks the runtime itself, is Ready"
	}
	return ""
}

func nodeProblem(v *facts.View, n *watch.NodeRecord, c watch.Condition) *rule.Candidate {
	if !faulty(c) || facts.DowntimeExpected(v, n) && facts.IsDown(v, n) ||
		c.Type == "NetworkUnavailable" && v.Age(c.Since) < facts.JoinPatience ||
		c.Status == "False" && v.Age(n.Node.Created) < facts.JoinPatience { // such a one begins as False
		return nil
	}
	severity := finding.Warning
	if onset, _ := facts.OutageOnset(v, n); facts.IsDown(v, n) && onset.Sub(c.Since) <= facts.Recent {
		severity = finding.Critical
	}
	f := rule.Found(severity, finding.Certain, c.Since, "%s is %s: %s", c.Type, c.Status,
		words.Gist(cmp.Or(c.Message, c.Reason)))
	if contrary := contradicted(v, n, c.Type); contrary != "" {
		f.Severity, f.Confidence = finding.Info, finding.Possible
		f.Summary = fmt.Sprintf("a detector says %s, but %s: the detector is probably wrong", c.Type, contrary)
		return f.Saw(c.Since, "%s (%s): %s", c.Type, c.Reason, c.Message)
	}
	return f.Saw(c.Since, "%s (%s): %s", c.Type, c.Reason, c.Message).
		Offer(fixes.OfferDrain(v, n), fixes.OfferCordon(v, n)).
		Advise("Read the kernel's log", shell.KernelLog(v, n.Name))
}
