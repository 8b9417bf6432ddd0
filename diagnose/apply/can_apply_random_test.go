package apply

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/foresee"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// A changingCluster is a pool of unlike nodes, to which random changes of the DaemonSet agent and of the nodes are
// applied.
type changingCluster struct {
	*bench
	random  *rand.Rand
	nodes   int
	changes int
}

func (c *changingCluster) pick(choices ...string) string { return choices[c.random.IntN(len(choices))] }

func (c *changingCluster) oneIn(n int) bool { return c.random.IntN(n) == 0 }

func onPort(s *corev1.PodSpec) {
	s.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
}

// build gives each node one pod, which takes some CPU and perhaps the host port.
func (c *changingCluster) build() {
	c.nodes = 3 + c.random.IntN(3)
	for _, k := range c.cluster.Pool(c.pool, c.nodes, func(_ int, n *corev1.Node) {
		withCPU(c.pick("2", "3", "4"))(n)
		n.Labels["disk"] = c.pick("ssd", "hdd")
		n.Labels["tier"] = c.pick("app", "app", "app", "infra")
	}) {
		c.cluster.Pod(c.pool, "filler-"+k.Name, k.Name, func(p *corev1.Pod) {
			requesting(c.pick("100m", "1", "2"))(&p.Spec)
			p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			if c.oneIn(3) {
				onPort(&p.Spec)
			}
		})
	}
	c.awaitReady("filler", c.nodes)
	// On an old server such a selector makes a loop, which never settles.
	if c.cluster.Minor >= 12 && c.oneIn(4) {
		demo.RestrictNamespace(c.cluster.Stage, c.pool, "tier=app")
		c.until("the namespace's selector shows", func(d *diagnose.Diagnosis) bool {
			namespace := d.Namespaces[c.pool]
			return namespace != nil && len(namespace.Selectors) > 0
		})
	}
	c.awaitNodes(c.nodes)
}

// randomAgent may replace all its pods at once, so that its rollout ends on every node.
func (c *changingCluster) randomAgent() string {
	manifest := c.agentManifest(requesting(c.pick("100m", "500m", "1500m", "2500m")), func(s *corev1.PodSpec) {
		if c.oneIn(4) {
			s.NodeSelector["disk"] = c.pick("ssd", "hdd")
		}
		if c.oneIn(4) {
			operator := corev1.NodeSelectorOperator(c.pick("In", "NotIn"))
			s.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
						{Key: "disk", Operator: operator, Values: []string{c.pick("ssd", "hdd")}},
					}}},
				},
			}}
		}
		if c.oneIn(3) {
			effect := corev1.TaintEffect(c.pick("", "NoSchedule", "NoExecute"))
			s.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists, Effect: effect}}
		}
		if c.oneIn(4) {
			onPort(s)
		}
		if c.cluster.Minor >= 17 && c.oneIn(4) {
			s.PriorityClassName = "system-node-critical"
		}
	})
	return strings.Replace(manifest, `"maxUnavailable": 1`, `"maxUnavailable": 100`, 1)
}

func (c *changingCluster) randomNode() string {
	taints := []corev1.Taint{}
	if effect := c.pick("", "NoSchedule", "NoExecute", "PreferNoSchedule"); effect != "" {
		taints = append(taints, corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffect(effect)})
	}
	text, _ := json.Marshal(taints)
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "%s-%d", "labels": {"disk": %q}},
  "spec": {"taints": %s}}`, c.pool, 1+c.random.IntN(c.nodes), c.pick("ssd", "hdd"), text)
}

// running returns the UID of each ready pod, by its app and node. It is not settled while a pod starts or stops.
func (c *changingCluster) running(d *diagnose.Diagnosis) (uids map[string]string, settled bool) {
	uids = map[string]string{}
	settled = true
	for p := range d.Pods() {
		if p.Namespace != c.pool {
			continue
		}
		app, _, _ := strings.Cut(p.Name, "-")
		if p.Ready {
			uids[app+" on "+p.Node] = p.UID
		}
		isRefused := !p.Bound && p.Detail().Reason != ""
		settled = settled && !p.Deleting && (p.Ready || isRefused)
	}
	return uids, settled
}

// awaitController returns once the controller has judged the DaemonSet after all that came before, and our watches have
// shown the DaemonSet and the nodes as they then were.
func (c *changingCluster) awaitController() {
	c.changes++
	mark := fmt.Sprint(100 + c.changes)
	agent := watch.Ref{Kind: watch.KindDaemonSet, Namespace: c.pool, Name: "agent"}
	for i := range c.nodes {
		c.cluster.Patch("test", c.node(fmt.Sprint(i+1)), `{"metadata": {"labels": {"mark": "`+mark+`"}}}`)
	}
	c.cluster.Patch("test", agent, `{"spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": `+mark+`}}}}`)
	c.until("the controller and we have seen the mark "+mark, func(d *diagnose.Diagnosis) bool {
		stored, err := c.cluster.Client.AppsV1().DaemonSets(c.pool).Get(c.Context(), agent.Name, metav1.GetOptions{})
		seen := d.DaemonSet(agent)
		unmarked := slices.ContainsFunc(d.Nodes, func(n *watch.NodeRecord) bool {
			return strings.HasPrefix(n.Name, c.pool+"-") && n.Node.Labels["mark"] != mark
		})
		return err == nil && stored.Status.ObservedGeneration == stored.Generation && !unmarked &&
			seen != nil && seen.MaxUnavailable == mark
	})
}

// try applies the manifest, and demands that the cluster settles as foreseen. It returns the outcomes.
func (c *changingCluster) try(manifest string) (outcomes []string) {
	before, _ := c.running(c.Latest())
	want := map[string]string{}
	for pod := range before {
		want[pod] = "the same"
	}
	forecast := c.foresee(manifest)
	for _, d := range forecast.DaemonSets {
		for _, n := range d.Nodes {
			if d.Object.Namespace != c.pool || !strings.HasPrefix(n.Name, c.pool+"-") {
				continue
			}
			outcomes = append(outcomes, string(n.Outcome))
			switch {
			case n.Outcome == foresee.Gains || n.Outcome == foresee.Restarts:
				want["agent on "+n.Name] = "new"
			case !n.Outcome.Runs():
				delete(want, "agent on "+n.Name)
			}
			if len(n.Preempts) > 0 {
				outcomes = append(outcomes, foresee.Preempts)
				delete(want, "filler on "+n.Name)
			}
		}
	}
	c.kubectlApply(manifest)
	c.awaitController()
	lab.Await(c, func() error {
		got, settled := c.running(c.Latest())
		for pod, uid := range got {
			got[pod] = "new"
			if before[pod] == uid {
				got[pod] = "the same"
			}
		}
		if !settled || !maps.Equal(got, want) {
			return fmt.Errorf("change %d: %s\nforeseen: %v %v\nreal (settled: %t): %v", c.changes, manifest, want,
				outcomes, settled, got)
		}
		return nil
	})
	return outcomes
}

// TestWhatIsForeseenIsWhatHappens applies random changes under the real controller and scheduler.
// With KUBEVITALS_SEEDS=FIRST, it takes other seeds from that one on.
func TestWhatIsForeseenIsWhatHappens(t *testing.T) {
	const clusters, changes, atOnce = 12, 5, 6
	if current.version == inMemory {
		t.Skip("it needs a real control plane")
	}
	first, _ := strconv.Atoi(os.Getenv("KUBEVITALS_SEEDS"))
	p := lab.Start(t, current.version, lab.Options{})
	p.Kubectl("create", "clusterrolebinding", "alice", "--clusterrole=cluster-admin", "--user="+lab.Alice)
	p.AwaitRight(lab.Alice, "watch", "nodes", "")
	var mu sync.Mutex
	counts := map[string]int{}
	var all errgroup.Group
	all.SetLimit(atOnce)
	for seed := first; seed < first+clusters; seed++ {
		all.Go(func() error {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				pool := &testPool{Stage: p.Stage, name: fmt.Sprint("seed", seed), t: t, plane: p.For(t)}
				c := &changingCluster{bench: newBench(t, pool, demo.Scenario{}), random: rand.New(rand.NewPCG(uint64(seed), 1))}
				c.build()
				outcomes := c.try(c.randomAgent())
				for range changes - 1 {
					change := []func() string{c.randomAgent, c.randomNode}[c.random.IntN(2)]
					outcomes = append(outcomes, c.try(change())...)
				}
				mu.Lock()
				defer mu.Unlock()
				for _, outcome := range outcomes {
					counts[outcome]++
				}
			})
			return nil
		})
	}
	_ = all.Wait() // The subtests report for themselves.
	t.Log(counts)
	common := []foresee.Outcome{foresee.Gains, foresee.Loses, foresee.Restarts, foresee.Keeps, foresee.Full}
	for _, outcome := range common {
		if counts[string(outcome)] == 0 {
			t.Errorf("no change had the outcome %q, so the changes are too much alike to prove anything", outcome)
		}
	}
}
