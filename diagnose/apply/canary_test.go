package apply

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo/fakenode"
)

// newCanaryBench runs the agent on five nodes: a master, and two in each of two node groups.
func newCanaryBench(t *testing.T, name string) (*bench, watch.Ref) {
	b := newApplier(t, name, 5, func(i int, n *corev1.Node) {
		n.Labels["eks.amazonaws.com/nodegroup"] = name + []string{"-masters", "-a", "-a", "-b", "-b"}[i]
		if i == 0 {
			n.Labels["node-role.kubernetes.io/control-plane"] = ""
		}
	})
	b.kubectlApply(b.agentManifest())
	b.awaitReady("agent", 5)
	return b, watch.Ref{Kind: watch.KindDaemonSet, Namespace: b.pool, Name: "agent"}
}

func (b *bench) canaryOf(agent watch.Ref, image string, nodes ...string) finding.Offer {
	b.Helper()
	offer, err := b.OfferCanary(b.Context(), agent, b.read(b.agentManifest(withImage(image))), nodes)
	if err != nil {
		b.Fatal(err)
	}
	return offer
}

// checkReplaced demands that, of the agent's pods, exactly those on the nodes with these suffixes are not the old ones.
func (b *bench) checkReplaced(old []*watch.Pod, suffixes ...string) {
	b.Helper()
	var replaced []string
	for _, p := range b.awaitReady("agent", len(old)) {
		if !slices.ContainsFunc(old, func(o *watch.Pod) bool { return o.UID == p.UID }) {
			replaced = append(replaced, p.Node[len(b.pool)+1:])
		}
	}
	if slices.Sort(replaced); !slices.Equal(replaced, suffixes) {
		b.Errorf("the pods on %v were replaced; want %v", replaced, suffixes)
	}
}

// beginCanary applies the plan, and stops watching once its pods are ready.
func (b *bench) beginCanary(plan *Plan) {
	b.Helper()
	b.when(plan, "have been well on", func(stop func()) { stop() })
}

func TestACanaryReachesOneWorkerOfEachPoolAndWidens(t *testing.T) {
	b, agent := newCanaryBench(t, "canary")
	old := b.awaitReady("agent", 5)
	plan, err := b.Plan(t.Context(), b.canaryOf(agent, "agent:2"))
	if err != nil || len(plan.ReasonsToTypeName) > 0 {
		t.Fatalf("%v: %+v", err, plan)
	}
	b.beginCanary(plan)
	b.checkReplaced(old, "2", "4")

	b.beginCanary(b.plan(b.awaitOffer(agent, "", fixes.Canary)))
	b.checkReplaced(old, "2", "3", "4", "5")
	b.apply(b.plan(b.awaitOffer(agent, "", fixes.ResumeRollout)), "Verified")
	b.checkReplaced(old, "1", "2", "3", "4", "5")
}

func TestAFailingCanaryIsToldAndRolledBackAlone(t *testing.T) {
	b, agent := newCanaryBench(t, "bad-canary")
	old := b.awaitReady("agent", 5)
	b.cluster.Kubelet(b.node("3").Name).OnPod(fakenode.CrashesOn(":2"))
	plan, err := b.Plan(t.Context(), b.canaryOf(agent, "agent:2", b.node("3").Name))
	if err != nil {
		t.Fatal(err)
	}
	b.patience = time.Minute
	b.when(plan, "the canary fails on bad-canary-3: .*roll it back", func(stop func()) { stop() })
	b.refuses(b.plan(b.awaitOffer(agent, "", fixes.Canary)), "already had trouble")
	b.apply(b.plan(b.awaitOffer(agent, "", fixes.Rollback)), "Verified")
	b.checkReplaced(old, "3")
	if b.Latest().DaemonSet(agent).Paused {
		t.Error("the rollout is still paused")
	}
}

func TestACanaryIsGuarded(t *testing.T) {
	b, agent := newCanaryBench(t, "guarded-canary")
	onMaster, err := b.Plan(t.Context(), b.canaryOf(agent, "agent:2", b.node("1").Name))
	if err != nil {
		t.Fatal(err)
	}
	b.refuses(onMaster, "is of the control plane")
	_, err = b.OfferCanary(t.Context(), agent, nil /* manifests */, nil /* nodes */)
	b.says(err, "needs a paused rollout, or a manifest")
	if b.cluster.Minor >= 13 {
		_, err = b.Plan(t.Context(), b.canaryOf(agent, "agent:1"))
		b.says(err, "already has the template")
	}

	b.cluster.Patch("argocd", agent,
		`{"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "a:apps/DaemonSet:x/y"}}}`)
	managed, err := b.Plan(t.Context(), b.canaryOf(agent, "agent:2"))
	if err != nil {
		t.Fatal(err)
	}
	b.says(managed.Warnings, "Argo CD.* may end the pause")

	if b.cluster.Minor >= 23 { // Only such a server says who has set what.
		b.cluster.Kubectl("-n", b.pool, "annotate", "daemonset", "agent", corev1.LastAppliedConfigAnnotation+"-")
		b.cluster.Kubectl("-n", b.pool, "set", "env", "daemonset/agent", "BY_HAND=yes")
		b.until("the edit shows", func(d *diagnose.Diagnosis) bool { return len(d.DaemonSet(agent).Writers) > 1 })
		offer := b.canaryOf(agent, "agent:2")
		b.says(offer.Cautions, "kubectl-set.* have each set parts of its template")
	}
}

func TestARollbackPassesOverAnEarlierCanary(t *testing.T) {
	b, agent := newCanaryBench(t, "two-canaries")
	old := b.awaitReady("agent", 5)
	for i, image := range []string{"agent:2", "agent:3"} {
		plan, err := b.Plan(t.Context(), b.canaryOf(agent, image, b.node(fmt.Sprint(2+i)).Name))
		if err != nil {
			t.Fatal(err)
		}
		b.beginCanary(plan)
	}
	rolling := strings.Replace(b.agentManifest(withImage("agent:3")), `{"rollingUpdate"`,
		`{"type": "RollingUpdate", "rollingUpdate"`, 1)
	b.foresees("it would end the pause of its rollout, and so replace 4 pods", rolling)
	b.apply(b.plan(b.awaitOffer(agent, "", fixes.Rollback)), "Verified")
	b.checkReplaced(old, "2", "3")
}

func TestACanaryNamesWhatItsTemplateNeeds(t *testing.T) {
	b, agent := newCanaryBench(t, "needy-canary")
	settings := `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}`
	withSettings := b.agentManifest(func(s *corev1.PodSpec) {
		from := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}
		s.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: from}}
	})
	for manifest, want := range map[string]string{
		withSettings: "uses ConfigMap settings", b.agentManifest(withImage("agent:2")): `^\[\]<nil>$`,
	} {
		offer, err := b.OfferCanary(t.Context(), agent, b.read(settings, manifest), nil /* nodes */)
		b.says(fmt.Sprint(offer.Cautions)+fmt.Sprint(err), want)
	}
}
