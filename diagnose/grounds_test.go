package diagnose_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestEveryOfferIsRefusedOnceItsTroubleIsOver(t *testing.T) {
	crashing := ruletest.Container(watch.Container{Waiting: "CrashLoopBackOff", Restarts: 5, Exit: "Error"})
	agent := watch.Ref{Kind: watch.KindDaemonSet, Namespace: "ns", Name: "agent"}
	for name, c := range map[string]struct {
		object     watch.Ref
		fail, cure func(*ruletest.World)
	}{
		"a stopped kubelet": {watch.NodeRef("n1"), func(w *ruletest.World) {
			w.Fail(watch.PortClosed, watch.Answered)
		}, func(w *ruletest.World) { w.Revive("n1") }},
		"a crashing pod": {agent, func(w *ruletest.World) {
			w.Replace("n1", crashing)
		}, func(w *ruletest.World) { w.Replace("n1") }},
		"a full node": {agent, func(w *ruletest.World) {
			ruletest.Crowd(w, true)
		}, func(w *ruletest.World) { w.Replace("n1") }},
	} {
		w := ruletest.New()
		c.fail(w)
		w.Pass(time.Second)
		offers, before := w.Latest.Offers(c.object), w.Latest
		c.cure(w)
		w.Pass(10 * time.Second)
		if len(offers) < 3 {
			t.Errorf("%s has only the offers %v", name, offers)
		}
		for _, o := range offers {
			if then, now := before.Recheck(o), w.Latest.Recheck(o); then != nil || now == nil {
				t.Errorf("%s: %s gives %v at once, and %v after the cure", name, o.ID, then, now)
			}
		}
	}
}
