package cluster_test

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func TestLeaderMissing(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "leader-missing", "no scheduler has been running", func(w *ruletest.World, sick bool) {
		w.RenewLeaderLease(source.Scheduler.Source)
		w.Pass(time.Second)
		w.Replace("n1", ruletest.Starting, func(p *watch.Pod) { p.Bound = false })
		for range 12 {
			if w.Pass(30 * time.Second); !sick {
				w.RenewLeaderLease(source.Scheduler.Source)
				w.Update("n1", ruletest.Running)
			}
		}
	}, ruletest.Want{Sick: []string{"critical leader-missing cluster", "  warning daemonset-short ns/agent"}})
}

func TestAnOldLeaseAloneIsNoAlarm(t *testing.T) {
	w := ruletest.New()
	leftover := source.Scheduler.Observe(&coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("cp-1"), RenewTime: &metav1.MicroTime{Time: w.Now.Add(-time.Hour)},
	}})
	leftover.Op = watch.Listed
	w.Observe(leftover)
	w.Status(source.Scheduler.Name, watch.Live)
	w.Pass(10 * time.Minute)
	w.CheckNoAlarms(t)
}
