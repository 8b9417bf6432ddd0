package remedy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/drain"
	"kubevitals/internal/budget"
	"kubevitals/internal/source"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

// readers bounds the requests that are on their way at once.
const readers = 8

// CanDrain tells whether draining the nodes would finish. It writes nothing.
// Together is for nodes that all stay cordoned; otherwise each is back in service before the next.
func (f *Fixer) CanDrain(ctx context.Context, nodes []string, together bool) (*drain.Forecast, error) {
	p, err := f.planner()
	if err != nil {
		return nil, err
	}
	if !seesAllPods(p.d) {
		return nil, fmt.Errorf("cannot tell where pods have room without seeing them all (pods %s)",
			cmp.Or(p.d.Streams[watch.Pods].Why(), "of one namespace only"))
	}
	pods, err := p.evictable(ctx, nodes)
	if err != nil {
		return nil, err
	}
	return drain.Predict(p.d.Snapshot, p.drainFacts(ctx, pods), nodes, together), nil
}

// evictable reads the pods that a drain takes off each node.
func (a api) evictable(ctx context.Context, nodes []string) (map[string][]*corev1.Pod, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	lists := make([]*corev1.PodList, len(nodes))
	for i, node := range nodes {
		group.Go(func() (err error) {
			options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
			if lists[i], err = a.typed.CoreV1().Pods(metav1.NamespaceAll).List(ctx, options); err != nil {
				return fmt.Errorf("cannot tell which pods to evict from %s: %w", node, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	pods := map[string][]*corev1.Pod{}
	for i, list := range lists {
		for _, pod := range list.Items {
			if drain.Evictable(&pod) {
				pods[nodes[i]] = append(pods[nodes[i]], &pod)
			}
		}
	}
	return pods, nil
}

// drainFacts does without what it may not read, and says so: the server enforces budgets all the same.
func (p *planner) drainFacts(ctx context.Context, pods map[string][]*corev1.Pod) drain.Facts {
	facts := drain.Facts{Pods: pods}
	var err error
	if facts.Budgets, err = p.budgets(ctx); err != nil {
		facts.Unread = append(facts.Unread, unread("disruption budgets", "list on poddisruptionbudgets", err))
	}
	if facts.Volumes, err = p.volumes(ctx, pods); err != nil {
		facts.Unread = append(facts.Unread,
			unread("where volumes can be attached", "get on persistentvolumeclaims and persistentvolumes", err))
	}
	return facts
}

func unread(what, right string, err error) string {
	return fmt.Sprintf("%s (%s)", what, words.Either(apierrors.IsForbidden(err), "it needs "+right, err.Error()))
}

func (p *planner) budgets(ctx context.Context) (budget.Index, error) {
	resource := policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
	beta := p.server.Minor < 21
	if beta {
		resource.Version = "v1beta1"
	}
	list, err := p.dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) { // the server has no such thing
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var items []source.Item[source.Budget]
	for _, stored := range list.Items {
		var b policyv1.PodDisruptionBudget
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &b); err != nil {
			return nil, err
		}
		// In the beta, an empty selector matched no pod.
		if item, kept := source.Budgets.Reduce(&b); kept && (!beta || b.Spec.Selector.Size() > 0) {
			items = append(items, item)
		}
	}
	return budget.New(items), nil
}

func (a api) volumes(
	ctx context.Context, pods map[string][]*corev1.Pod,
) (map[types.NamespacedName]*corev1.PersistentVolume, error) {
	var claims []types.NamespacedName
	for _, pod := range slices.Concat(slices.Collect(maps.Values(pods))...) {
		for _, name := range source.Claims(pod) {
			claims = append(claims, types.NamespacedName{Namespace: pod.Namespace, Name: name})
		}
	}
	var group errgroup.Group
	group.SetLimit(readers)
	bound := make([]*corev1.PersistentVolume, len(claims))
	for i, name := range claims {
		group.Go(func() error {
			claim, err := a.typed.CoreV1().PersistentVolumeClaims(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
			if err == nil && claim.Spec.VolumeName != "" {
				bound[i], err = a.typed.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
			}
			return words.Either(apierrors.IsNotFound(err), nil, err)
		})
	}
	err, volumes := group.Wait(), map[types.NamespacedName]*corev1.PersistentVolume{}
	for i, name := range claims {
		volumes[name] = bound[i]
	}
	return volumes, err
}
