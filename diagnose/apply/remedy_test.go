package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

type cases = map[string]func(*testing.T, *lab.Plane)

func TestRemedies(t *testing.T) {
	lab.Each(t, func(t *testing.T, p *lab.Plane) {
		p.Kubectl("create", "--validate=false", "-f", "../../docs/rights.yaml")
		for _, role := range []string{"kubevitals-read", "kubevitals-fix"} {
			p.Kubectl("create", "clusterrolebinding", role, "--clusterrole="+role, "--user="+lab.Alice)
		}
		p.AwaitRight(lab.Alice, "watch", "nodes", "")
		p.AwaitRight(lab.Alice, "patch", "nodes", "")
		p.Pool("bystander", 12)
		// All silent nodes are of one age, so that no guard comes or goes in the middle of a case.
		for _, k := range p.Pool("lost", 3) {
			k.Die()
		}
		// All at once would starve the control plane on two cores.
		for _, batch := range [][]cases{
			{remedyCases}, {rolloutCases, spreadCases, drainCases, rescueCases, undoCases},
			{outlookCases, cordonCases, successorCases},
		} {
			var all sync.WaitGroup
			for _, some := range batch {
				for name, test := range some {
					all.Go(func() { t.Run(name, func(t *testing.T) { test(t, p) }) })
				}
			}
			all.Wait()
		}
	}, lab.Old, lab.Middle, lab.New)
}

func curesTheConflict(id, result string) func(*testing.T, *lab.Plane) {
	return func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.NamespaceSelector)
		b.until("the pods that fit are ready", func(d *diagnose.Diagnosis) bool {
			ds := d.DaemonSet(b.fluentd())
			return ds != nil && ds.DaemonSet != nil && ds.Ready == 3
		})
		offer := b.await(b.fluentd(), "selector-conflict", id)
		before := b.state()
		b.apply(b.plan(offer), "Verified: .*"+result)
		if b.state() == before {
			t.Error("nothing changed")
		}
		b.undo()
		if after := b.state(); after != before {
			t.Errorf("undo left\n%s\nin place of\n%s", after, before)
		}
		if _, err := b.Undo(t.Context(), ""); err == nil {
			t.Error("there was a second undo")
		}
	}
}

var remedyCases = cases{
	"narrow":  curesTheConflict(fixes.NarrowSelector, "3 of 3 ready"),
	"clear":   curesTheConflict(fixes.ClearNamespaceSelector, "6 of 6 ready"),
	"label":   curesTheConflict(fixes.LabelNodes, "6 of 6 ready"),
	"exclude": curesTheConflict(fixes.ExcludeNodes, "3 of 3 ready"),
	"disable": curesTheConflict(fixes.DisableDaemonSet, "its pods are gone"),

	"contradiction": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 3)
		p.Kubectl("annotate", "namespace", b.pool, watch.SelectorAnnotation+"="+fakenode.PoolLabel+"=elsewhere")
		lab.Await(t, func() error {
			probe := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
				Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "c", Image: "i"}}},
			}
			probe, err := p.Client.CoreV1().Pods(b.pool).Create(t.Context(), probe, metav1.CreateOptions{})
			if err == nil && len(probe.Spec.NodeSelector) == 0 {
				return errors.New("admission has not seen the annotation")
			}
			return err
		})
		plan := b.plan(b.await(p.DaemonSet(b.pool, "fluentd"), "selector-conflict", fixes.ClearNamespaceSelector))
		b.apply(plan, "Verified: 3 of 3 ready")
		if undo := b.undo(); !strings.Contains(fmt.Sprint(plan.Diff), "kubevitals.io/woken") ||
			strings.Contains(fmt.Sprint(undo.Effects), "restarts") {
			t.Errorf("the fix changes %q, and its undo says %q", plan.Diff, undo.Effects)
		}
	},

	"cause-gone": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.NamespaceSelector)
		var plans []*Plan
		var offer finding.Offer
		for _, id := range []string{
			fixes.NarrowSelector, fixes.LabelNodes, fixes.ExcludeNodes, fixes.DisableDaemonSet,
		} {
			offer = b.await(b.fluentd(), "selector-conflict", id)
			plans = append(plans, b.plan(offer))
		}
		live, behind := b.Latest, b.await(b.fluentd(), "selector-conflict", fixes.ClearNamespaceSelector)
		seen := live()
		b.apply(b.plan(behind), "Verified: .*6 of 6 ready")
		cured := b.state()
		for _, plan := range plans {
			b.apply(plan, "nothing was changed: since the preview")
		}
		if _, err := b.Plan(t.Context(), offer); err == nil || !strings.Contains(err.Error(), "since this fix was offered") {
			t.Errorf("an old offer gave a plan: %v", err)
		}
		b.Latest = func() *diagnose.Diagnosis { return seen } // as when our watch is behind
		b.apply(plans[0], "nothing was changed: since the preview, .*node-selector of Namespace")
		if b.state() != cured {
			t.Error("a refused plan wrote")
		}
	},

	"cause-grew": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.NamespaceSelector)
		plan := b.plan(b.await(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
		p.Patch("kubectl", b.node("1"), `{"metadata":{"labels":{"type":null}}}`)
		b.until("the label is gone", func(d *diagnose.Diagnosis) bool {
			return d.Node(b.node("1").Name).Node.Labels["type"] == ""
		})
		b.apply(plan, "nothing was changed.*leave out cause-grew-1 too")
	},

	"relieved": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		k.Condition(corev1.NodeDiskPressure, corev1.ConditionTrue, "KubeletHasDiskPressure", "")
		plan := b.plan(b.await(b.node("1"), "node-pressure", fixes.Drain))
		k.Condition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "")
		b.until("the pressure is over", func(d *diagnose.Diagnosis) bool { return len(d.About(b.node("1"))) == 0 })
		b.apply(plan, "nothing was changed.*the trouble that called for it is over")
	},

	"uncordoned": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		p.Pod(b.pool, "first", k.Name)
		p.Pod(b.pool, "second", k.Name)
		b.ready("", 2)
		plan := b.plan(b.await(b.node("1"), "", fixes.Drain))
		out := b.try(t.Context(), plan, true, func(progress Progress) {
			if strings.HasPrefix(progress.Text, "3 of 3") {
				p.Kubectl("uncordon", k.Name)
			}
		})
		pod, err := p.Client.CoreV1().Pods(b.pool).Get(t.Context(), "second", metav1.GetOptions{})
		if err != nil || pod.DeletionTimestamp != nil || !strings.Contains(out.Text, "someone has uncordoned uncordoned-1") {
			t.Errorf("%v; %s", err, out.Text)
		}
	},

	"managed": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 1, func(_ int, n *corev1.Node) {
			n.Annotations = map[string]string{"cluster.x-k8s.io/machine": "m"}
		})[0].Die()
		offer := b.await(b.node("1"), "node-silent", fixes.DeleteNode)
		plan := b.plan(offer)
		if !strings.Contains(offer.Cost, "destroy") || !strings.Contains(fmt.Sprint(plan.Guards), "Cluster API manages") ||
			!strings.HasPrefix(plan.Reversal, "no") {
			t.Errorf("it costs %q, with the guards %q and the undo %q", offer.Cost, plan.Guards, plan.Reversal)
		}
		out := b.apply(plan, "Verified")
		if _, err := b.Undo(t.Context(), ""); out.Undoable || err == nil ||
			!strings.Contains(err.Error(), "may have destroyed") {
			t.Errorf("undoable is %v, and undo says %v", out.Undoable, err)
		}
	},

	"one-pod": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		p.Pod(b.pool, "bare", k.Name)
		b.until("the pod runs", func(*diagnose.Diagnosis) bool { return p.Runs(b.pool, "bare") })
		plan := b.plan(b.await(watch.Ref{Kind: watch.KindPod, Namespace: b.pool, Name: "bare"}, "", fixes.DeletePods))
		if b.apply(plan, "Verified: one-pod/bare is gone"); !strings.Contains(fmt.Sprint(plan.Guards), "no controller") ||
			k.Stored() == nil {
			t.Errorf("guards %q, node %v", plan.Guards, k.Stored())
		}
	},

	"two-budgets": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		p.Pod(b.pool, "guarded", k.Name)
		for _, name := range []string{"one", "two"} {
			p.Kubectl("-n", b.pool, "create", "poddisruptionbudget", name, "--selector=app=guarded", "--min-available=1")
		}
		lab.Await(t, func() error {
			if n := b.Latest().Node(k.Name); n == nil || len(n.Pods) == 0 || !n.Pods[0].Ready {
				return errors.New("the pod does not run yet")
			}
			return nil
		})
		b.until("both budgets show", func(d *diagnose.Diagnosis) bool { return len(workload.BudgetsOf(d.Snapshot)[b.pool]) == 2 })
		plan := b.plan(b.await(b.node("1"), "", fixes.Drain))
		b.apply(plan, "Stopped: the server refused.*Cordoned, with no pod evicted: two-budgets-1")
		b.says(plan.Forecast, "blocked.*under two disruption budgets")
	},

	"stuck-pods": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		var first atomic.Pointer[types.UID]
		k.OnPod(func(pod *corev1.Pod) bool {
			first.CompareAndSwap(nil, new(pod.UID))
			return pod.UID == *first.Load() && pod.DeletionTimestamp == nil // it never starts
		})
		daemon := p.DaemonSet(b.pool, "fluentd")
		lab.Await(t, func() error {
			if first.Load() == nil {
				return errors.New("no pod has reached the node")
			}
			return nil
		})
		if out := b.apply(b.plan(b.await(daemon, "", fixes.DeletePods)), "Verified: 1 of 1 ready"); out.Undoable {
			t.Error("a deleted pod cannot come back")
		}
	},

	"edited": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.NamespaceSelector)
		p.Patch("helm", b.fluentd(), `{"metadata":{"annotations":{"meta.helm.sh/release-name":"efk"}}}`)
		plan := b.plan(b.await(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
		if warnings := strings.Join(plan.Warnings, ""); !strings.Contains(warnings, "Helm (efk)") ||
			!strings.Contains(warnings, "type: user") {
			t.Errorf("warnings: %q", warnings)
		}
		p.Patch("kubectl", b.fluentd(), `{"spec":{"minReadySeconds":1}}`)
		b.apply(plan, "nothing was changed.*edited after the preview")

		b.apply(b.plan(b.await(b.fluentd(), "selector-conflict", fixes.LabelNodes)), "Verified")
		p.Patch("kubectl", b.node("4"), `{"metadata":{"labels":{"type":"theirs"}}}`)
		p.Patch("kubectl", b.node("5"), `{"metadata":{"labels":{"rack":"7"}}}`)
		undo := b.undo()
		if four, five := p.Kubelet(b.pool+"-4").Stored().Labels,
			p.Kubelet(b.pool+"-5").Stored().Labels; four["type"] != "theirs" || five["type"] != "" || five["rack"] != "7" ||
			len(undo.Warnings) != 1 {
			t.Errorf("undo left %v and %v, warning %q", four, five, undo.Warnings)
		}
	},

	// On a slow link, something else writes between each read of ours and its write.
	"busy": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.NamespaceSelector)
		meanwhile := func(patch string) {
			var count atomic.Int64
			b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodPatch {
					p.Patch("other", b.fluentd(), fmt.Sprintf(patch, count.Add(1)))
				}
				next.ServeHTTP(w, r)
			})
		}
		plan := b.plan(b.await(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
		meanwhile(`{"spec":{"revisionHistoryLimit":2%d}}`)
		b.apply(plan, "nothing was changed.*edited after the preview")
		plan = b.plan(b.await(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
		meanwhile(`{"metadata":{"annotations":{"seen":"%d"}}}`)
		b.apply(plan, "Verified")
	},

	"ahead": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 3)
		daemon := p.DaemonSet(b.pool, "fluentd")
		lab.Await(t, func() error {
			if table := b.Latest().Table(daemon); table == nil || table.Running() < 3 {
				return errors.New("its pods do not run yet")
			}
			return nil
		})
		p.Kubectl("annotate", "namespace", b.pool, watch.SelectorAnnotation+"=type=user")
		b.apply(b.plan(b.await(daemon, "selector-conflict", fixes.LabelNodes)), "Verified: 3 of 3 ready")
		if labels := p.Kubelet(b.pool + "-3").Stored().Labels; labels["type"] != "user" {
			t.Errorf("labels: %v", labels)
		}
	},

	"outdated-offer": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.NamespaceSelector)
		offer := b.await(b.fluentd(), "selector-conflict", fixes.ExcludeNodes)
		p.Patch("kubectl", b.fluentd(),
			`{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":
			{"nodeSelectorTerms":[{"matchExpressions":[{"key":"theirs","operator":"DoesNotExist"}]}]}}}}}}}`)
		if _, err := b.Plan(t.Context(), offer); err == nil || !strings.Contains(err.Error(), "was edited after") {
			t.Errorf("their affinity would be overwritten: %v", err)
		}
		lab.Await(t, func() error {
			if offer = b.await(b.fluentd(),
				"selector-conflict", fixes.ExcludeNodes); !strings.Contains(offer.Command, "theirs") {
				return errors.New("the edit has not been seen")
			}
			return nil
		})
		b.apply(b.plan(offer), "Verified")
	},

	"renamed": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.RenamedMachine)
		p.Patch("kubectl", b.node("1"), `{"spec":{"taints":[{"key":"dedicated","value":"pay","effect":"NoSchedule"}]},`+
			`"metadata":{"labels":{"topology.kubernetes.io/zone":"a"}}}`)
		offer := b.await(b.node("1"), "stale-node", fixes.DeleteNode)
		b.apply(b.plan(offer), "Verified: renamed-1 is gone")
		b.undo()
		if again := p.Kubelet("renamed-1").Stored(); again == nil || again.Labels["team"] != "payments" ||
			string(again.UID) == offer.UID {
			t.Fatalf("undo made %v", again)
		}
		lab.Await(t, func() error {
			offer = b.await(b.node("1"), "", fixes.DeleteNode)
			if offer.UID != string(p.Kubelet("renamed-1").Stored().UID) {
				return errors.New("the new Node has not been seen")
			}
			return nil
		})
	},

	"new-node": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.RenamedMachine)
		p.Patch("kubectl", b.node("1"), `{"spec":{"taints":[{"key":"dedicated","value":"pay","effect":"NoSchedule"}]},`+
			`"metadata":{"labels":{"topology.kubernetes.io/zone":"a"}}}`)
		b.apply(b.plan(b.await(b.node("1"), "stale-node", fixes.DeleteNode)), "Verified")
		restore := b.await(b.node("new"), "", fixes.RestoreNode)
		if back := b.Returned(b.Latest()); len(back) != 1 ||
			!slices.Equal(back[0].Lacks, []string{"team=payments", "the taint dedicated"}) {
			t.Errorf("returned: %+v", back)
		}
		b.apply(b.plan(restore), "Verified")
		newNode := p.Kubelet("new-node-new").Stored()
		if newNode.Labels["team"] != "payments" || newNode.Annotations["rack"] != "b12" || len(newNode.Spec.Taints) != 1 ||
			newNode.Spec.Taints[0].Key != "dedicated" ||
			newNode.Labels[corev1.LabelHostname] != "new-node-new" || newNode.Labels[corev1.LabelTopologyZone] != "" ||
			len(b.Returned(b.Latest())) > 0 {
			t.Errorf("restored %v, %v, %v", newNode.Labels, newNode.Annotations, newNode.Spec.Taints)
		}
		b.undo()
		newNode = p.Kubelet("new-node-new").Stored()
		if newNode.Labels["team"] != "" || len(newNode.Spec.Taints) > 0 {
			t.Errorf("undo left %v, %v", newNode.Labels, newNode.Spec.Taints)
		}
	},

	"returns": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k, offer := b.quietNode()
		plan := b.plan(offer)
		if out := b.try(t.Context(), plan, false, nil); !strings.Contains(out.Text, "many nodes are silent") {
			t.Errorf("without the name: %s", out.Text)
		}
		k.Resume()
		b.apply(plan, "nothing was changed")
		if k.Stored() == nil {
			t.Error("a node that came back was deleted")
		}
	},

	"replaced": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k, offer := b.quietNode()
		plan := b.plan(offer)
		// At the last possible moment: after every check, with the delete already on its way.
		b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodDelete {
				p.Check(nil, p.Client.CoreV1().Nodes().Delete(r.Context(), k.Name, metav1.DeleteOptions{}))
				k.Register()
			}
			next.ServeHTTP(w, r)
		})
		b.apply(plan, "nothing was changed.*replaced")
		if k.Stored() == nil {
			t.Error("the new Node was deleted")
		}
	},

	"batch": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		nodes := p.Pool(b.pool, 3, func(i int, n *corev1.Node) {
			if i == 2 {
				n.Labels["node-role.kubernetes.io/master"] = ""
			}
		})
		var offers []finding.Offer
		for _, k := range nodes {
			offers = append(offers, b.await(watch.NodeRef(k.Name), "", fixes.DeleteNode))
		}
		lab.Await(t, func() error {
			if !manySilent(b.Latest(), "batch-1") {
				return errors.New("the lost nodes are not silent yet")
			}
			return nil
		})
		plan := b.plan(offers...)
		if !slices.Contains(plan.Guards, "batch-1 is Ready") ||
			!slices.Contains(plan.Guards, "batch-3 is a control-plane node") || plan.Phrase != "3 nodes" {
			t.Errorf("guards %q, phrase %q", plan.Guards, plan.Phrase)
		}
		p.Patch("kubectl", b.node("2"), `{"metadata":{"labels":{"added":"since"}}}`)
		b.apply(plan, "Stopped after 1 of 3 steps.*Done: delete Node batch-1")
		if nodes[1].Stored() == nil || nodes[2].Stored() == nil {
			t.Error("it went on after a refusal")
		}
	},

	"drain": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		daemon := p.DaemonSet(b.pool, "fluentd")
		p.Pod(b.pool, "free", k.Name)
		p.Pod(b.pool, "guarded", k.Name)
		p.Kubectl("-n", b.pool, "create", "poddisruptionbudget", "keep", "--selector=app=guarded", "--min-available=1")
		lab.Await(t, func() error {
			d := b.Latest()
			if n := d.Node(k.Name); d.Table(daemon) == nil || n == nil || len(n.Pods) < 3 ||
				slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool { return !p.Ready }) {
				return errors.New("the pods do not run yet")
			}
			return nil
		})
		b.until("the budget shows", func(d *diagnose.Diagnosis) bool { return len(workload.BudgetsOf(d.Snapshot)[b.pool]) == 1 })
		plan := b.plan(b.await(b.node("1"), "", fixes.Drain))
		if text := fmt.Sprint(plan.Effects, plan.Forecast); !strings.Contains(text,
			"2 pods will be evicted, 2 have no controller") || !strings.Contains(text, "budget keep") {
			t.Errorf("the preview says %s", text)
		}
		ctx, cancel := context.WithCancel(t.Context())
		out := b.try(ctx, plan, true, func(p Progress) {
			if strings.Contains(p.Text, "2 of 3 done; waiting") {
				cancel()
			}
		})
		cancel()
		if _, err := p.Client.CoreV1().Pods(b.pool).Get(t.Context(), "guarded", metav1.GetOptions{}); err != nil ||
			!strings.Contains(out.Text, "Stopped: cancelled. Cordoned, with 1 of 2 pods evicted: drain-1") {
			t.Errorf("%v; %s", err, out.Text)
		}
		p.Kubectl("-n", b.pool, "delete", "poddisruptionbudget", "keep")
		b.apply(b.plan(b.await(b.node("1"), "", fixes.Drain)), "Verified")
		if churn := b.Latest().DaemonSet(daemon).Total; churn.Deleted > 0 {
			t.Error("a daemon pod was evicted")
		}
		b.apply(b.plan(b.await(b.node("1"), "", fixes.Uncordon)), "Verified: drain-1 takes pods")
		if undo := b.undo(); !k.Stored().Spec.Unschedulable || !strings.HasSuffix(undo.Commands[0], " cordon drain-1") {
			t.Errorf("undoing an uncordon did not cordon, with %q", undo.Commands)
		}
	},

	"off": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		p.Pod(b.pool, "database", k.Name)
		k.Die()
		b.await(b.node("1"), "node-silent", fixes.Cordon)
		if p.Minor < 26 {
			if slices.ContainsFunc(b.Offers(b.Latest(), b.node("1")), func(o finding.Offer) bool {
				return o.ID == fixes.OutOfService
			}) {
				t.Error("out-of-service is offered where it does nothing")
			}
			return
		}
		plan := b.plan(b.await(b.node("1"), "", fixes.OutOfService))
		if !strings.Contains(fmt.Sprint(plan.Guards), "powered off") {
			t.Errorf("guards %q", plan.Guards)
		}
		out := b.apply(plan, "Verified: off-1 is out of service, with 0 pods")
		b.undo()
		if strings.Contains(fmt.Sprint(k.Stored().Spec.Taints), "out-of-service") ||
			!strings.Contains(fmt.Sprint(k.Stored().Spec.Taints), "unreachable") {
			t.Errorf("undo left %v", k.Stored().Spec.Taints)
		}
		entries, _ := b.Journal.Entries()
		if redo, err := b.Undo(t.Context(), entries[0].ID); err != nil || len(redo.Guards) == 0 ||
			entries[0].Undoes != out.ID {
			t.Errorf("undoing the undo needs no name: %v", err)
		}
	},

	"answer-lost": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		plan := b.plan(b.await(b.node("1"), "", fixes.Cordon))
		var writes atomic.Int64
		b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodGet {
				next.ServeHTTP(w, r)
				return
			}
			// This is the moment at which a killed process would leave the journal.
			if entries, err := (&Journal{Dir: b.Journal.Dir}).Entries(); err != nil || !entries[0].uncertain() {
				t.Errorf("the write is not in the journal: %v", err)
			}
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			if answer.Code == http.StatusConflict { // a heartbeat came between; it is the write that lands whose answer is lost
				w.WriteHeader(answer.Code)
				return
			}
			writes.Add(1)
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusGatewayTimeout)
		})
		var said string
		out := b.try(t.Context(), plan, false, func(p Progress) { said += p.Text })
		if !out.Verified || !strings.Contains(said, "Uncertain") || writes.Load() != 1 {
			t.Errorf("%+v after %d writes, saying %s", out, writes.Load(), said)
		}
		b.front.Intercept(nil)
		// As if killed just then: only the plan and "sent" are on disk.
		lines := strings.SplitAfter(string(read(t, b.Journal.path(out.ID))), "\n")
		write(t, b.Journal.path(out.ID), []byte(lines[0]+lines[1]+lines[2][:5]))
		b.undo()
		if k.Stored().Spec.Unschedulable {
			t.Error("undo did not settle the write")
		}
	},

	"refusals": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		offer := b.await(b.node("1"), "", fixes.Cordon)
		bob := &Fixer{Latest: b.Latest, Journal: b.Journal, Config: func() (*rest.Config, error) {
			return p.Config(lab.Bob), nil
		}}
		p.Kubectl("create", "clusterrolebinding", "bob", "--clusterrole=kubevitals-read", "--user="+lab.Bob)
		lab.Await(t, func() error {
			plan, err := bob.Plan(t.Context(), offer)
			if err == nil && !strings.Contains(plan.Blocked, "needs patch on nodes") {
				t.Errorf("blocked: %q", plan.Blocked)
			}
			return err
		})
		dir := b.Journal.Dir
		b.Journal.Dir = filepath.Join(p.CA, "not a directory")
		b.apply(b.plan(offer), "nothing was changed.*cannot write the journal")
		if k.Stored().Spec.Unschedulable {
			t.Error("it was changed without a journal")
		}
		b.Journal.Dir, b.Production = dir, true
		if out := b.try(t.Context(), b.plan(offer), false, nil); !strings.Contains(out.Text, "production") {
			t.Errorf("without the name: %s", out.Text)
		}
		out := b.apply(b.plan(offer), "Verified")
		write(t, b.Journal.path(out.ID),
			bytes.Replace(read(t, b.Journal.path(out.ID)), []byte(b.Latest().Server.ID), []byte("elsewhere"), 1))
		if _, err := b.Undo(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "another cluster") {
			t.Errorf("got %v", err)
		}
	},

	"no-result": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 1)[0].OnPod(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
		b.patience = 2 * time.Second
		b.apply(b.plan(b.await(p.DaemonSet(b.pool, "fluentd"), "", fixes.DeletePods)),
			"Applied, but not verified.*0 of 1 ready")
	},
}
