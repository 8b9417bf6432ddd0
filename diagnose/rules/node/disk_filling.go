package node

import (
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "disk-filling", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "Prometheus shows that a node's filesystem has filled steadily for half an hour, " +
			"and at that pace is full within 6 hours",
		Do:     "Find what writes to it, or enlarge it. The kubelet evicts pods before it is full.",
		Causes: effect.DiskPressure,
		Many:   "the disks of %d nodes will be full within hours",
		Judge:  disksFilling,
	})
}

// disksFilling reports each node's filesystem that will be full first.
func disksFilling(v *facts.View) []*rule.Candidate {
	outlook := v.DiskOutlook
	if v.Age(outlook.At) > facts.Window {
		return nil
	}
	soonest := map[string]watch.FillingDisk{}
	for _, disk := range outlook.Disks {
		if other, known := soonest[disk.Node]; !known || timeToFull(disk) < timeToFull(other) {
			soonest[disk.Node] = disk
		}
	}
	var found []*rule.Candidate
	for name, disk := range soonest {
		n := v.RegisteredNode(name)
		// Once the kubelet reports pressure, that finding says more.
		if n == nil || n.Node.Condition("DiskPressure").Status == "True" || n.WhyLeaving() != "" {
			continue
		}
		left := (timeToFull(disk) - v.Age(outlook.At)).Round(5 * time.Minute)
		f := rule.Found(finding.Warning, finding.Likely, outlook.At,
			"its filesystem %s will be full in about %s", disk.Mount, words.Duration(max(left, 5*time.Minute)))
		f.SetNode(name)
		f.Key.Subject = disk.Mount
		f.GroupText = disk.Mount
		f.AddEvidence(outlook.At, "%s is free, and for half an hour that has been %s less each hour (from Prometheus)",
			words.Bytes(disk.Free), words.Bytes(disk.BytesPerSecond*time.Hour.Seconds()))
		f.AddFigure("secondsToFull", left.Seconds())
		f.AddAlternative("it fills with images, which the kubelet will remove", "it stops at about 85% full",
			shell.On(v, name, "df", "-h", disk.Mount))
		f.Advise("See what takes the space",
			shell.On(v, name, "sudo", "du", "-xh", "--max-depth=4", "--threshold=1G", disk.Mount))
		found = append(found, f)
	}
	return found
}

func timeToFull(disk watch.FillingDisk) time.Duration {
	return time.Duration(disk.Free/max(1, disk.BytesPerSecond)) * time.Second
}
