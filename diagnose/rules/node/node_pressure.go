package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
		Name: "node-pressure", Object: watch.KindNode,
		Holds: "the kubelet reports that disk space, inodes, memory or process IDs are running out; " +
			"says how full a disk is, and who fills it",
		Do:     "Free the resource. The kubelet evicts pods, and refuses new ones, until 5 minutes after the pressure ends.",
		Many:   "%d nodes are under pressure",
		Unseen: func(_ *facts.View, n *watch.NodeRecord) bool { return n.Readiness() == watch.Unknown },
		Judge: func(v *facts.View) []*rule.Candidate {
			return append(rule.EachCondition(nodePressure)(v), rule.EachName(pressureInStatistics)(v)...)
		},
	})
}

func nodePressure(v *facts.View, n *watch.NodeRecord, c watch.Condition) *rule.Candidate {
	if c.Status != "True" || c.Type == "OutOfDisk" && n.Node.Condition("DiskPressure").Status == "True" {
		return nil
	}
	var f *rule.Candidate
	switch c.Type {
	case "DiskPressure", "OutOfDisk":
		f = diskPressure(v, n, c)
	case "MemoryPressure":
		f = rule.Found(finding.Warning, finding.Certain, c.Since, "short of memory (%s)", c.Type).
			Advise("See what uses it", shell.On(v, n.Name, "ps", "-eo", "rss,cmd", "--sort=-rss"))
		f.Shows = effect.MemoryPressure
		if pod, used := facts.MemoryHog(n, c.Since.Add(time.Minute)); pod != "" {
			f.Summary += fmt.Sprintf("; pod %s had %s", pod, words.Bytes(used))
		}
	case "PIDPressure":
		f = rule.Found(finding.Warning, finding.Certain, c.Since, "short of process IDs (%s)", c.Type).
			Advise("See what uses them", shell.On(v, n.Name, "ps", "-eo", "nlwp,cmd", "--sort=-nlwp"))
		f.Shows = effect.PIDPressure
	default:
		return nil
	}
	f.Summary += "; new pods are refused"
	return f.Saw(c.Since, "%s: %s", c.Type, c.Message)
}

// pressureInStatistics judges saved ones by the kubelet's default thresholds, where a dump lacks the conditions.
func pressureInStatistics(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	s := n.LastSample()
	if s == nil || v.Covers().Changes || n.Node != nil && !n.Tabled() {
		return nil
	}
	const evictsBelow = 100 << 20
	var f *rule.Candidate
	if worst, ok := scarcest([]*watch.Sample{s}, func(shortage) bool { return true }); ok && worst.margin() < 1 {
		f = rule.Found(finding.Warning, finding.Likely, s.At, "out of %s: its %s filesystem is %.0f%% full",
			words.Either(worst.inodes, "inodes", "disk space"), worst.filesystem, worst.percentUsed()).
			Saw(s.At, "%s of %s free", amountOf(worst.free, worst.inodes), amountOf(worst.size, worst.inodes))
		f.Shows = effect.DiskPressure
		if user := diskUser(v, worst, s.At); user != "" {
			f.Summary += "; " + user
		}
	} else if s.MemoryFree > 0 && s.MemoryFree < evictsBelow {
		f = rule.Found(finding.Warning, finding.Likely, s.At, "short of memory: %s is left", words.Bytes(s.MemoryFree)).
			Saw(s.At, "%s", facts.DescribeSample(s))
		f.Shows = effect.MemoryPressure
	} else {
		return nil
	}
	return f.Advise("See whether its kubelet reports pressure", v.Server.Command("describe", "node", n.Name))
}

// evictions lists the pods that the kubelet has evicted for want of that resource, the latest last.
func evictions(n *watch.NodeRecord, since time.Time, resource string) []*watch.Pod {
	evicted := slices.DeleteFunc(slices.Clone(n.Pods), func(p *watch.Pod) bool {
		detail := p.Detail()
		return detail.Reason != "Evicted" || !strings.Contains(detail.Message, "low on resource: "+resource) ||
			p.ReadySince.Before(since.Add(-time.Minute))
	})
	slices.SortFunc(evicted, func(a, b *watch.Pod) int { return a.ReadySince.Compare(b.ReadySince) })
	return evicted
}
