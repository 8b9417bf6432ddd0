package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "write-storm", Object: watch.KindCluster, Needs: []watch.Stream{watch.Pods},
		Holds: "one workload makes over half of the writes and events that we see, at 10 a second or more; " +
			"info unless its pods fail or loop",
		Do:    "Fix or stop that workload: every write goes to etcd, and to every watcher.",
		Shows: effect.WriteStorm,
		Judge: writeStorm,
	})
}

func writeStorm(v *facts.View) []*rule.Candidate {
	t := v.Traffic
	rate := t.Per(t.Top.Sum())
	if t.Span < 3*time.Second || rate < 10 || t.Top.Sum()*2 < t.All.Sum() {
		return nil
	}
	share := 100 * float64(t.Top.Sum()) / float64(t.All.Sum())
	f := rule.Found(finding.Info, finding.Certain, v.Now,
		"%s makes %.0f writes/s, %.0f%% of those we see", t.Busiest, rate, share).
		Saw(v.Now, "each second, %s %s causes %.1f pod creates, %.1f updates, %.1f deletes and %.1f events",
			t.Busiest.Kind, t.Busiest, t.Per(t.Top.Creates), t.Per(t.Top.Updates), t.Per(t.Top.Deletes), t.Per(t.Top.Events)).
		Figure("writesPerSecond", rate).Figure("sharePercent", share)
	f.Object, f.About = finding.Cluster, t.Busiest
	d := v.DaemonSet(t.Busiest)
	if d != nil && len(facts.LoopingNodes(v.Snapshot, d)) > 0 ||
		d == nil && t.Top.Creates >= 10 && t.Top.Failures*2 >= t.Top.Creates {
		f.Severity = finding.Warning
	}
	if writes := v.Metrics.Writes; len(writes) > 0 {
		var total float64
		var top []string
		for _, kind := range slices.SortedFunc(maps.Keys(writes), func(a, b string) int {
			return cmp.Or(cmp.Compare(writes[b], writes[a]), cmp.Compare(a, b))
		}) {
			total, top = total+writes[kind], append(top, fmt.Sprintf("%.1f %s", writes[kind], kind))
		}
		f.Saw(v.Now, "the API server's own metrics count %.0f writes/s: %s", total, words.List(top, 5)).
			Figure("serverWritesPerSecond", total)
	} else if v.Metrics.Err != "" {
		f.Saw(v.Now, "the API server's own count is not shown: it %s", v.Metrics.Err)
	}
	return []*rule.Candidate{f}
}
