package fixes

import (
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

// Canary gives a DaemonSet's new template to a few nodes. It deletes their old pods while the rollout is paused, so the
// controller replaces only those.
const Canary = "canary"

func init() {
	register(Fix{
		ID: Canary, Rank: 103, StandsWithoutTrouble: true, Rights: []Right{patchDaemonSets, deletePods}, NeedsAllPods: always,
		For:  forTable(func(v *facts.View, t *placement.Table) finding.Offer { return OfferCanary(v, t, nil, nil) }),
		Plan: planDaemonSet(planCanary),
	})
}

// OfferCanary offers a canary on the named nodes or, if there are none, on nodes of its own choice. template is the one
// to try. If that is nil, the DaemonSet must be paused, and its present template is tried.
func OfferCanary(v *facts.View, t *placement.Table, template map[string]any, nodes []string) finding.Offer {
	if template == nil && !t.Paused {
		return finding.Offer{}
	}
	trial := facts.TrialOf(v, t)
	if template != nil {
		trial = facts.Trial{Rest: slices.Concat(trial.Canaries, trial.Rest)}
	}
	if len(nodes) == 0 {
		nodes = chooseCanaries(trial)
	}
	if len(nodes) == 0 {
		return finding.Offer{}
	}
	title := fmt.Sprintf("Try the new template of %s on %s", t.Ref(), words.Count(len(nodes), "node"))
	if len(trial.Canaries) > 0 {
		title = fmt.Sprintf("Widen the canary of %s from %d to %d nodes", t.Ref(), len(trial.Canaries),
			len(trial.Canaries)+len(nodes))
	}
	o := finding.Offer{
		ID: Canary, Title: title, Cost: "restarts its pod on " + words.List(nodes, 3) + ", and on no other node",
		Subject: t.Ref(), UID: t.UID, Nodes: nodes, Template: template,
	}
	deletion := []string{"delete", "pod", "-n", t.Namespace}
	for _, old := range trial.Rest {
		if slices.Contains(nodes, old.Node.Name) {
			o.Pods = append(o.Pods, old.Pod)
			deletion = append(deletion, old.Pod.Name)
		}
	}
	o.Command = v.Server.Command(deletion...)
	return o
}

// maxFirstCanaries bounds the first step, in a cluster with many pools.
const maxFirstCanaries = 10

// chooseCanaries picks healthy workers that have an old pod: one of each pool at first, and later as many again as
// there are. It takes the nodes with the fewest pods, and leaves one node to compare with.
func chooseCanaries(trial facts.Trial) []string {
	candidates := facts.Filter(trial.Rest, func(old facts.Tried) bool {
		return old.NodeTrouble == "" && !old.Pod.Deleting && !old.Node.Node.CordonedOrRemoving() &&
			!watch.IsControlPlane(old.Node.Node.Labels)
	})
	slices.SortStableFunc(candidates, func(a, b facts.Tried) int { return len(a.Node.Pods) - len(b.Node.Pods) })
	// A node's rank is how many of its pool come before it.
	perPool := map[string]int{}
	for _, canary := range trial.Canaries {
		perPool[canary.Node.Node.Pool()]++
	}
	rank := map[string]int{}
	untriedPools := 0
	var nodes []string
	for _, c := range candidates {
		rank[c.Node.Name] = perPool[c.Node.Node.Pool()]
		perPool[c.Node.Node.Pool()]++
		if rank[c.Node.Name] == 0 {
			untriedPools++
		}
		nodes = append(nodes, c.Node.Name)
	}
	slices.SortStableFunc(nodes, func(a, b string) int { return rank[a] - rank[b] })
	count := max(len(trial.Canaries), min(untriedPools, maxFirstCanaries))
	return facts.First(nodes, max(0, min(count, len(trial.Rest)-1)))
}

// controllerLag is time for the controller to see a new template. It would replace a pod from the old one until then.
const controllerLag = 2 * time.Second

func planCanary(p *Plan, t *placement.Table) error {
	o := p.Offer
	for _, node := range o.Nodes {
		if !slices.ContainsFunc(o.Pods, func(pod *watch.Pod) bool { return pod.Node == node }) {
			return fmt.Errorf("%s has no old pod of %s; kubevitals why %[2]s lists its nodes", node, t.Ref())
		}
		if watch.IsControlPlane(p.Node(node).Node.Labels) {
			p.guard("%s is of the control plane", node)
		}
	}
	p.Reversal = "no; rollback gives those nodes the old template again"
	if o.Template != nil {
		if err := setTemplatePaused(p, t); err != nil {
			return err
		}
	} else if NewPodsFail(p.Snapshot, t) || slices.ContainsFunc(facts.TrialOf(p.View, t).Canaries, isTroubled) {
		p.guard("the new template has already had trouble")
	}
	for i, pod := range o.Pods {
		deletion := Delete{Object: pod.Ref(), UID: pod.UID, Check: controllerHasTemplate(t.Ref())}
		if i == 0 {
			deletion.Pause = controllerLag
		}
		p.write(deletion)
	}
	for _, caution := range o.Cautions {
		p.guard("%s", caution)
	}
	p.effect("%s", o.Cost)
	p.effect("a pod that is deleted meanwhile, or made for a new node, gets the new template too")
	p.effect("afterwards, resume-rollout goes on, canary widens it, and rollback ends it")
	if owner := Owner(p.Subject); owner != "" {
		p.warn("%s manages DaemonSet %s. If it syncs meanwhile, it may end the pause, and so roll out to every node, "+
			"or put its own template back. Suspend it first", owner, t.Ref())
	}
	p.Result = canariesAreWell(o)
	return nil
}

func isTroubled(tried facts.Tried) bool { return tried.Trouble() != "" }

// setTemplatePaused makes one write of the offer's template and of a pause, so that no rollout can begin between them.
func setTemplatePaused(p *Plan, t *placement.Table) error {
	template := Change{
		Path: TemplatePath, Before: Field(p.Subject.Object, TemplatePath),
		After: p.Live.DryRunTemplate(t.Ref(), p.Offer.Template),
	}
	if manifest.Equal(template.Before, template.After) {
		return fmt.Errorf("%s already has the template of that manifest", t.Ref())
	}
	changes := []Change{template}
	if !t.OnDelete {
		pause := strategyPatch(appsv1.OnDeleteDaemonSetStrategyType, p.Now.Format(time.RFC3339))
		changes = append(changes, ChangesFor(p.Subject.Object, pause)...)
	}
	p.write(Patch{Object: p.Subject, Changes: changes})
	p.Commands = nil // Two of kubectl's patches would not be one write.
	p.effect("sets only the manifest's template, with the rollout paused; apply the whole manifest once that has ended")
	p.Reversal = "puts the old template back, and restarts the canaries' pods"
	return nil
}

// controllerHasTemplate refuses to delete a pod that the controller would replace from an earlier template.
func controllerHasTemplate(daemonSet watch.Ref) Check {
	return func(live Live, _ *unstructured.Unstructured) error {
		stored, err := live.Get(daemonSet)
		if err != nil || stored == nil {
			return errors.Join(errors.New("was not deleted, since its DaemonSet cannot be read"), err)
		}
		observed, _, _ := unstructured.NestedInt64(stored.Object, "status", "observedGeneration")
		if observed < stored.GetGeneration() {
			return errors.New("was not deleted, since the controller has not seen the new template; ask for a canary again")
		}
		return nil
	}
}

// canariesAreWell is the result that the new pods have been ready, on healthy nodes, for longer than it takes to notice
// that a node has gone silent.
func canariesAreWell(o finding.Offer) Result {
	return func(v *facts.View) (bool, string) {
		t := v.Table(o.Subject)
		if t == nil || t.UID != o.UID {
			return false, o.Subject.String() + " is gone"
		}
		watchFor := v.Grace.Period * 3 / 2
		wellFor := watchFor
		ready := 0
		for _, canary := range facts.TrialOf(v, t).Canaries {
			isOld := slices.ContainsFunc(o.Pods, func(old *watch.Pod) bool { return old.UID == canary.Pod.UID })
			switch {
			case isOld || !slices.Contains(o.Nodes, canary.Node.Name):
			case isTroubled(canary):
				return false, fmt.Sprintf("the canary fails on %s: %s; roll it back", canary.Node.Name, canary.Trouble())
			case canary.Pod.Ready:
				ready++
				wellFor = min(wellFor, v.Age(canary.Pod.ReadyChanged))
			}
		}
		if ready < len(o.Nodes) {
			return false, fmt.Sprintf("%d of %s ready", ready, words.Count(len(o.Nodes), "new pod"))
		}
		return wellFor >= watchFor, fmt.Sprintf("the new pod and its node have been well on %s for %s",
			words.List(o.Nodes, 3), words.Duration(wellFor.Truncate(5*time.Second)))
	}
}

// canaryNodesAreBack is the result that the nodes which failed under a canary are Ready again. It is nil if none
// failed.
// A rollout's own result leaves out nodes that are down.
func canaryNodesAreBack(trial facts.Trial) Result {
	failed := facts.Filter(trial.Canaries, func(canary facts.Tried) bool { return canary.Node.Readiness() != watch.Ready })
	if len(failed) == 0 {
		return nil
	}
	return func(v *facts.View) (bool, string) {
		var names []string
		for _, canary := range failed {
			n := v.RegisteredNode(canary.Node.Name)
			if n != nil && n.Readiness() != watch.Ready {
				return false, fmt.Sprintf("%s is still %s; what its canary changed there may need repair", n.Name, n.Readiness())
			}
			names = append(names, canary.Node.Name)
		}
		return true, words.List(names, 3) + words.Plural(len(names), " is", " are") + " Ready again"
	}
}
