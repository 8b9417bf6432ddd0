package cluster

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "pool-stuck", Object: watch.KindCluster,
		Holds: "a MachineConfigPool cannot render its config; info if it is paused while an update waits",
		Do:    "Correct the MachineConfig that the finding quotes, or resume the pool.",
		Judge: func(v *facts.View) (found []*rule.Candidate) {
			for _, item := range source.Pools.Items(v.Snapshot) {
				name, pool := item.Object.Name, item.Value
				f := rule.Found(finding.Info, finding.Certain, v.Now, "pool %s is paused, which holds back the update of %s",
					name, words.Count(pool.Held, "node")).Saw(v.Now, "its spec.paused is true")
				if pool.Error != "" {
					f = rule.Found(finding.Warning, finding.Certain, pool.Since, "pool %s cannot update: %s", name,
						words.Gist(pool.Error)).Saw(pool.Since, "RenderDegraded: %s", pool.Error)
				}
				f.Object, f.Fault = finding.Cluster, name
				found = append(found, f.Advise("Read its conditions", v.Server.Command("describe", "machineconfigpool", name)))
			}
			return found
		},
	})
}
