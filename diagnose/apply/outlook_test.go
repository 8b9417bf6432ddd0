package apply

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// refuses demands that one key is not enough for the plan, for that reason, and that nothing is written.
func (b *bench) refuses(p *Plan, reason string) {
	b.Helper()
	before := b.state()
	b.says(p.Guards, reason)
	out := b.try(b.Context(), p, false, func(Progress) {})
	if b.says(out.Text, "^Refused, and nothing was changed: .*pass --force"); b.state() != before {
		b.Error("a refused plan wrote")
	}
}

// cordon is a colleague's, and returns once our watch shows it.
func (b *bench) cordon(suffixes ...string) {
	for _, suffix := range suffixes {
		name := b.node(suffix).Name
		b.plane.Kubectl("cordon", name)
		b.until("the cordon shows", func(d *diagnose.Diagnosis) bool { return d.Node(name).Node.Unschedulable })
	}
}

func (b *bench) drainOf(suffixes ...string) *Plan {
	var offers []finding.Offer
	for _, suffix := range suffixes {
		offers = append(offers, b.await(b.node(suffix), "", fixes.Drain))
	}
	return b.plan(offers...)
}

// withSpare has a workload's pods on the first node, and a second node that could take them.
func withSpare(t *testing.T, p *lab.Plane, pods int, create func(pool string), edits ...func(*corev1.Node)) *bench {
	b := newBench(t, p, demo.Scenario{})
	b.patience = time.Minute
	p.Pool(b.pool, 1)
	create(b.pool)
	b.ready("", pods)
	b.open("2", edits...)
	return b
}

// open adds a node, and waits until it takes pods.
func (b *bench) open(suffix string, edits ...func(*corev1.Node)) {
	name := b.plane.Node(b.node(suffix).Name, edits...).Name
	b.until(name+" takes pods", func(d *diagnose.Diagnosis) bool {
		n := d.Node(name)
		return n != nil && n.Readiness() == watch.Ready && len(n.Node.Taints) == 0
	})
}

func twoReplicas(t *testing.T, p *lab.Plane) *bench {
	return withSpare(t, p, 2, func(pool string) { p.Deployment(pool, "web", 2) })
}

func withCPU(cpu string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(cpu) }
}

const csiDriver = "disk.example.org"

// onCSIVolume makes a bound claim of that name, and returns the edit that mounts it.
func onCSIVolume(p *lab.Plane, pool, name string) func(*corev1.PodSpec) {
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: pool + "-" + name}}
	volume.Spec = corev1.PersistentVolumeSpec{Capacity: size, AccessModes: modes}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: name}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}
	claim.Spec = corev1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: volume.Name}
	claim.Spec.Resources.Requests = size
	p.Check(p.Client.CoreV1().PersistentVolumes().Create(p.Context(), volume, metav1.CreateOptions{}))
	p.Check(p.Client.CoreV1().PersistentVolumeClaims(pool).Create(p.Context(), claim, metav1.CreateOptions{}))
	return func(s *corev1.PodSpec) {
		s.Volumes = []corev1.Volume{{Name: "data"}}
		s.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
	}
}

var outlookCases = cases{
	"ordinary": func(t *testing.T, p *lab.Plane) {
		b := twoReplicas(t, p)
		out := b.try(t.Context(), b.drainOf("1"), false, func(Progress) {})
		b.says(out.Text, "^Verified: .*2 of 2 pods have left; Deployment ordinary/web is ready again")
		// The next in a loop over the nodes has nowhere to send them.
		b.refuses(b.drainOf("2"), "Deployment ordinary/web would be left with no ready pod")
	},

	"every-node": func(t *testing.T, p *lab.Plane) {
		b := twoReplicas(t, p)
		plan := b.drainOf("1", "2")
		plan.AtOnce, b.patience = true, 3*time.Second
		b.refuses(plan, "no ready pod.*2 pods would stay Pending")
		b.apply(plan, "Applied, but not verified")
	},

	"scratch": func(t *testing.T, p *lab.Plane) {
		b := withSpare(t, p, 1, func(pool string) {
			p.StatefulSet(pool, "db", 1, func(s *corev1.PodSpec) {
				s.Volumes = []corev1.Volume{{Name: "data"}}
				s.Volumes[0].EmptyDir = &corev1.EmptyDirVolumeSource{}
			})
		})
		b.refuses(b.drainOf("1"), "local data will be lost, of scratch/db-0")
		b.refuses(b.plan(b.await(b.ready("db", 1)[0].Ref(), "", fixes.DeletePods)), "local data will be lost")
		b.apply(b.drainOf("1"), "Verified: .*StatefulSet scratch/db is ready again")
	},

	"colleague": func(t *testing.T, p *lab.Plane) {
		b := twoReplicas(t, p)
		plan := b.drainOf("1")
		b.says(plan.Forecast.Verdict(), "^it would finish$")
		b.cordon("2")
		b.apply(plan, "nothing was changed: since the preview, the forecast has worsened")
	},

	// The colleague's cordon lands after our y, and before our own.
	"close-race": func(t *testing.T, p *lab.Plane) {
		b := twoReplicas(t, p)
		out := b.when(b.drainOf("1"), "^1 of 3", func(func()) { p.Kubectl("cordon", b.node("2").Name) })
		if b.says(out.Text, "^Stopped: .*forecast has worsened.*no pod evicted"); b.staying("1") != 2 {
			t.Error("pods were evicted")
		}
	},

	"between-nodes": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		out := y.when(y.plan, startsElsewhere, func(func()) {
			y.cordon("3", "4")
			y.starts.Store(true)
		})
		if y.says(out.Text, "^Stopped: .*forecast has worsened: 1 pod would stay Pending"); y.staying("2") != 1 {
			t.Error("the second node was drained")
		}
	},

	// The scheduler would give the small pod the only node that the large one fits on.
	"order": func(t *testing.T, p *lab.Plane) {
		b := withSpare(t, p, 2, func(pool string) {
			p.Deployment(pool, "a-small", 1, requesting("1"))
			p.StatefulSet(pool, "b-large", 1, requesting("2"))
		}, withCPU("2"))
		b.open("3", withCPU("1200m"))
		plan := b.drainOf("1")
		if !plan.Forecast.Paced() || len(plan.Guards) > 0 {
			t.Errorf("got %+v", plan.Forecast)
		}
		b.apply(plan, "Verified")
	},

	"volume-limit": func(t *testing.T, p *lab.Plane) {
		if p.Version == lab.Old {
			t.Skip("it has no CSINodes")
		}
		b := withSpare(t, p, 1, func(pool string) { p.StatefulSet(pool, "db", 1, onCSIVolume(p, pool, "db")) })
		limits := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: b.node("2").Name}}
		limits.Spec.Drivers = []storagev1.CSINodeDriver{
			{Name: csiDriver, NodeID: "2", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}},
		}
		p.Check(p.Client.StorageV1().CSINodes().Create(t.Context(), limits, metav1.CreateOptions{}))
		b.says(b.drainOf("1").Forecast.Verdict(), "^it would finish$")

		p.StatefulSet(b.pool, "queue", 1, onCSIVolume(p, b.pool, "queue"), func(s *corev1.PodSpec) {
			s.NodeSelector[corev1.LabelHostname] = b.node("2").Name
		})
		b.ready("queue", 1)
		plan := b.drainOf("1")
		b.says(plan.Forecast, "db-0.* has nowhere to go: 1 node at the limit of attached volumes")
		b.patience = 3 * time.Second
		b.apply(plan, "Applied, but not verified.*max volume count")
	},

	"unread-volume": func(t *testing.T, p *lab.Plane) {
		if p.Version == lab.Old {
			t.Skip("it has no CSI volumes")
		}
		b := withSpare(t, p, 1, func(pool string) { p.StatefulSet(pool, "db", 1, onCSIVolume(p, pool, "db")) })
		b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/persistentvolumes/") {
				http.Error(w, "forbidden", http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		})
		plan, err := b.Plan(t.Context(), b.await(b.node("1"), "", fixes.Drain))
		if err != nil {
			t.Fatal(err)
		}
		b.refuses(plan, "cannot check where volumes can be attached")
	},

	// The operator accepts that one pod is stranded. Then a colleague takes the room of a second.
	"one-more": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 1)
		p.StatefulSet(b.pool, "pinned", 1, func(s *corev1.PodSpec) { s.NodeSelector[corev1.LabelHostname] = b.pool + "-1" })
		b.ready("pinned", 1)
		p.Kubectl("cordon", b.node("1").Name)
		b.open("2")
		p.Deployment(b.pool, "web", 2, requesting("1900m"))
		b.ready("web", 2)
		b.open("3", withCPU("2"))
		b.open("4", withCPU("2"))
		b.patience = 5 * time.Second
		out := b.when(b.drainOf("1", "2"), "evict Pod one-more/pinned", func(func()) { b.cordon("4") })
		if b.says(out.Text, "^Stopped: .*worsened: 2 pods would stay Pending"); b.staying("2") != 2 {
			t.Error("the second node was drained")
		}
	},

	"still-starting": func(t *testing.T, p *lab.Plane) {
		b := withSpare(t, p, 1, func(pool string) { p.Deployment(pool, "web", 1) })
		for _, suffix := range []string{"1", "2"} {
			p.Kubelet(b.node(suffix).Name).OnPod(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
		}
		b.cordon("2")
		p.Deployment(b.pool, "slow", 1)
		b.until("its pod is placed", func(*diagnose.Diagnosis) bool { return b.staying("1") == 2 })
		p.Kubectl("uncordon", b.node("2").Name)
		b.until("that shows", func(d *diagnose.Diagnosis) bool { return !d.Node(b.node("2").Name).Node.Closed() })
		b.patience = 3 * time.Second
		b.apply(b.drainOf("1"), "Applied, but not verified.*still-starting/slow has 0 of 1 ready")
	},

	"asks-to-stay": func(t *testing.T, p *lab.Plane) {
		b := withSpare(t, p, 1, func(pool string) { p.Deployment(pool, "job", 1) })
		pod := b.ready("job", 1)[0]
		p.Kubectl("annotate", "pod", pod.Name, "-n", b.pool, "karpenter.sh/do-not-disrupt=true")
		b.until("the annotation shows", func(*diagnose.Diagnosis) bool { return b.ready("job", 1)[0].Rare != nil })
		out := b.when(b.drainOf("1"), "it has the annotation", func(func()) {
			if b.staying("1") != 1 {
				t.Error("it was evicted")
			}
			p.Kubectl("annotate", "pod", pod.Name, "-n", b.pool, "karpenter.sh/do-not-disrupt-")
		})
		b.says(out.Text, "^Verified")
	},

	"light-read": func(t *testing.T, p *lab.Plane) {
		b := twoReplicas(t, p)
		b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/pods") && r.URL.Query().Has("fieldSelector") {
				t.Errorf("the forecast asked for %s", r.URL)
			}
			next.ServeHTTP(w, r)
		})
		if forecast, err := b.CanDrain(t.Context(), b.Latest().NodeNames(), false); err != nil || len(forecast.Nodes) < 12 {
			t.Error(forecast, err)
		}
	},

	"undo-rollback": func(t *testing.T, p *lab.Plane) {
		b := badRollout(t, p)
		b.apply(b.plan(b.await(b.fluentd(), "", fixes.Rollback)), "Verified")
		plan, err := b.Undo(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		b.refuses(plan, "the template that was rolled back from")
		b.patience = 5 * time.Second
		b.apply(plan, "Applied, but not verified")
	},

	"undo-selector": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 2, func(_ int, n *corev1.Node) { n.Labels["duty"] = "gateway" })
		p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) { s.NodeSelector["duty"] = "gatewai" })
		b.until("both nodes show", func(d *diagnose.Diagnosis) bool { return d.Node(b.node("2").Name) != nil })
		b.apply(b.plan(b.await(b.fluentd(), "", fixes.CorrectSelector)), "Verified: 2 of 2 ready")
		plan, err := b.Undo(t.Context(), "")
		if err != nil || strings.Contains(fmt.Sprint(plan.Effects), "at a time") {
			t.Fatal(err, plan)
		}
		b.says(plan.Effects, "deletes 2 pods at once")
		b.refuses(plan, "DaemonSet undo-selector/fluentd would be left with no ready pod")
	},

	"undo-secret": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 1)[0].OnPod(fakenode.CrashesOn("bad"))
		p.DaemonSet(b.pool, "fluentd")
		b.ready("fluentd", 1)
		p.Patch("helm", b.fluentd(), `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"x:bad",`+
			`"args":["--password","hunter2"],"env":[{"name":"SINK","value":"hunter2"}]}]}}}}`)
		b.until("the new revision fails", func(d *diagnose.Diagnosis) bool {
			history := workload.RolloutOf(d.Snapshot, d.DaemonSet(b.fluentd()))
			return len(history) == 2 && history[0].Fails()
		})
		bad := workload.RolloutOf(b.Latest().Snapshot, b.Latest().DaemonSet(b.fluentd()))[0]
		rollback := b.plan(b.await(b.fluentd(), "", fixes.Rollback))
		b.apply(rollback, "Verified")
		p.Kubectl("delete", "controllerrevision", bad.Name, "-n", b.pool) // so that only a patch can put it back
		undo, err := b.Undo(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		shown := fmt.Sprint(rollback.Diff, rollback.Commands, undo.Diff, undo.Commands)
		if b.says(shown, `env\[SINK\].*not shown`); strings.Contains(shown, "hunter2") {
			t.Errorf("the previews show %s", shown)
		}
	},

	"grown": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 2)
		p.Deployment(b.pool, "web", 4, requesting("1900m"))
		p.DaemonSet(b.pool, "fluentd", requesting("100m"))
		b.ready("", 6)
		b.open("3", withCPU("1")) // the larger daemon pod fits here, and no web pod does
		b.ready("fluentd", 3)
		p.Patch("helm", b.fluentd(), `{"spec":{"updateStrategy":{"rollingUpdate":{"maxUnavailable":3}},"template":{"spec":{`+
			`"containers":[{"name":"main","image":"x","resources":{"requests":{"cpu":"500m"}}}]}}}}`)
		b.ahead = 15 * time.Second
		b.until("the new pod runs where it fits", func(d *diagnose.Diagnosis) bool {
			history := workload.RolloutOf(d.Snapshot, d.DaemonSet(b.fluentd()))
			return len(history) == 2 && history[0].Pods >= 1 && history[0].Present.Working == 1 && history[1].Pods == 0
		})
		b.refuses(b.plan(b.await(b.fluentd(), "", fixes.MakeRoom)), "would stay Pending")
		if first := b.Offers(b.Latest(), b.fluentd())[0]; first.ID != fixes.Rollback {
			t.Errorf("%s comes first", first.ID)
		}
	},
}
