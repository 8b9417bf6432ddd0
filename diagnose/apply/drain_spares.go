package apply

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/source"
)

// A budget that needs all of a Deployment's pods never allows an eviction. With one more replica, a spare, it does.
// This file plans that replica for the length of a drain. Like a temporary cordon, it is taken back however the drain
// ends.

var replicasPath = []string{"spec", "replicas"}

// scales reports whether the step changes a number of replicas.
func (s *step) scales() bool {
	return len(s.Changes) == 1 && slices.Equal(s.Changes[0].Path, replicasPath)
}

// addSpares finds the Deployments that a spare would let through. If the plan may scale them up, it adds those steps,
// and returns the steps that scale them back.
func (p *planner) addSpares(ctx context.Context) (scaleBacks []*step) {
	budgets := facts.Budgets(p.d.View())
	asked := map[watch.Ref]bool{}
	p.outlook.spared = map[watch.Ref]int{}
	for _, pod := range p.drainRemoval().AllPods(p.d.Snapshot) {
		owner := workload.OfPod(pod)
		verdict := budgets.Judge(pod)
		// A StatefulSet's next replica is a new member with a volume of its own, which scaling back does not undo.
		if verdict.Answer != workload.BudgetNeverAllows || owner.Kind != workload.Deployment || asked[owner] {
			continue
		}
		asked[owner] = true
		stored, err := p.find(ctx, owner)
		if err != nil || stored == nil {
			continue
		}
		var deployment appsv1.Deployment
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &deployment) // The server has checked it.
		replicas := *deployment.Spec.Replicas
		if replicas != verdict.Budget.Needed || !p.needsFixedCount(ctx, verdict.Budget.Object) {
			continue
		}
		if p.isAutoscaled(ctx, owner) {
			continue
		}
		p.Scalable = append(p.Scalable, owner)
		if p.ScalesUp {
			scaleBacks = append(scaleBacks, p.addSpare(stored, int64(replicas)))
			p.guardSpare(&deployment, pod)
		}
	}
	return scaleBacks
}

// isAutoscaled reports whether an autoscaler may own the Deployment's replicas, and so take a spare away at once.
func (p *planner) isAutoscaled(ctx context.Context, deployment watch.Ref) bool {
	list, err := p.typed.AutoscalingV1().HorizontalPodAutoscalers(deployment.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		p.warn("no spare replica is offered for %s, since its autoscalers cannot be listed", deployment)
		return true
	}
	for _, autoscaler := range list.Items {
		if target := autoscaler.Spec.ScaleTargetRef; target.Kind == deployment.Kind && target.Name == deployment.Name {
			p.warn("the autoscaler %s would remove a spare replica of %s; raise its minReplicas to let the drain through",
				autoscaler.Name, deployment)
			return true
		}
	}
	return false
}

// needsFixedCount reports whether the budget asks for a number of pods. A share, or no pod unavailable, would grow with
// the Deployment.
func (p *planner) needsFixedCount(ctx context.Context, ref watch.Ref) bool {
	for _, version := range source.Budgets.Versions {
		group, _ := schema.ParseGroupVersion(version) // A test parses them all.
		stored, err := p.dynamic.Resource(group.WithResource(source.Budgets.Resource)).Namespace(ref.Namespace).
			Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			continue
		}
		var budget policyv1.PodDisruptionBudget
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &budget) // The server has checked it.
		return budget.Spec.MinAvailable != nil && budget.Spec.MinAvailable.Type == intstr.Int
	}
	return false
}

// addSpare adds the step that scales the Deployment up, and returns the one that scales it back.
func (p *planner) addSpare(deployment *unstructured.Unstructured, replicas int64) *step {
	up := p.patch(deployment, []fixes.Change{{Path: replicasPath, Before: replicas, After: replicas + 1}})
	p.outlook.spared[up.Object] = int(replicas)
	p.effect("scales %s from %d to %d, so that its budget allows the eviction, and back at the end",
		workload.KindAndName(up.Object), replicas, replicas+1)
	if owner := fixes.Owner(deployment); owner != "" {
		p.warn("%s manages %s and may scale it back at once; the drain then waits", owner, workload.KindAndName(up.Object))
	}
	return &step{
		Verb: patch, Object: up.Object, UID: up.UID, Final: true, waitFor: func(*facts.View) bool { return true },
		Changes: []fixes.Change{{Path: replicasPath, Before: replicas + 1, After: replicas}},
	}
}

// guardSpare has the name typed where two pods at once may do harm.
func (p *planner) guardSpare(deployment *appsv1.Deployment, pod *watch.Pod) {
	name := workload.KindAndName(workload.OfPod(pod))
	switch {
	case deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		p.guard(name + " updates by Recreate, so one more of its pods may be unsafe")
	case len(pod.Detail().Claims) > 0:
		p.guard("the pods of " + name + " share a volume, so one more may be unsafe, or may not start")
	}
}

// addScaleCommands puts the commands that scale up and back around that of the drain.
func (p *planner) addScaleCommands(scaleBacks []*step) {
	for _, back := range scaleBacks {
		change := back.Changes[0]
		p.Commands = slices.Insert(p.Commands, 0, scaleCommand(p.server, back.Object, change.Before))
		p.Commands = append(p.Commands, scaleCommand(p.server, back.Object, change.After))
	}
}

func scaleCommand(server watch.Server, deployment watch.Ref, replicas any) string {
	return server.Command("scale", "deployment", deployment.Name, "-n", deployment.Namespace,
		fmt.Sprint("--replicas=", replicas))
}

// leftSpare reports whether the step added a spare that was not taken back, and whose pod is still there.
func (e *Entry) leftSpare(d *diagnose.Diagnosis, s *step) bool {
	if !s.scales() || !s.written() || e.takeBackOf(s) == nil || e.isTakenBack(s) {
		return false
	}
	pods := 0
	for pod := range d.Pods() {
		if pod.Namespace == s.Object.Namespace && !pod.Deleting && workload.OfPod(pod) == s.Object {
			pods++
		}
	}
	return manifest.Equal(pods, s.Changes[0].After)
}

// scaleBack removes a spare, unless someone has scaled its Deployment since. It returns a sentence for the outcome.
func (r *run) scaleBack(ctx context.Context, up, back *step) string {
	r.report("scaling %s back", up.Object)
	deployment, err := r.find(ctx, up.Object)
	if err == nil && !up.inEffect(deployment) {
		_ = r.UndoLog.mark(r.entry, back, stateNeedless) // Apply reports an undo log that cannot be written.
		return ""
	}
	if err == nil {
		err = r.writeStep(ctx, back)
	}
	if err != nil {
		return fmt.Sprintf(". Still scaled up: %s (%v; undo scales it back)", up.Object, err)
	}
	return fmt.Sprintf(". %s is scaled back", up.Object)
}
