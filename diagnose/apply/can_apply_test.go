package apply

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/foresee"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
	"kubevitals/watch/proposal"
)

// agentManifest is the manifest of the DaemonSet agent, for the nodes of the bench's pool.
func (b *bench) agentManifest(edits ...func(*corev1.PodSpec)) string {
	spec := corev1.PodSpec{
		NodeSelector: map[string]string{fakenode.PoolLabel: b.pool},
		Containers:   []corev1.Container{{Name: "main", Image: "agent:1"}},
	}
	for _, edit := range edits {
		edit(&spec)
	}
	text, _ := json.Marshal(spec)
	return fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent", "namespace": %q},
  "spec": {"selector": {"matchLabels": {"app": "agent"}}, "updateStrategy": {"rollingUpdate": {"maxUnavailable": 1}},
  "template": {"metadata": {"labels": {"app": "agent"}}, "spec": %s}}}`, b.pool, text)
}

func withImage(image string) func(*corev1.PodSpec) {
	return func(s *corev1.PodSpec) { s.Containers[0].Image = image }
}

func (b *bench) read(documents ...string) *proposal.Proposal {
	b.Helper()
	stdin := strings.NewReader(strings.Join(documents, "\n---\n"))
	manifests, err := proposal.Read(proposal.Sources{Paths: []string{"-"}, Stdin: stdin})
	if err != nil {
		b.Fatal(err)
	}
	return manifests
}

// foresee also proves that a forecast sends nothing that the server would store.
func (b *bench) foresee(documents ...string) *foresee.Forecast {
	b.Helper()
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet && (b.cluster.Minor < 13 || r.URL.Query().Get("dryRun") != "All") {
			b.Errorf("the forecast sent %s %s", r.Method, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	defer b.front.Intercept(nil)
	forecast, err := b.CanApply(b.Context(), b.read(documents...))
	if err != nil {
		b.Fatal(err)
	}
	return forecast
}

// foresees demands a problem that matches, or none for an empty pattern.
func (b *bench) foresees(pattern string, documents ...string) {
	b.Helper()
	forecast := b.foresee(documents...)
	problems := forecast.Problems
	for _, d := range forecast.DaemonSets {
		if d.Object.Namespace == b.pool {
			problems = append(problems, d.Problems...)
		}
	}
	if pattern == "" && (len(problems) > 0 || forecast.Blind) {
		b.Errorf("want no problem, got %v; not checked: %q", problems, forecast.Unchecked)
	}
	b.says(problems, pattern)
}

func (b *bench) kubectlApply(manifest string) {
	path := filepath.Join(b.TempDir(), "manifest.json")
	if err := os.WriteFile(path, []byte(manifest), 0o600); err != nil {
		b.Fatal(err)
	}
	b.cluster.Kubectl("apply", "--validate=false", "-f", path)
}

// newApplier returns a bench with that many nodes, whose user may apply anything in its namespace.
func newApplier(t *testing.T, name string, nodes int, edits ...func(int, *corev1.Node)) *bench {
	p := newPool(t, name)
	b := newBench(t, p, demo.Scenario{})
	p.needs("admission").Pool(b.pool, nodes, edits...)
	p.Kubectl("-n", b.pool, "create", "rolebinding", "alice", "--clusterrole=cluster-admin", "--user="+lab.Alice)
	p.plane.AwaitRight(lab.Alice, "create", "pods", b.pool)
	b.awaitNodes(nodes)
	b.until("the namespace shows", func(d *diagnose.Diagnosis) bool { return d.Namespaces[b.pool] != nil })
	return b
}

func TestASelectorThatAdmissionAddsIsForeseen(t *testing.T) {
	b := newApplier(t, "foresee-added", 3, func(i int, n *corev1.Node) {
		n.Labels["region"] = []string{"primary", "primary", "infra"}[i]
	})
	b.foresees("", b.agentManifest())
	demo.RestrictNamespace(b.cluster.Stage, b.pool, "region=primary")
	b.until("the selector shows", func(d *diagnose.Diagnosis) bool { return len(d.Namespaces[b.pool].Selectors) > 0 })
	harm := "its pods would stay Pending"
	if b.cluster.Minor < 12 {
		harm = "it would loop.*"
	}
	b.foresees(harm+" on foresee-added-3: it lacks region=primary", b.agentManifest())
	b.foresees("", b.agentManifest(func(s *corev1.PodSpec) { s.NodeSelector["region"] = "primary" }))
	b.foresees("admission would refuse", b.agentManifest(func(s *corev1.PodSpec) { s.NodeSelector["region"] = "infra" }))
	// The manifests may mend the namespace themselves.
	open := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q,
  "annotations": {"scheduler.alpha.kubernetes.io/node-selector": ""}}}`, b.pool)
	b.foresees("", open, b.agentManifest())
}

func TestARefusalByAdmissionIsForeseen(t *testing.T) {
	b := newApplier(t, "foresee-refused", 3)
	object := func(kind, name, rest string) string {
		return fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, "metadata": {"name": %q, "namespace": %q%s}`,
			kind, name, b.pool, rest)
	}
	asCollector := b.agentManifest(func(s *corev1.PodSpec) { s.ServiceAccountName = "collector" })
	b.foresees("", object("ServiceAccount", "collector", "}"), asCollector)
	b.ReadOnly = true // The lab's servers check no accounts, so this is what we find with no dry run.
	b.foresees("refuse its pods on 3 nodes .*ServiceAccount collector does not exist", asCollector)
	b.ReadOnly = false

	b.foresees("", object("ResourceQuota", "few", `}, "spec": {"hard": {"pods": "3"}}`), b.agentManifest())
	b.foresees("the quota few would refuse some of its pods: pods would be 3, and may be 2",
		object("ResourceQuota", "few", `}, "spec": {"hard": {"pods": "2"}}`), b.agentManifest())
	if b.cluster.Minor < 23 {
		return
	}
	b.foresees("would not store it.*Required value",
		b.agentManifest(func(s *corev1.PodSpec) { s.Containers[0].Name = "" }))
	onHost := b.agentManifest(func(s *corev1.PodSpec) { s.HostPID = true })
	b.foresees("", onHost)
	guarded := object("Namespace", b.pool, `, "labels": {"pod-security.kubernetes.io/enforce": "baseline"}}`)
	b.foresees("PodSecurity baseline.*host namespaces", guarded, onHost)
	b.kubectlApply(onHost)
	b.awaitReady("agent", 3)
	b.foresees("until they are replaced, and then not start on 3 nodes .*PodSecurity", guarded)
	b.cluster.Kubectl("label", "namespace", b.pool, "pod-security.kubernetes.io/enforce=baseline")
	b.cluster.Until(func() bool {
		return b.cluster.Refuses(b.pool, "probe", func(s *corev1.PodSpec) { s.HostPID = true }, "PodSecurity")
	})
	b.foresees("PodSecurity .baseline.*host namespaces", onHost)
	b.foresees("", b.agentManifest())
}

func TestATypoAndAStalledRolloutAreForeseen(t *testing.T) {
	b := newApplier(t, "foresee-stall", 3, func(_ int, n *corev1.Node) { n.Labels["storage"] = "nvme-fast" })
	b.foresees("did you mean storage=nvme-fast", b.agentManifest(func(s *corev1.PodSpec) {
		s.NodeSelector["storage"] = "nvme-fsat"
	}))
	b.kubectlApply(b.agentManifest())
	b.awaitReady("agent", 3)
	b.foresees("", b.agentManifest(withImage("agent:2")))
	b.cluster.Kubelet(b.node("2").Name).Condition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", "")
	b.until("the node is down", func(d *diagnose.Diagnosis) bool {
		return d.Node(b.node("2").Name).Readiness() == "NotReady"
	})
	b.foresees("its rollout would stall: foresee-stall-2 is down", b.agentManifest(withImage("agent:2")))
	b.foresees("", b.agentManifest())
}
