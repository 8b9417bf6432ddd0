package diagnose

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

const noCNI = "network plugin is not ready: cni config uninitialized"

// pick chooses between what a case does when it is sick, and its healthy look-alike.
func pick[T any](sick bool, then, otherwise T) T {
	if sick {
		return then
	}
	return otherwise
}

func churn(w *world, sick bool, nodes ...string) {
	for range 8 {
		for _, node := range nodes {
			if sick {
				w.replace(node, starting)
				w.update(node, failed("Whatever"))
			} else { // its container restarts, in the same pod
				w.update(node, starting)
				w.update(node, running)
			}
		}
		w.pass(time.Second)
	}
}

// Each rule's story is told twice. When sick, the rule must say this; when not, nothing above info.
var cases = map[string]struct {
	says  string
	story func(w *world, sick bool)
}{
	"heartbeat-late": {"Unknown in about", func(w *world, sick bool) {
		w.silent["n1"], w.skew["n1"] = sick, -time.Hour
		w.pass(25 * time.Second)
	}},
	"node-silent": {"Unknown for", func(w *world, sick bool) {
		w.edit("n1", tainted(pick(sick, "cloud.google.com/gke-preemptible", "ToBeDeletedByClusterAutoscaler")))
		w.silence("n1")
	}},
	"node-not-ready": {"network plugin", func(w *world, sick bool) {
		w.join("new", w.having("Ready", "False", noCNI))
		w.pass(pick(sick, 6*time.Minute, 2*time.Minute))
	}},
	"node-flapping": {"2 times", func(w *world, sick bool) {
		w.edit("n1", cordoned(!sick))
		for range 2 {
			w.silence("n1")
			w.revive("n1")
		}
	}},
	"stale-node": {"is now twin", func(w *world, sick bool) {
		w.silent["n1"] = sick
		w.pass(15 * time.Second)
		w.join("twin", func(n *watch.Node) { n.Identity = w.nodes["n1"].Identity })
		w.pass(time.Minute)
		w.silence("n1") // clones that were alive together are two machines
	}},
	"identity-changed": {"adopted", func(w *world, sick bool) {
		w.edit("n1", func(n *watch.Node) { n.Identity.BootID, n.Identity.SystemUUID = "new", pick(sick, "new", "UUID-N1") })
	}},
	"shared-node-name": {"192.0.2.1 and 192.0.2.2", func(w *world, sick bool) {
		for i := range 5 {
			w.edit("n1", func(n *watch.Node) {
				n.Identity.Address, n.Identity.BootID = fmt.Sprint("192.0.2.", 1+i%2), strconv.Itoa(pick(sick, i%2, i))
			})
		}
	}},
	"node-ip-invalid": {"198.51.100.9", func(w *world, sick bool) {
		w.logs("n1", watch.Fact{Kind: watch.InvalidIP, Subject: "198.51.100.9", First: w.now.Add(pick(sick, 0, -time.Hour))})
		w.silence("n1")
	}},
	"status-stall": {"42.6s", func(w *world, sick bool) {
		w.silence("n1")
		w.logs("n1", watch.Fact{Kind: watch.KubeletPause, Seconds: pick(sick, 42.6, 5.5)})
	}},
	"pods-ready-on-down-node": {"ns/agent-1", func(w *world, sick bool) {
		w.update("n1", pick(sick, running, starting))
		w.silence("n1")
	}},
	"pods-stuck-unready": {"1 pod", func(w *world, sick bool) {
		w.update("n1", func(p *watch.Pod) { p.Ready, p.Gated, p.ReadySince = false, !sick, w.now })
		w.pass(2 * time.Minute)
	}},
	"node-starved": {"IOPS limit: 300 operations/s at only 4 MiB/s; pod ci/build", func(w *world, sick bool) {
		w.sample("n1", pick(sick, 10.0, 290))
		w.pass(10 * time.Second)
		w.sample("n1", 300)
		w.silence("n1")
	}},
	"node-pressure": {"DiskPressure", func(w *world, sick bool) { w.condition("n1", "DiskPressure", pick(sick, "True", "False"), "") }},
	"node-problem":  {"KernelDeadlock", func(w *world, sick bool) { w.condition("n1", pick(sick, "KernelDeadlock", "EtcdIsVoter"), "True", "") }},
	"orphan-lease": {"Node was deleted", func(w *world, sick bool) {
		w.remove("n1")
		w.pass(10 * time.Second)
		w.silent["n1"] = !sick
		w.pass(15 * time.Second)
	}},
	"certificate-pending": {"logs and exec", func(w *world, sick bool) {
		w.see(watch.Observation{CSR: &watch.CSR{Name: "csr", Node: "n1", Serving: true, Pending: true, Created: w.now}})
		w.pass(10 * time.Second)
		w.see(watch.Observation{CSR: &watch.CSR{Name: "csr", Node: "n1", Serving: true, Pending: sick, Created: w.now}})
		w.pass(time.Minute)
	}},
	"api-connection-lost": {"i/o timeout", func(w *world, sick bool) {
		w.logs("n1", watch.Fact{Kind: watch.LostConnection, Subject: "i/o timeout"})
		w.silence(pick(sick, "n1", "n2"))
	}},
	"unmarked-dead-node": {"still Ready", func(w *world, sick bool) {
		w.noController, w.silent["n1"] = true, true
		w.status(watch.Leases, pick(sick, watch.Live, watch.Forbidden))
		w.pass(3 * time.Minute)
	}},
	"mass-silence": {"zone=b", func(w *world, sick bool) {
		for _, name := range []string{"n1", "n2", "n3"} {
			w.edit(name, labelled("zone", "b"))
			w.silent[name] = true
			w.pass(pick(sick, time.Second, 2*time.Minute))
		}
		w.pass(time.Minute)
	}},
	"clock-skew": {"stepped back", func(w *world, sick bool) {
		w.skew["n1"] = -time.Hour
		w.pass(45 * time.Second)
		w.condition("n1", "Ready", pick(sick, "Unknown", "True"), "")
	}},
	"selector-conflict": {"its namespace adds type=user, which 1 target node lacks: n1", func(w *world, sick bool) {
		for name := range w.pods {
			w.edit(name, labelled("type", pick(sick && name == "n1", "infra", "user")))
		}
		w.annotate(map[string]string{watch.OpenShiftSelectorAnnotation: "type=user"})
		w.replace("n1", selecting("type", "user"), unschedulable)
	}},
	"daemonset-hot-loop": {"on 1 node", func(w *world, sick bool) { churn(w, sick, "n1") }},
	"write-storm":        {"ns/agent makes", func(w *world, sick bool) { churn(w, sick, "n1", "n2", "n3", "n4", "n5", "n6", "n1", "n2") }},
	"daemonset-short": {"5 of 6", func(w *world, sick bool) {
		w.replace("n1", starting)
		w.pass(pick(sick, 6*time.Minute, time.Minute))
	}},
	"create-refused": {"service account x", func(w *world, sick bool) {
		w.deletePod("n1")
		w.refuse(`Error creating: pods "agent-" is forbidden: error looking up service account ns/x: serviceaccount "x" not found`)
		w.now = w.now.Add(5 * time.Second)
		if !sick {
			w.replace("n1")
			w.deletePod("n2")
		}
	}},
	"node-full": {"300m of CPU", func(w *world, sick bool) {
		w.neighbour("n1", func(p *watch.Pod) { p.Requests.CPU, p.Deleting = 3800, !sick })
		w.replace("n1", unschedulable, func(p *watch.Pod) { p.Requests.CPU = 500 })
		w.pass(30 * time.Second)
	}},
	"port-conflict": {"9100/TCP is held by pod other/big", func(w *world, sick bool) {
		w.neighbour("n1", func(p *watch.Pod) {
			p.Rare = &watch.PodDetail{HostPorts: []watch.Port{{Number: 9100, Protocol: pick(sick, "TCP", "UDP")}}}
		})
		w.replace("n1", unschedulable, func(p *watch.Pod) { p.Rare.HostPorts = []watch.Port{{Number: 9100, Protocol: "TCP"}} })
		w.pass(30 * time.Second)
	}},
	"eviction-loop": {"again and again on n1", func(w *world, sick bool) {
		w.update("n1", failed("Evicted"))
		w.pass(20 * time.Second)
		w.replace("n1", pick(sick, failed("Evicted"), running))
		w.pass(10 * time.Minute)
	}},
	"daemon-pod-crashing": {"137 (OOMKilled); those nodes alone have size=small", func(w *world, sick bool) {
		for _, name := range []string{"n1", "n2"} {
			w.edit(name, labelled("size", "small"))
			w.update(name, container(watch.Container{Waiting: "CrashLoopBackOff", Restarts: pick[int32](sick, 5, 1), Exit: "OOMKilled", ExitCode: 137}))
		}
	}},
	"image-pull-failing": {"cannot pull agent:2", func(w *world, sick bool) {
		w.replace("n1", container(watch.Container{Image: "agent:2", Waiting: pick(sick, "ImagePullBackOff", "ContainerCreating")}))
		w.pass(time.Minute)
	}},
	"selector-matches-nothing": {"did you mean role=ingress", func(w *world, sick bool) {
		w.roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": pick(sick, "ingerss", "egress")} })
	}},
	"template-flapping": {"operator rewrote image", func(w *world, sick bool) {
		for i := range uint16(5) {
			w.roll(1 + pick(sick, i%2, i))
			w.pass(20 * time.Second)
		}
	}},
	"label-flapping": {"role=ingress", func(w *world, sick bool) {
		w.roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingress"} })
		key := pick(sick, "role", "unrelated")
		for range 3 {
			w.edit("n1", func(n *watch.Node) { delete(n.Labels, key) })
			w.edit("n1", labelled(key, "ingress"))
			w.replace("n1")
			w.pass(10 * time.Second)
		}
	}},
	"rollout-stalled": {"n1 is unavailable", func(w *world, sick bool) {
		w.silence("n1")
		w.roll(1, func(d *watch.DaemonSet) { d.OnDelete = !sick })
		w.pass(4 * time.Minute)
	}},
	"illegal-phase": {"from Failed to Succeeded", func(w *world, sick bool) {
		w.update("n1", func(p *watch.Pod) { p.Deleting, p.Phase = true, corev1.PodFailed })
		w.pods["n1"] = new(*w.pods["n1"])
		w.pods["n1"].Phase = pick(sick, corev1.PodSucceeded, corev1.PodFailed) // seen only in its last state
		name := w.pods["n1"].Name
		w.replace("n1", func(p *watch.Pod) { p.Name = name })
		w.pass(time.Minute)
	}},
}

func TestEachRuleFiresAndItsLookAlikeDoesNot(t *testing.T) {
	for _, rule := range Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			c, ok := cases[rule.Name]
			if !ok {
				t.Fatal("it has no case")
			}
			for _, sick := range []bool{true, false} {
				w := newWorld()
				c.story(w, sick)
				w.pass(time.Second)
				fired := slices.ContainsFunc(pick(sick, w.latest.Findings, w.alarms()), func(f *Finding) bool {
					return f.Rule == rule.Name && f.Severity != Info && (!sick || strings.Contains(f.Summary, c.says) && len(f.Evidence) > 0)
				})
				if fired != sick {
					t.Errorf("sick is %v, and it should say %q only then; got%s", sick, c.says, list(w.latest.All()))
				}
			}
		})
	}
}

func TestAHealthyClusterLivesWithoutAlarm(t *testing.T) {
	for seed := range uint64(25) {
		r, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
		some := func(most int) time.Duration { return time.Duration(1+r.IntN(most)) * time.Second }
		start := func(node string) {
			w.replace(node, starting)
			w.pass(some(60))
			w.update(node, running)
		}
		for step := range 12 {
			names := slices.Sorted(maps.Keys(w.nodes))
			name := names[r.IntN(len(names))]
			switch r.IntN(6) {
			case 0: // a rollout
				w.roll(uint16(step + 1))
				for _, name := range names {
					if w.pods[name] != nil {
						w.update(name, func(p *watch.Pod) { p.Deleting, p.Rare.DeleteBy = true, w.now.Add(30*time.Second) })
						w.pass(some(30))
						w.update(name, failed(""))
					}
					start(name)
				}
			case 1: // a scale-up
				name = fmt.Sprint("new", step)
				w.join(name, w.having("Ready", "False", noCNI), tainted(corev1.TaintNodeNotReady))
				w.pass(some(200))
				w.edit(name, w.having("Ready", "True", ""), func(n *watch.Node) { n.Taints = nil })
				w.pass(some(5))
				start(name)
			case 2: // a scale-down
				if len(names) > 2 {
					w.edit(name, tainted([]string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "aws-node-termination-handler/spot-itn"}[r.IntN(3)]))
					w.silence(name)
					w.remove(name)
				}
			case 3: // a drain and a reboot
				w.edit(name, cordoned(true))
				w.silence(name)
				w.pass(some(400))
				w.silent[name] = false
				w.pass(time.Second)
				w.edit(name, w.having("Ready", "False", noCNI), func(n *watch.Node) { n.Identity.BootID = strconv.Itoa(step) })
				w.update(name, container(watch.Container{Restarts: 7, Exit: "Unknown", ExitCode: 255, ExitedAt: w.now}))
				w.edit(name, cordoned(r.IntN(2) == 0))
				w.pass(some(60))
				w.edit(name, w.having("Ready", "True", ""), cordoned(false))
				w.pass(some(30))
				w.update(name, running)
			case 4: // a clock that jumps ahead, and a taint added after the pods
				w.skew[name] += time.Hour
				w.edit(name, tainted("dedicated"))
			case 5: // our own view fails for a while
				w.status(watch.Leases, watch.Stale)
				w.now = w.now.Add(some(600))
				w.status(watch.Leases, watch.Live)
			}
			w.pass(some(120))
		}
		if alarms := w.alarms(); len(alarms) > 0 {
			t.Fatalf("seed %d:%s", seed, list(alarms))
		}
	}
}

func TestStories(t *testing.T) {
	for name, c := range map[string]struct {
		story func(*world)
		roots []string
	}{
		"a webhook keeps the network plugin, and so the nodes, down": {func(w *world) {
			w.roll(1, func(d *watch.DaemonSet) { d.InstallsCNI = true })
			w.see(watch.Observation{DaemonSet: &watch.DaemonSet{Namespace: "ns", Name: "logs", Selector: map[string]string{"new": "yes"}}})
			for _, name := range []string{"a", "b", "c"} {
				w.join(name, w.having("Ready", "False", noCNI), labelled("new", "yes"))
			}
			w.refuse(`Error creating: Internal error occurred: failed calling webhook "policy": no endpoints`)
			w.pass(6 * time.Minute)
		}, []string{"create-refused/DaemonSet/ns/agent"}},
		"two hundred silent nodes": {func(w *world) {
			for i := range 200 {
				w.join(fmt.Sprint("b", i))
				w.replace(fmt.Sprint("b", i))
			}
			w.pass(10 * time.Second)
			w.silence(slices.Collect(maps.Keys(w.nodes))...)
		}, []string{"mass-silence/Cluster/cluster"}},
		"two unrelated faults": {func(w *world) {
			w.replace("n2", container(watch.Container{Waiting: "ErrImagePull"}))
			w.silence("n1")
		}, []string{"node-silent/Node/n1", "image-pull-failing/DaemonSet/ns/agent"}},
		"trouble that has passed": {func(w *world) {
			w.silence("n1")
			w.revive("n1")
		}, nil},
		"nothing is judged while we are cut off": {func(w *world) {
			w.silence("n1")
			w.status(watch.Nodes, watch.Stale)
			w.noController = true
			w.silence("n2")
		}, []string{"node-silent/Node/n1"}},
		"a graceful shutdown": {func(w *world) {
			w.condition("n1", "Ready", "False", "node is shutting down")
			churn(w, true, "n1")
			w.silence("n1")
		}, nil},
		"a partition is no reason to delete, however long it lasts": {func(w *world) {
			w.silence("n1", "n2", "n3")
			w.pass(2 * time.Hour)
		}, []string{"mass-silence/Cluster/cluster"}},
		"one reboot, remembered in two events": {func(w *world) {
			for i, reason := range []string{"NodeNotReady", "NodeNotReady", "NodeReady"} {
				at := w.now.Add(time.Duration(i-5) * time.Minute)
				w.see(watch.Observation{Op: watch.Listed, Event: &watch.Event{UID: strconv.Itoa(i), Object: watch.NodeRef("old"), Reason: reason, First: at, Last: at}})
			}
			w.see(watch.Observation{Op: watch.Listed, Node: &watch.Node{Name: "old", Conditions: []watch.Condition{{Type: "Ready", Status: "True", Since: w.now.Add(-3 * time.Minute)}}}})
			w.replace("old")
			w.pass(time.Second)
		}, nil},
		"a GPU DaemonSet with no GPU nodes": {func(w *world) {
			w.edit("n1", labelled(corev1.LabelInstanceTypeStable, "m5.xlarge"))
			w.roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{corev1.LabelInstanceTypeStable: "g5.xlarge"} })
			w.pass(time.Second)
		}, nil},
		"an old request beside an approved one": {func(w *world) {
			w.see(watch.Observation{CSR: &watch.CSR{Name: "a", Node: "n1", Pending: true, Created: w.now.Add(-16 * time.Minute)}})
			w.see(watch.Observation{CSR: &watch.CSR{Name: "b", Node: "n1", Created: w.now}})
			w.pass(time.Second)
		}, nil},
		"a new node's Lease overtakes its Node": {func(w *world) {
			for range 2 {
				w.see(watch.Observation{Lease: &watch.Lease{Node: "new", Seconds: 40, Renewed: w.now}})
				w.pass(time.Second)
			}
		}, nil},
		"a reinstalled machine": {func(w *world) {
			w.edit("n1", func(n *watch.Node) { n.Identity.MachineID = "fresh" })
			w.pass(time.Second)
		}, nil},
		"an annotation that no plugin reads": {func(w *world) {
			w.annotate(map[string]string{watch.SelectorAnnotation: "type=user"})
			w.replace("n1", starting)
			w.pass(time.Minute)
		}, nil},
	} {
		w := newWorld()
		c.story(w)
		if !slices.Equal(w.roots(), c.roots) {
			t.Errorf("%s: want %v; got%s", name, c.roots, list(w.latest.Findings[:min(12, len(w.latest.Findings))]))
		}
	}
}

func TestANodeThatRegistersAgainStartsAfresh(t *testing.T) {
	w := newWorld()
	for _, name := range []string{"n1", "n2", "n3"} {
		w.edit(name, func(n *watch.Node) { n.Identity.ExternalID = name })
	}
	w.silence("n1", "n2", "n3") // at first, for no known cause
	for _, name := range []string{"n1", "n2", "n3"} {
		w.logs(name, watch.Fact{Kind: watch.NewExternalID, Old: name, New: "192.0.2.7"})
	}
	w.pass(2 * time.Minute)
	w.remove("n1")
	w.join("n1", func(n *watch.Node) { n.UID, n.Identity.ExternalID = "again", "192.0.2.7" })
	w.beat["n1"] = w.now
	w.pass(time.Second)
	for _, f := range w.latest.All() {
		if f.Rule == "unmarked-dead-node" || f.Rule == "mass-silence" || strings.Contains(f.Summary, "address to hostname") {
			t.Errorf("got%s", list([]*Finding{f}))
		}
	}
}

func TestALoopSaysHowLongItHasRun(t *testing.T) {
	w := newWorld()
	w.see(watch.Observation{Op: watch.Listed, Event: &watch.Event{Object: w.agent.Ref(), Reason: "FailedDaemonPod", First: w.now.Add(-49 * time.Hour), Last: w.now}})
	churn(w, true, "n1")
	if f := w.latest.Findings[0]; !strings.Contains(f.Summary, "for at least 2d") || f.Figures["podsCreated"] != 8 {
		t.Errorf("got %s, %v", f.Summary, f.Figures)
	}
}

func TestASilentNodeListsWhatWasChecked(t *testing.T) {
	w := newWorld()
	w.status(watch.CSRs, watch.Forbidden)
	w.see(watch.Observation{Log: &watch.Log{Node: "n1", Lines: 40}})
	w.silence("n1")
	got := fmt.Sprint(w.latest.Findings[0].Checks)
	for _, want := range []string{"5 of the other 5 are Ready", "not checked: certificatesigningrequests forbidden", "--v=6", "no statistics"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestWhereAnAddedSelectorComesFrom(t *testing.T) {
	const upstream, openShift = watch.SelectorAnnotation, watch.OpenShiftSelectorAnnotation
	for _, c := range []struct {
		annotations  map[string]string
		says, remedy string
	}{
		{map[string]string{upstream: "type=user", openShift: "type=other"}, "its namespace adds type=user", NarrowSelector},
		{nil, "the cluster default adds type=user", NarrowSelector},
		{map[string]string{upstream: "", openShift: "type=user"}, "no longer has", DeletePods},
	} {
		w := newWorld()
		w.annotate(c.annotations)
		w.replace("n1", selecting("type", "user"), unschedulable)
		for _, name := range []string{"n2", "n3", "n4", "n5", "n6"} {
			w.edit(name, labelled("type", "user"))
		}
		w.pass(time.Second)
		if f := w.latest.Findings[0]; !strings.Contains(f.Summary, c.says) || f.Remedies[0].ID != c.remedy || (f.Confidence == Certain) != (c.annotations != nil) {
			t.Errorf("%v: got %s, %s, %s", c.annotations, f.Summary, f.Confidence, f.Remedies[0].ID)
		}
	}
}

func TestAVendorControllerThatOnlyShrinksDesired(t *testing.T) {
	w := newWorld()
	w.annotate(map[string]string{watch.OpenShiftSelectorAnnotation: "role=ingress"})
	w.join("infra", labelled("role", "infra"))
	w.pass(time.Minute)
	if f := w.latest.Findings[0]; f.Rule != "selector-conflict" || f.Severity != Warning || !slices.Equal(f.Nodes, []string{"infra"}) {
		t.Errorf("got%s", list(w.latest.Findings))
	}
}

func TestTheNodeSettlesWhichExternalIDIsOld(t *testing.T) {
	for _, printed := range [][2]string{{"n1", "i-0123456789abcdef"}, {"i-0123456789abcdef", "n1"}} {
		w := newWorld()
		w.edit("n1", func(n *watch.Node) { n.Identity.ExternalID = "n1" })
		w.logs("n1", watch.Fact{Kind: watch.NewExternalID, Old: printed[0], New: printed[1]})
		w.silence("n1")
		if f := w.latest.Findings[0]; !strings.Contains(f.Summary, "from n1 to i-0123456789abcdef: hostname to cloud ID") || f.Confidence != Certain {
			t.Errorf("got %s, %s", f.Summary, f.Confidence)
		}
	}
}

func TestSiblingLabelsAreNoTypos(t *testing.T) {
	for _, pair := range [][2]string{{"arm64", "amd64"}, {"zone-a", "zone-b"}, {"pool1", "pool2"}, {"gpu", "cpu"}, {"us-east-1a", "us-east-1b"}, {"true", "false"}} {
		if slip(pair[0], pair[1]) {
			t.Errorf("%v was taken for a typo", pair)
		}
	}
}

func TestALogAloneClaimsNoDirectionForAnExternalID(t *testing.T) {
	w := newWorld()
	w.logs("n1", watch.Fact{Kind: watch.NewExternalID, Old: "n1", New: "192.0.2.7"})
	w.silence("n1")
	if f := w.latest.Findings[0]; !strings.Contains(f.Summary, "nodeIP is set or removed") || !strings.Contains(fmt.Sprint(f.Evidence), "192.0.2.7 is probably the old one") {
		t.Errorf("got %s, %v", f.Summary, f.Evidence)
	}
}

func TestAdviceFitsTheCluster(t *testing.T) {
	crashing := container(watch.Container{Name: "main", Waiting: "CrashLoopBackOff", Restarts: 5, Exit: "Error"})
	silentOn := func(version string, edits ...func(*watch.Node)) func(*world) {
		return func(w *world) {
			w.edit("n1", append(edits, func(n *watch.Node) { n.Kubelet = version })...)
			w.silence("n1")
		}
	}
	fullOn := func(minor int) func(*world) {
		return func(w *world) {
			w.see(watch.Observation{Server: &watch.Server{Minor: minor}})
			cases["node-full"].story(w, true)
		}
	}
	for name, c := range map[string]struct {
		story       func(*world)
		says, never string
	}{
		"a new template crashes": {func(w *world) { w.roll(1); w.replace("n1", crashing) }, "rollout undo", "--all-containers"},
		"a crash after a rollback": {func(w *world) {
			w.roll(1)
			w.roll(0, func(d *watch.DaemonSet) { d.Updated = d.Desired })
			w.replace("n1", crashing)
		}, "-c main --previous", "rollout undo"},
		"a rollout that surges": {func(w *world) {
			w.silence("n1")
			w.roll(1, func(d *watch.DaemonSet) { d.MaxSurge, d.MaxUnavailable = "10%", "0" })
			w.pass(4 * time.Minute)
		}, `"maxSurge":2`, `"maxUnavailable"`},
		"priority on 1.17": {fullOn(17), "system-node-critical", "get priorityclasses"},
		"priority on 1.16": {fullOn(16), "get priorityclasses", "system-node-critical"},
		"a k3s agent":      {silentOn("v1.31.2+k3s1"), "journalctl -u k3s-agent", "status kubelet"},
		"an RKE2 server":   {silentOn("v1.31.2+rke2r1", labelled("node-role.kubernetes.io/etcd", "true")), "status rke2-server", "journalctl"},
	} {
		w := newWorld()
		c.story(w)
		w.pass(time.Second)
		var advice string
		for _, f := range w.latest.Findings {
			advice += fmt.Sprintln(f.Advice)
		}
		if !strings.Contains(advice, c.says) || strings.Contains(advice, c.never) {
			t.Errorf("%s: want %q and no %q in\n%s", name, c.says, c.never, advice)
		}
	}
}

// BenchmarkDiagnose judges 5,000 nodes and 50 DaemonSets: at rest, after a node has changed, and with every node silent.
func BenchmarkDiagnose(b *testing.B) {
	w := newWorld()
	for i := range 5000 {
		w.join(fmt.Sprint("b", i))
		w.replace(fmt.Sprint("b", i))
	}
	for i := range 49 {
		pool := corev1.NodeSelectorRequirement{Key: "pool", Operator: corev1.NodeSelectorOpIn, Values: []string{strconv.Itoa(i)}}
		w.see(watch.Observation{DaemonSet: &watch.DaemonSet{Name: strconv.Itoa(i), Affinity: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{pool}}}}}})
	}
	judge := func(b *testing.B) {
		for b.Loop() {
			w.engine.Diagnose(w.history.Snapshot(w.now))
		}
	}
	w.pass(10 * time.Second)
	b.Run("well", judge)
	b.Run("changed", func(b *testing.B) {
		for b.Loop() {
			w.edit("n1", cordoned(!w.nodes["n1"].Unschedulable))
			w.engine.Diagnose(w.history.Snapshot(w.now))
		}
	})
	w.silence(slices.Collect(maps.Keys(w.nodes))...)
	b.Run("silent", judge)
}
