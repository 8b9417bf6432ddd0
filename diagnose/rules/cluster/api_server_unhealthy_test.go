package cluster_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestAPIServerUnhealthy(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "api-server-unhealthy", "gets no answer from etcd",
		func(w *ruletest.World, sick bool) {
			for _, fails := range []bool{true, sick} { // one miss is not enough
				w.Observe(watch.Observation{Health: &watch.Health{At: w.Now, Failed: ruletest.Pick(fails, []string{"etcd"}, nil)}})
				w.Pass(10 * time.Second)
			}
		}, ruletest.Want{Sick: []string{"critical api-server-unhealthy cluster"}})
}

func TestASlowEtcdExplainsManySilentNodesButNotOne(t *testing.T) {
	for _, silent := range [][]string{{"n1"}, {"n1", "n2", "n3", "n4", "n5", "n6"}} {
		w := ruletest.New()
		w.Silence(silent...)
		w.Observe(watch.Observation{Metrics: &watch.Metrics{At: w.Now, Etcd: 4}})
		if w.Pass(time.Second); len(silent) > 1 {
			w.CheckOnlyRoot(t, "api-server-unhealthy", "etcd is slow")
		} else if len(w.Roots()) != 2 {
			t.Errorf("want two stories; got%s", ruletest.List(w.Latest.Findings))
		}
	}
}
