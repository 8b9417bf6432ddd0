package fixes_test

import (
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestRollbackComesFirstAndIsVerifiedByThePods(t *testing.T) {
	w := badRollout()
	first(t, w, fixes.Rollback)
	plan := offered(t, w, fixes.Rollback, agent, noPatch, "for revision 1 (5 pods, 5 healthy)")
	if guarded(t, plan, ""); !strings.HasSuffix(plan.Offer.Command, "--to-revision=1") {
		t.Errorf("the command is %s", plan.Offer.Command)
	}
	verifies(t, w, plan.Result, func() { w.Revise(0); w.Replace("n1") })
	withheld(t, w, fixes.Rollback, agent, "to the template that was just given up")
}

func TestRollbackGoesToTheLastHealthyRevision(t *testing.T) {
	for name, c := range map[string]struct {
		story       func(*ruletest.World)
		want, guard string
	}{
		"past a failed attempt to mend it": {func(w *ruletest.World) {
			w.Replace("n1", ruletest.Crashing)
		}, "revision 1", ""},
		"whose pods are all gone": {func(w *ruletest.World) {
			w.ReplaceAll()
		}, "revision 2 (no pods; they were healthy", ""},
		"past one that replaced every pod, and failed": {func(w *ruletest.World) {
			w.ReplaceAll(ruletest.Crashing)
		}, "revision 1 (no pods; they were healthy", ""},
		"past one that never had a pod": {func(*ruletest.World) {}, "revision 1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := ruletest.New()
			w.Revise(2)
			c.story(w)
			w.Pass(time.Minute)
			w.Revise(3)
			w.ReplaceAll(ruletest.Crashing)
			w.Pass(time.Minute)
			guarded(t, offered(t, w, fixes.Rollback, agent, noPatch, "for "+c.want), c.guard)
		})
	}
}

func TestRollbackAfterALateStartGoesByHowLongEachStoodAndAsksForTheName(t *testing.T) {
	w := ruletest.New()
	w.Revise(2)
	w.Pass(5 * time.Minute)
	w.Revise(3)
	w.ReplaceAll(ruletest.Crashing)
	w.Judge()
	restated := w.Latest.AsObservations()
	w.History = watch.NewHistory()
	for _, o := range restated {
		w.Observe(o)
	}
	w.Pass(time.Minute)
	guarded(t, offered(t, w, fixes.Rollback, agent, noPatch, "revision 1 (no pods; it was current for 24h"),
		"we saw no pod of revision 1")
}

func TestRollbackEndsAPauseAndReplacesWhatOnDeleteWouldLeave(t *testing.T) {
	w := badRollout()
	w.EditAgent(func(d *watch.DaemonSet) { d.OnDelete = true })
	if plan := offered(t, w, fixes.Rollback, agent, noPatch, "OnDelete"); len(deleted(plan)) != 1 {
		t.Errorf("it deletes %v", deleted(plan))
	}
	w.EditAgent(ruletest.Paused(w.Now))
	offered(t, w, fixes.Rollback, agent, resumePatch, "ends the pause")
}

func TestRollbackComesFirstWhenTheNewTemplateDoesNotFit(t *testing.T) {
	w := ruletest.New()
	w.Revise(2)
	w.EditAgent(func(d *watch.DaemonSet) { d.Requests.CPU = 9000 })
	w.Replace("n1", ruletest.Unschedulable, func(p *watch.Pod) { p.Requests.CPU = 9000 })
	w.Pass(time.Minute)
	first(t, w, fixes.Rollback)
}

func TestRollbackOutlastsAQuietMomentOfACrashLoop(t *testing.T) {
	w := badRollout()
	offer := planFor(w, fixes.Rollback, agent).Offer
	w.Update("n1", ruletest.Container(watch.Container{Restarts: 5, Exit: "Error", ExitedAt: w.Now}), ruletest.Running)
	if w.Pass(20 * time.Second); len(w.Roots()) > 0 || w.Latest.Recheck(offer) != nil {
		t.Errorf("between two crashes: %v, with%s", w.Latest.Recheck(offer), ruletest.List(w.Latest.Findings))
	}
	if w.Pass(11 * time.Minute); w.Latest.Recheck(offer) == nil {
		t.Error("the offer outlasts the trouble")
	}
}

func TestAReturnToABadOldTemplateIsRolledBackToo(t *testing.T) {
	w := ruletest.New()
	w.Revise(2)
	w.ReplaceAll(ruletest.Crashing)
	w.Pass(time.Minute)
	w.Revise(3)
	w.ReplaceAll()
	w.Pass(time.Minute)
	w.Revise(2)
	w.Replace("n1", ruletest.Crashing)
	w.Pass(time.Minute)
	first(t, w, fixes.Rollback)
	guarded(t, offered(t, w, fixes.Rollback, agent, noPatch, "for revision 3"), "was itself rolled back")
}
