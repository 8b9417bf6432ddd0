package apply

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// mayCreatePods grants the right that a dry run needs, or skips a server that has none.
func (b *bench) mayCreatePods() {
	if b.cluster.Minor < 13 {
		b.Skip("it has no dry run")
	}
	b.cluster.Kubectl("-n", b.pool, "create", "role", "try", "--verb=create", "--resource=pods")
	b.cluster.Kubectl("-n", b.pool, "create", "rolebinding", "try", "--role=try", "--user="+lab.Alice)
	b.cluster.needs("RBAC").AwaitRight(lab.Alice, "create", "pods", b.pool)
}

// awaitGuard waits until admission's caches have caught up, and returns the plan that shows it.
func (b *bench) awaitGuard(suffix string) (plan *Plan) {
	b.until("the drain has a guard", func(*diagnose.Diagnosis) bool {
		plan = b.drainOf(suffix)
		return len(plan.ReasonsToTypeName) > 0
	})
	return plan
}

func TestDrainForecastsAnOrderedStatefulSet(t *testing.T) {
	p := newPool(t, "in-order")
	b := withSpare(t, p, 1, func(pool string) { p.StatefulSet(pool, "db", 1) })
	b.cordon("1")
	p.Kubectl("-n", b.pool, "patch", "statefulset", "db", "-p", `{"spec":{"replicas":2}}`)
	b.awaitReady("db", 2)
	b.addNode("3")
	b.says(b.drainOf("2").Forecast.Verdict(), "^it would finish$")
	p.Kubelet(b.node("1").Name).Die()
	b.until("the first pod's node is silent", func(d *diagnose.Diagnosis) bool {
		return d.Node(b.node("1").Name).Readiness() == watch.Unknown
	})
	plan := b.drainOf("2")
	b.says(plan.Forecast, "waits for db-0 to be ready")
	b.refuses(plan, "no ready pod.*in-order/db-1 would not be replaced")
}

func TestDrainForecastsPodSecurity(t *testing.T) {
	p := newPool(t, "pod-security")
	b := twoReplicas(t, p)
	b.mayCreatePods()
	b.says(b.drainOf("1").Forecast.Verdict(), "^it would finish$")
	p.Kubectl("label", "namespace", b.pool, "pod-security.kubernetes.io/enforce=restricted")
	plan := b.awaitGuard("1")
	b.says(plan.Forecast, "admission refuses its successor: violates PodSecurity")
	b.patience = 3 * time.Second
	b.apply(plan, "Applied, but not verified.*0 of 2 ready.*PodSecurity")
}

func TestDrainForecastsAQuota(t *testing.T) {
	p := newPool(t, "quota")
	b := twoReplicas(t, p)
	b.mayCreatePods()
	p.Kubectl("-n", b.pool, "create", "quota", "pods", "--hard=pods=2")
	lab.Await(t, func() error {
		quota, err := p.Client.CoreV1().ResourceQuotas(b.pool).Get(t.Context(), "pods", metav1.GetOptions{})
		if err == nil && quota.Status.Used.Pods().Value() != 2 {
			return errors.New("the quota has not counted the pods")
		}
		return err
	})
	// A quota that is just full has room again when the old pods have gone.
	b.says(b.drainOf("1").Forecast.Verdict(), "^it would finish$")
	p.Kubectl("-n", b.pool, "patch", "quota", "pods", "-p", `{"spec":{"hard":{"pods":"0"}}}`)
	b.refuses(b.awaitGuard("1"), "would not be replaced")
}

func TestDrainNeedsTheNameForANewerTemplate(t *testing.T) {
	p := newPool(t, "new-template")
	b := withSpare(t, p, 1, func(pool string) { p.StatefulSet(pool, "db", 1) })
	p.Kubectl("-n", b.pool, "patch", "statefulset", "db", "-p", `{"spec":{"template":{"spec":{"nodeSelector":`+
		`{"disk":"none"}}},"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
	b.refuses(b.awaitGuard("1"), "the newer template of StatefulSet new-template/db")
}

func TestDrainForecastsPodsThatComeBack(t *testing.T) {
	p := newPool(t, "comes-back")
	b := newBench(t, p, demo.Scenario{})
	name := p.Pool(b.pool, 2)[0].Name
	p.Deployment(b.pool, "named", 1, func(s *corev1.PodSpec) { s.NodeName = name })
	p.Deployment(b.pool, "tolerant", 1, func(s *corev1.PodSpec) {
		s.NodeSelector[corev1.LabelHostname] = name
		s.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	})
	b.awaitReady("", 2)
	plan := b.drainOf("1")
	b.says(plan.Forecast.Verdict(), "^it cannot finish on comes-back-1$")
	if held := plan.Forecast.Nodes[0].Held; len(held) != 2 || len(plan.ReasonsToTypeName) > 0 {
		t.Errorf("got %+v", plan.Forecast)
	}
}
