package drain

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/watch"
)

// Each story is told twice: with the obstacle on n1, and as a look-alike that must be clear.
var obstacles = map[string]func(c *cluster, sick bool){
	"blocked.*can never allow it: it needs 1 of 1": func(c *cluster, sick bool) {
		c.pod("db", "n1")
		c.budget("db", pick[int32](sick, 1, 0), 1, 1)
	},
	"waits.*needs 2 healthy pods and has 2 of 3": func(c *cluster, sick bool) {
		c.pod("web", "n1")
		c.pod("web", "n1") // two on one node only take turns
		c.budget("web", 2, pick[int32](sick, 2, 3), 3)
	},
	"blocked.*under two disruption budgets": func(c *cluster, sick bool) {
		c.pod("web", "n1")
		c.budget("web", 0, 1, 1)
		c.budget(pick(sick, "web", "other"), 0, 1, 1)
	},
	"blocked.*used up by 1 pod that will not come back": func(c *cluster, sick bool) {
		pinned := func(p *corev1.Pod) { p.Spec.NodeSelector = pick(sick, labels.Set{"host": "n1"}, nil) }
		c.pod("web", "n1", pinned)
		c.pod("web", "n1", pinned)
		c.budget("web", 1, 2, 2)
	},
	"finishes.*nowhere to go: 2 nodes without 1500m of CPU free": func(c *cluster, sick bool) {
		c.pod("big", "n1", cpu(1500))
		c.pod("other", "n2", cpu(1000))
		c.pod("other", "n3", cpu(pick[int64](sick, 501, 500)))
	},
	"1 node with the taint gpu, 1 node without zone=a": func(c *cluster, sick bool) {
		c.node("n2", func(n *watch.Node) { n.Taints = []corev1.Taint{{Key: "gpu", Effect: "NoSchedule"}} })
		c.pod("web", "n1", func(p *corev1.Pod) {
			p.Spec.NodeSelector = labels.Set{"zone": "a"}
			p.Spec.Tolerations = pick(sick, nil, []corev1.Toleration{{Key: "gpu", Operator: "Exists"}})
		})
	},
	"2 nodes out of reach of its volume disk": func(c *cluster, sick bool) {
		c.pod("db", "n1", func(p *corev1.Pod) {
			p.Spec.Volumes = make([]corev1.Volume, 1)
			p.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		})
		near := corev1.NodeSelectorRequirement{Key: pick(sick, "host", "zone"), Operator: "In"}
		near.Values = []string{"n1", "a"}
		disk := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}}
		disk.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{near}}},
		}}
		c.volumes.Bound = map[types.NamespacedName]*corev1.PersistentVolume{{Namespace: "ns", Name: "data"}: disk}
	},
	"2 nodes ruled out by its pod anti-affinity": func(c *cluster, sick bool) {
		c.pod("db", "n1", func(p *corev1.Pod) {
			terms := []corev1.PodAffinityTerm{{TopologyKey: "zone", LabelSelector: of("db")}}
			p.Spec.Affinity = &corev1.Affinity{
				PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms},
			}
		})
		c.pod("db", "n3")
		c.pod(pick(sick, "db", "web"), "n2")
	},
	"2 nodes ruled out by its spread over host": func(c *cluster, sick bool) {
		c.pod("web", "n1", func(p *corev1.Pod) {
			p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: "host", WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: of("web"),
				NodeTaintsPolicy: pick(sick, nil, new(corev1.NodeInclusionPolicyHonor)),
			}}
		})
		c.pod("web", "n2")
		c.pod("web", "n3")
	},
	"2 nodes with port 80 taken": func(c *cluster, sick bool) {
		for _, node := range []string{"n1", "n2", pick(sick, "n3", "n2")} {
			c.pod("proxy", node, func(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} })
		}
	},
	"no other node is Ready and open": func(c *cluster, sick bool) {
		c.pod("web", "n1")
		c.node("n2", func(n *watch.Node) { n.Unschedulable = true })
		c.node("n3", func(n *watch.Node) { n.Conditions[0].Status = pick(sick, "False", "True") })
	},
	"waits.*until its silent kubelet returns": func(c *cluster, sick bool) {
		c.pod("web", "n1")
		c.node("n1", func(n *watch.Node) { n.Conditions[0].Status = pick(sick, "Unknown", "False") })
	},
	"blocked.*whose runtime is down": func(c *cluster, sick bool) {
		c.pod("web", "n1")
		message := pick(sick, "container runtime is down", "cni plugin not initialized")
		c.node("n1", func(n *watch.Node) {
			n.Conditions[0].Status = "False"
			n.Conditions[0].Message = message
		})
	},
	"blocked.*held by the finalizer backup": func(c *cluster, sick bool) {
		c.pod("web", "n1", func(p *corev1.Pod) {
			p.Finalizers = []string{"backup"}
			p.DeletionTimestamp = new(metav1.Unix(pick[int64](sick, -3600, 20), 0))
		})
	},
	"waits.*asks not to be disrupted": func(c *cluster, sick bool) {
		c.pod("job", "n1", func(p *corev1.Pod) {
			p.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "1h"}
			p.CreationTimestamp = metav1.Unix(pick[int64](sick, -60, -7200), 0)
		})
	},
	"2 nodes with port 443 taken": func(c *cluster, sick bool) {
		for _, node := range []string{"n1", "n2", "n3"} {
			c.pod("proxy", node, func(p *corev1.Pod) {
				p.Spec.InitContainers = []corev1.Container{{Ports: []corev1.ContainerPort{{HostPort: 443}}}}
				p.Spec.InitContainers[0].RestartPolicy = pick(sick, new(corev1.ContainerRestartPolicyAlways), nil)
			})
		}
	},
	"2 nodes without enough example.org/gpu free": func(c *cluster, sick bool) {
		gpu := func(p *corev1.Pod) {
			p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"example.org/gpu": resource.MustParse("1")}
		}
		c.node("n2", func(n *watch.Node) { n.Devices = map[string]int64{"example.org/gpu": pick[int64](sick, 1, 2)} })
		c.pod("train", "n1", gpu)
		c.pod("serve", "n2", gpu)
	},
	"web-1.*2 nodes ruled out by its pod anti-affinity": func(c *cluster, sick bool) {
		everywhere := pick(sick, &metav1.LabelSelector{}, nil)
		c.pod("web", "n1", avoiding(corev1.PodAffinityTerm{TopologyKey: "host", NamespaceSelector: everywhere}, "web"))
		for _, node := range []string{"n2", "n3"} {
			c.pod("web", node, func(p *corev1.Pod) { p.Namespace = "other" })
		}
	},
	"2 nodes ruled out by the anti-affinity of ReplicaSet ns/db": func(c *cluster, sick bool) {
		c.pod("web", "n1")
		for _, node := range []string{"n2", "n3"} {
			c.pod("db", node, avoiding(corev1.PodAffinityTerm{TopologyKey: "host"}, pick(sick, "web", "batch")))
		}
	},
	"2 nodes ruled out by its pod affinity": func(c *cluster, sick bool) {
		c.pod("client", "n1", func(p *corev1.Pod) {
			terms := []corev1.PodAffinityTerm{{TopologyKey: "host", LabelSelector: of("cache")}}
			p.Spec.Affinity = &corev1.Affinity{
				PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms},
			}
		})
		// A companion that moves too is followed.
		c.pod("cache", "n1", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = pick(sick, "Node", "ReplicaSet") })
	},
	// Only if the large pod takes n3 do the two small ones fit, and the scheduler prefers the emptier n2.
	"may have nowhere to go": func(c *cluster, sick bool) {
		c.pod("other", "n2", cpu(pick[int64](sick, 800, 0)))
		c.pod("other", "n3", cpu(1200))
		c.pod("large", "n1", cpu(800))
		c.pod("small", "n1", cpu(600))
		c.pod("small", "n1", cpu(600))
	},
	"has no controller": func(c *cluster, sick bool) {
		c.pod("debug", "n1", bare, func(p *corev1.Pod) { p.Status.Phase = pick(sick, p.Status.Phase, "Succeeded") })
	},
}

func TestEachObstacleIsNamedAndItsLookAlikeIsClear(t *testing.T) {
	for says, story := range obstacles {
		for _, sick := range []bool{true, false} {
			c := newCluster()
			story(c, sick)
			f := c.predict(false, "n1")
			wrongText := sick && !regexp.MustCompile(says).MatchString(fmt.Sprint(f.Nodes))
			if f.Clear() == sick || wrongText {
				t.Errorf("%q, sick %v: got %+v", says, sick, f.Nodes)
			}
		}
	}
}

func TestNodesThatStayCordonedShareTheRoomThatIsLeft(t *testing.T) {
	c := newCluster()
	c.pod("a", "n1", cpu(1500))
	c.pod("b", "n2", cpu(1500))
	inTurn := c.predict(false, "n1", "n2")
	together := c.predict(true, "n1", "n2")
	if !inTurn.Clear() || !together.Nodes[0].Clear() || len(together.Nodes[1].Stranded) != 1 {
		t.Errorf("in turn: %+v\ntogether: %+v", inTurn, together)
	}
	if costs := fmt.Sprint(inTurn.Nodes[0].Costs); !strings.Contains(costs, "ReplicaSet ns/a with no ready pod") {
		t.Errorf("the costs are %s", costs)
	}
}

func TestAClearForecastNeverNeedsMoreRoomThanThereIs(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := newCluster()
		used := map[string]int64{}
		for range random.IntN(12) {
			node := fmt.Sprint("n", 1+random.IntN(3))
			size := 100 * random.Int64N(10)
			if used[node]+size <= 2000 {
				used[node] += size
				c.pod("web", node, cpu(size))
			}
		}
		// With one node left, fitting is a plain sum.
		if f := c.predict(true, "n1", "n2"); f.Clear() != (used["n1"]+used["n2"]+used["n3"] <= 2000) {
			t.Fatalf("seed %d: %v gives %+v", seed, used, f)
		}
	}
}

func TestADrainIsPacedOnlyIfTheOrderMatters(t *testing.T) {
	for _, tight := range []bool{true, false} {
		c := newCluster()
		c.pod("other", "n2", cpu(800))
		c.pod("other", "n3", cpu(pick[int64](tight, 1300, 0)))
		c.pod("a-small", "n1", cpu(700))
		c.pod("b-large", "n1", cpu(1200))
		if f := c.predict(true, "n1"); !f.Nodes[0].Clear() || f.Paced() != tight || f.Clear() == tight {
			t.Errorf("tight %v: got %+v", tight, f.Nodes)
		}
	}
}

func TestWhatCannotBeCheckedIsNamed(t *testing.T) {
	for says, edit := range map[string]func(*corev1.Pod){
		"resource claims":   func(p *corev1.Pod) { p.Spec.ResourceClaims = make([]corev1.PodResourceClaim, 1) },
		"scheduler volcano": func(p *corev1.Pod) { p.Spec.SchedulerName = "volcano" },
	} {
		c := newCluster()
		c.pod("job", "n1", edit)
		f := c.predict(true, "n1")
		if !f.Blind || !strings.Contains(f.Unchecked[0], says) || strings.Contains(f.Verdict(), "would finish") {
			t.Errorf("%s: %s; %q", says, f.Verdict(), f.Unchecked)
		}
	}
}

func mounting(source corev1.VolumeSource) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.Volumes = []corev1.Volume{{VolumeSource: source}} }
}

func TestEachDangerIsNamedAndItsLookAlikeIsNone(t *testing.T) {
	for want, story := range map[string]func(c *cluster, sick bool){
		"workload-down stranded": func(c *cluster, sick bool) {
			c.pod("db", "n1", func(p *corev1.Pod) { p.Spec.NodeSelector = pick(sick, labels.Set{"host": "n1"}, nil) })
		},
		"stranded": func(c *cluster, sick bool) {
			c.pod("web", "n1", cpu(1500))
			c.pod("web", "n2", cpu(1500))
			c.pod("web", "n3", cpu(pick[int64](sick, 1500, 100)))
		},
		"local-data": func(c *cluster, sick bool) {
			path := pick(sick, "/srv/data", "/var/run/agent")
			c.pod("edge", "n1", mounting(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}))
		},
		"local-data ": func(c *cluster, sick bool) {
			ephemeral := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}
			c.pod("cache", pick(sick, "n1", "n2"), mounting(ephemeral))
		},
		"quorum": func(c *cluster, sick bool) {
			for _, name := range []string{"n1", "n2", "n3"} {
				c.node(name, func(n *watch.Node) {
					n.Labels["node-role.kubernetes.io/control-plane"] = ""
					n.Unschedulable = sick && name == "n2"
				})
			}
		},
	} {
		for _, sick := range []bool{true, false} {
			c := newCluster()
			story(c, sick)
			var kinds []string
			for _, danger := range c.predict(true, "n1").Dangers {
				kinds = append(kinds, string(danger.Kind))
			}
			if !slices.Equal(kinds, strings.Fields(pick(sick, want, ""))) {
				t.Errorf("%s, sick %v: got %q", want, sick, kinds)
			}
		}
	}
}

// BenchmarkEveryNode is can-drain with no names, on 1,000 nodes with 30 pods each, of which a third avoid their kind.
func BenchmarkEveryNode(b *testing.B) {
	for name, size := range map[string]int64{"roomy": 40, "full": 66} {
		c := newCluster()
		var nodes []string
		for i := range 1000 {
			nodes = append(nodes, fmt.Sprint("n", i))
			c.node(nodes[i], func(*watch.Node) {})
		}
		for i := range 30_000 {
			app := fmt.Sprint("app", i/10)
			edits := []func(*corev1.Pod){cpu(size)}
			if i/10%3 == 0 {
				edits = append(edits, avoiding(corev1.PodAffinityTerm{TopologyKey: "host"}, app))
			}
			c.pod(app, nodes[i%1000], edits...)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.predict(false, nodes...)
			}
		})
	}
}
