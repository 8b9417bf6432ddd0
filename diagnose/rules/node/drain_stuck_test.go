package node_test

import (
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func TestDrainStuck(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "drain-stuck", "budget db, which can never allow it: it needs 1 of 1 pod",
		func(w *ruletest.World, sick bool) {
			w.Budget("db", "db", 1, 1, 1)
			w.App("db", "n1")
			if !sick { // which a drain would have evicted
				w.App("web", "n1")
			}
			w.Edit("n1", ruletest.Cordoned(true))
			w.Pass(20 * time.Minute)
		}, ruletest.Want{Sick: []string{"warning drain-stuck n1"}})
}

func TestWhatHoldsADeletionIsNamed(t *testing.T) {
	ending := func(w *ruletest.World, in time.Duration, finalizers ...string) {
		w.App("db", "n1", func(p *watch.Pod) {
			p.Deleting = true
			p.Details.DeleteBy = w.Now.Add(in)
			p.Details.Finalizers = finalizers
		})
	}
	for says, story := range map[string]func(*ruletest.World, *watch.Deletion){
		"pod apps/job-n1 has the annotation karpenter.sh/do-not-disrupt": func(w *ruletest.World, _ *watch.Deletion) {
			w.App("job", "n1", func(p *watch.Pod) { p.Details.Undisruptable = "karpenter.sh/do-not-disrupt" })
		},
		"two disruption budgets, a and b": func(w *ruletest.World, _ *watch.Deletion) {
			w.App("db", "n1")
			w.Budget("a", "db", 1, 3, 3)
			w.Budget("b", "db", 1, 3, 3)
		},
		"has 2 of 3; db- is not scheduled: volume node affinity conflict": func(w *ruletest.World, _ *watch.Deletion) {
			w.App("db", "n1")
			w.App("db", "", ruletest.Pending("volume node affinity conflict"))
			w.Budget("db", "db", 2, 2, 3)
		},
		"held by the finalizer example.org/backup": func(w *ruletest.World, _ *watch.Deletion) {
			ending(w, 0, "example.org/backup")
		},
		"the volume vol-1 is still attached": func(_ *ruletest.World, d *watch.Deletion) {
			d.Volumes = []string{"vol-1"}
		},
		"the finalizer karpenter.sh/termination still holds it": func(*ruletest.World, *watch.Deletion) {},
		"": func(w *ruletest.World, _ *watch.Deletion) { ending(w, 2*time.Hour) },
	} {
		w := ruletest.New()
		deletion := &watch.Deletion{Since: w.Now, Finalizers: []string{"karpenter.sh/termination"}}
		story(w, deletion)
		w.Edit("n1", func(n *watch.Node) {
			n.Deleting = true
			n.Deletion = deletion
		})
		if w.Pass(61 * time.Minute); says == "" {
			w.CheckNoAlarms(t)
		} else {
			w.CheckOnlyRoot(t, "drain-stuck", says)
		}
	}
}

func TestADeletionThatWaitsForADeadKubeletHangsBeneathItsDeath(t *testing.T) {
	w := ruletest.New()
	w.Silence("n1")
	w.App("db", "n1", func(p *watch.Pod) {
		p.Deleting = true
		p.Ready = false
		p.Details.DeleteBy = w.Now
	})
	w.Edit("n1", func(n *watch.Node) {
		n.Deleting = true
		n.Deletion = &watch.Deletion{Since: w.Now, Volumes: []string{"vol-1"}}
	})
	w.Edit("n1", ruletest.Tainted("node.cloudprovider.kubernetes.io/shutdown"))
	w.Pass(20 * time.Minute)
	for _, f := range w.Latest.Findings {
		if f.Rule == "drain-stuck" && f.Cause != "" && strings.HasSuffix(f.Summary, "no volume is detached") {
			return
		}
	}
	t.Errorf("got%s", ruletest.List(w.Latest.Findings))
}

func TestADrainThatWaitsForAnOperatorOrANewPodIsGivenTime(t *testing.T) {
	w := ruletest.New()
	w.SetObjectJSON(source.Budgets.Source, `{"metadata": {"namespace": "apps", "name": "vm",
		"ownerReferences": [{"kind": "VirtualMachine", "controller": true}]}, "spec": {"selector": {}},
		"status": {"desiredHealthy": 1, "currentHealthy": 1, "expectedPods": 1}}`)
	w.App("vm", "n1")
	w.Edit("n1", ruletest.Cordoned(true))
	w.Pass(8 * time.Minute)
	w.CheckNoAlarms(t)
	w.Pass(8 * time.Minute)
	w.CheckOnlyRoot(t, "drain-stuck", "until its VirtualMachine changes that")

	w = ruletest.New()
	w.Budget("db", "db", 2, 2, 3)
	w.App("db", "n1")
	w.Edit("n1", ruletest.Cordoned(true))
	w.Pass(8 * time.Minute)
	w.App("db", "n2", ruletest.Creating)
	w.Pass(8 * time.Minute)
	w.CheckNoAlarms(t)
}

func TestABudgetThatRunsOutLaterMakesNoDrainOfACordon(t *testing.T) {
	for _, closing := range []func(*watch.Node){
		ruletest.Cordoned(true), ruletest.Tainted("ToBeDeletedByClusterAutoscaler"),
	} {
		w := ruletest.New()
		w.App("db", "n1")
		w.App("db", "n2")
		w.Budget("db", "db", 1, 2, 2)
		w.Edit("n1", closing)
		w.Pass(5 * time.Minute)
		w.App("db", "n2", ruletest.Crashing)
		w.Budget("db", "db", 1, 1, 2)
		w.Pass(20 * time.Minute)
		for _, f := range w.Latest.Findings {
			if f.Rule == "drain-stuck" {
				t.Errorf("got%s", ruletest.List(w.Latest.Findings))
			}
		}
	}
}
