package cluster

import (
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
		Name: "api-server-unhealthy", Object: watch.KindCluster,
		Holds: "the API server keeps failing its own readiness checks, or its calls to etcd take half a second on average",
		Do:    "Look at etcd and its disks first. Do not delete or reboot nodes: they are probably healthy.",
		Shows: effect.PartDown,
		Many:  "the API server fails %d nodes",
		Judge: apiServerUnhealthy,
	})
}

const (
	slowEtcd = 0.5 // seconds
	// stillTrue is how long a reading counts.
	stillTrue = 2 * time.Minute
)

func apiServerUnhealthy(v *facts.View) []*rule.Candidate {
	health, metrics := v.Health, v.Metrics
	failing := len(health.Failed) > 0 && health.At.After(health.Since) && v.Age(health.At) < stillTrue
	slow := metrics.Etcd >= slowEtcd && v.Age(metrics.At) < stillTrue
	var f *rule.Candidate
	switch checks := words.List(health.Failed, 3); {
	case failing && strings.Contains(checks, "etcd"):
		f = rule.Found(finding.Critical, finding.Certain, health.Since, "the API server gets no answer from etcd")
	case slow:
		f = rule.Found(finding.Warning, finding.Likely, metrics.At, "etcd is slow: the API server waits %s for each call",
			words.Seconds(metrics.Etcd))
	case failing:
		f = rule.Found(finding.Warning, finding.Certain, health.Since, "the API server fails its checks: %s", checks)
		f.Incidental = true
	default:
		return nil
	}
	if failing {
		f.Saw(health.At, "on /readyz, these fail: %s", words.List(health.Failed, rule.MaxListed))
	}
	if slow {
		f.Saw(metrics.At, "its metrics give a mean of %s for a call about one object", words.Seconds(metrics.Etcd)).
			Figure("etcdSeconds", metrics.Etcd)
	}
	for n := range v.Registered() {
		if v.Unheard(n) && !facts.DowntimeExpected(v, n) && v.Silence(n) < v.Age(f.Since)+facts.JoinPatience {
			f.Nodes, f.Covers = append(f.Nodes, n.Name), append(f.Covers, watch.NodeRef(n.Name))
		}
	}
	// It would hold up every node's heartbeats, so one alone has another reason.
	if _, all := v.ReadyNodes(); len(f.Nodes) < min(all, 2) {
		f.Nodes, f.Covers = nil, nil
	} else if !f.Incidental {
		f.Severity, f.Causes = finding.Critical, effect.LostHeartbeats|effect.CallsFail|effect.Stall|effect.Unmarked
	}
	f.Object = finding.Cluster
	return []*rule.Candidate{f.Advise("Read its checks", shell.Health(v))}
}
