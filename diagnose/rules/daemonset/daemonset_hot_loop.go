package daemonset

import (
	"fmt"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "daemonset-hot-loop", Object: watch.KindDaemonSet, Needs: []watch.Stream{watch.Pods, watch.DaemonSets},
		Holds: "a DaemonSet keeps replacing pods of the same template on the same nodes",
		Do:    "Fix what ends the pods. Until then, keep it off those nodes or disable it, to protect the API server.",
		Shows: effect.PodsLoop, Causes: effect.WriteStorm | effect.PodsMissing,
		Judge: rule.EachRecord(hotLoop),
	})
}

func hotLoop(v *facts.View, d *watch.DaemonSetRecord) *rule.Candidate {
	if traces := facts.FindLoopTraces(v, d); traces != nil {
		return loopInDump(v, d, traces)
	}
	nodes := facts.LoopingNodes(v.Snapshot, d)
	if len(nodes) == 0 {
		return nil
	}
	rate := v.Rate(d)
	f := rule.Found(finding.Warning, finding.Certain, firstOfRun(d.ByNode[nodes[0]].Replaced),
		"recreating pods on %s", words.Count(len(nodes), "node"))
	if rate >= 0.5 {
		f.Severity, f.Summary = finding.Critical,
			fmt.Sprintf("recreating %.1f pods/s on %s", rate, words.Count(len(nodes), "node"))
	}
	f.Nodes = nodes
	if last := d.ByNode[nodes[0]].Last; last != nil && last.Detail().Reason != "" {
		f.Summary += "; each fails with " + last.Detail().Reason
	}
	for _, name := range nodes[:min(len(nodes), rule.MaxListed)] {
		c := d.ByNode[name]
		how := "was deleted while it ran"
		if c.Last != nil && c.Last.Ended() {
			how = "ended " + strings.TrimSpace(string(c.Last.Phase)+" "+c.Last.Detail().Reason)
		}
		f.Saw(c.LastAt, "%s: %d created, %d failed, %d deleted; the last %s", name, c.Created, c.Failed, c.Deleted, how)
	}
	if began := loopStart(d); v.Began.Sub(began) > 30*time.Second && !began.IsZero() {
		f.Since = began
		f.Summary += ", for at least " + v.Ago(began)
		f.Saw(began, "the oldest event of a failed pod; at today's rate that makes about %.0f pods since",
			rate*v.Age(began).Seconds())
	}
	f.Figure("podsCreated", float64(d.Total.Created)).Figure("podsPerSecond", rate)
	t := v.Table(d.Ref())
	if t == nil { // we cannot see the nodes
		return f.Offer(fixes.OfferDisable(v, d, nil))
	}
	var rows []placement.Row
	for _, name := range nodes {
		if n := v.Node(name); n != nil && n.Node != nil {
			rows = append(rows, placement.Row{Node: name})
		}
	}
	return f.Offer(fixes.OfferExcludeNodes(v, t, rows), fixes.OfferDisable(v, d, t.Troubles))
}

func loopInDump(v *facts.View, d *watch.DaemonSetRecord, traces *facts.LoopTraces) *rule.Candidate {
	f := rule.Found(finding.Critical, finding.Likely, v.Now, "recreating pods")
	if f.Nodes = traces.Nodes; len(f.Nodes) > 0 {
		f.Summary += " on " + words.List(f.Nodes, 3)
	}
	if e := traces.Event; e != nil {
		f.Since, f.Confidence = e.First, finding.Certain
		f.Summary += fmt.Sprintf(": %d in %s", e.Count, words.Duration(e.Last.Sub(e.First)))
		f.Saw(e.Last, "%s, %d times: %s", e.Reason, e.Count, e.Message).Figure("podsCreated", float64(e.Count))
	}
	for _, p := range traces.Rejected[:min(len(traces.Rejected), 3)] {
		f.Saw(p.Created, "pod %s ended %s %s", p.Name, p.Phase, p.Detail().Reason)
	}
	if traces.Reason != "" {
		f.Summary += "; each fails with " + traces.Reason
	} else {
		watched := v.Server.Command("get", "pods", "-n", d.Namespace, "-o", "wide", "--watch")
		f.Or("its namespace or the cluster default adds a node selector that those nodes lack",
			"its pods fail with MatchNodeSelector", watched).
			Or("those nodes are under pressure", "its pods are Evicted", watched)
	}
	if !facts.RejectedForLabel(traces.Reason) {
		f.Blames = f.Nodes
	}
	return f.Offer(fixes.OfferDisable(v, d, nil))
}

// firstOfRun leaves out replacements from long before the loop.
func firstOfRun(replaced []time.Time) time.Time {
	i := len(replaced) - 1
	for i > 0 && replaced[i].Sub(replaced[i-1]) <= 2*time.Minute {
		i--
	}
	return replaced[i]
}

// loopStart goes by events: their counts are throttled, but a merged one keeps its first time.
func loopStart(d *watch.DaemonSetRecord) (began time.Time) {
	for _, e := range d.Events {
		if e.Reason == "FailedDaemonPod" && (e.About == "" || e.About == d.UID) && (began.IsZero() || e.First.Before(began)) {
			began = e.First
		}
	}
	return began
}
