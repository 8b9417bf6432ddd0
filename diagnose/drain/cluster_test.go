package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/scheduler"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// A cluster has the nodes n1 to n3, of 2 CPUs each, in the zones a, a and b.
type cluster struct {
	history *watch.History
	volumes scheduler.Volumes
	budgets int
	made    int
}

func newCluster() *cluster {
	c := &cluster{history: watch.NewHistory()}
	c.history.Apply(watch.Observation{Status: &watch.Status{Stream: source.Budgets.Name, State: watch.Live}})
	for _, name := range []string{"n1", "n2", "n3"} {
		c.node(name, func(*watch.Node) {})
	}
	return c
}

func (c *cluster) node(name string, edit func(*watch.Node)) {
	n := &watch.Node{
		Name: name, UID: name, Allocatable: watch.Resources{CPU: 2000},
		Labels:     map[string]string{"host": name, "zone": words.Either(name == "n3", "b", "a")},
		Conditions: []watch.Condition{{Type: "Ready", Status: "True"}},
	}
	edit(n)
	c.history.Apply(watch.Observation{Node: n})
}

func (c *cluster) pod(app, node string, edits ...func(*corev1.Pod)) *watch.Pod {
	c.made++
	name := fmt.Sprint(app, "-", c.made)
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: name, UID: types.UID(name), Labels: map[string]string{"app": app},
			CreationTimestamp: metav1.Unix(int64(c.made), 0),
			OwnerReferences:   []metav1.OwnerReference{{Kind: "ReplicaSet", Name: app, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: make([]corev1.Container, 1)},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: "True"}},
		},
	}
	for _, edit := range edits {
		edit(p)
	}
	o := source.Named(watch.Pods).Observe(p)
	c.history.Apply(o)
	return o.Pod
}

func of(app string) *metav1.LabelSelector { return metav1.SetAsLabelSelector(labels.Set{"app": app}) }

func (c *cluster) budget(app string, needed, healthy, expected int32) {
	b := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: fmt.Sprint(app, c.budgets)},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: of(app)},
		Status: policyv1.PodDisruptionBudgetStatus{
			DesiredHealthy: needed, CurrentHealthy: healthy, ExpectedPods: expected, DisruptionsAllowed: max(0, healthy-needed),
		},
	}
	c.budgets++
	c.history.Apply(source.Budgets.Observe(b))
}

func (c *cluster) snapshot() *watch.Snapshot { return c.history.Snapshot(time.Unix(int64(c.made), 0)) }

func (c *cluster) predict(together bool, nodes ...string) *Forecast {
	removal := RemovalOfNodes(nodes, together)
	removal.Volumes = c.volumes
	return Predict(c.snapshot(), removal)
}

func cpu(millicores int64) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": *resource.NewMilliQuantity(millicores, "")}
	}
}

func avoiding(term corev1.PodAffinityTerm, app string) func(*corev1.Pod) {
	term.LabelSelector = of(app)
	rule := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
	return func(p *corev1.Pod) { p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: rule} }
}

func bare(p *corev1.Pod) { p.OwnerReferences = nil }

// pick returns then in the sick variant of a case, and otherwise in its healthy look-alike.
func pick[T any](sick bool, then, otherwise T) T {
	if sick {
		return then
	}
	return otherwise
}
