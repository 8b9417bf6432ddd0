package daemonset

import (
	"cmp"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name:     "reboot-lock-stale",
		Object:   watch.KindDaemonSet,
		Holds:    "kured's lock is held by a node that is gone, or has been for long, so that no other node reboots",
		Do:       "If that node is not rebooting, remove the lock. --lock-ttl makes kured do that itself.",
		Patience: rule.Patience{"a node that is gone": facts.LeavePatience, "any other": lockPatience},
		Needs:    rule.NeedsNodes,
		Judge:    rule.EachRecord(rebootLockStale),
	})
}

// lockPatience allows for a slow drain, and for the pause that many sites set between two reboots.
const lockPatience = 3 * time.Hour

func rebootLockStale(v *facts.View, d *watch.DaemonSetRecord) *rule.Candidate {
	for _, lock := range d.RebootLocks {
		since := cmp.Or(lock.Created, v.Began) // Old versions keep no time.
		n := v.RegisteredNode(lock.Node)
		var f *rule.Candidate
		switch {
		case lock.TTL > 0 && v.Age(since) > lock.TTL:
			continue
		case lock.Node == "manual": // This is kured's way to stop all reboots.
			f = rule.Found(finding.Info, finding.Certain, since, "no node reboots: its lock was taken by hand")
		case n == nil && v.Covers().AllObjects && v.Age(since) > facts.LeavePatience:
			f = rule.Found(finding.Warning, finding.Certain, since,
				"no node reboots: for %s its lock has been held by %s, which no longer exists", v.Ago(since), lock.Node)
		case n != nil && v.Age(since) > lockPatience:
			f = rule.Found(finding.Warning, finding.Likely, since,
				"no node reboots: for %s its lock has been held by %s, which is %s", v.Ago(since), lock.Node, n.Readiness())
		default:
			continue
		}
		f.AddEvidence(since, "its annotation %s names %s", watch.RebootLockAnnotation, lock.Node)
		f.Advise("If no node is rebooting, remove the lock",
			v.Server.Command("annotate", "daemonset", d.Name, "-n", d.Namespace, watch.RebootLockAnnotation+"-"))
		return f
	}
	return nil
}
