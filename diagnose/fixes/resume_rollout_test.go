package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

const resumePatch = `{"metadata":{"annotations":{"kubevitals.io/paused":null}},` +
	`"spec":{"updateStrategy":{"type":"RollingUpdate"}}}`

func TestResumeIsOnlyForOurPauseAndAsksAboutAFailingTemplate(t *testing.T) {
	w := ruletest.New()
	w.Revise(2)
	w.EditAgent(func(d *watch.DaemonSet) { d.OnDelete = true })
	withheld(t, w, fixes.ResumeRollout, agent, "for one that is OnDelete by design")
	w.EditAgent(ruletest.Paused(w.Now))
	guarded(t, planFor(w, fixes.ResumeRollout, agent), "is known to work")
	w.Replace("n1")
	plan := offered(t, w, fixes.ResumeRollout, agent, resumePatch, "restarts 5 pods, one at a time")
	guarded(t, plan, "")
	verifies(t, w, plan.Result, func() {
		w.EditAgent(func(d *watch.DaemonSet) {
			d.OnDelete = false
			d.Paused = false
		})
		w.ReplaceAll()
	})

	w = badRollout()
	w.EditAgent(ruletest.Paused(w.Now))
	w.DeletePod("n1")
	guarded(t, planFor(w, fixes.ResumeRollout, agent), "have failed")
}
