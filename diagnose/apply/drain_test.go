package apply

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

// A yard is two nodes to drain, with a pod each of the Deployment web, and a spare on which pods start when it says so.
type yard struct {
	*bench
	starts atomic.Bool
	plan   *Plan
}

func newYard(t *testing.T, p *lab.Plane) *yard {
	y := &yard{bench: newBench(t, p, demo.Scenario{})}
	y.patience = time.Minute // so that a failure does not take ten
	p.Pool(y.pool, 2)
	p.Deployment(y.pool, "web", 2, requesting("2100m"))
	y.ready("web", 2)
	for _, spare := range []string{"3", "4"} {
		p.Node(y.node(spare).Name).OnPod(func(pod *corev1.Pod) bool {
			return !y.starts.Load() && pod.DeletionTimestamp == nil
		})
	}
	lab.Await(t, func() error {
		y.plan = y.bench.plan(y.await(y.node("1"), "", fixes.Drain), y.await(y.node("2"), "", fixes.Drain))
		if !y.plan.Forecast.Clear() {
			return fmt.Errorf("the spare nodes do not count yet: %+v", y.plan.Forecast)
		}
		return nil
	})
	return y
}

// staying counts the pods on a node that have not been evicted, as the server has them.
func (b *bench) staying(suffix string) (count int) {
	pods, err := b.plane.Client.CoreV1().Pods(b.pool).List(b.Context(), metav1.ListOptions{})
	if err != nil {
		b.Fatal(err)
	}
	for _, p := range pods.Items {
		count += words.Bit(p.Spec.NodeName == b.node(suffix).Name && p.DeletionTimestamp == nil)
	}
	return count
}

// when applies the plan, and calls then at the first progress that matches.
func (b *bench) when(plan *Plan, pattern string, then func(stop func())) Outcome {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var called bool
	out := b.try(ctx, plan, true, func(p Progress) {
		if !called && regexp.MustCompile(pattern).MatchString(p.Text) {
			called = true
			then(stop)
		}
	})
	if !called {
		b.Errorf("no progress said %q: %s", pattern, out.Text)
	}
	return out
}

const startsElsewhere = `-2 waits for the pods of .*-1: Deployment .* has 1 of 2 ready \(web-.* is starting`

var drainCases = cases{
	"in-turn": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		out := y.when(y.plan, startsElsewhere, func(func()) {
			if y.staying("1") != 0 || y.staying("2") != 1 || !p.Kubelet(y.node("2").Name).Stored().Spec.Unschedulable {
				t.Error("the second node is not cordoned, or did not wait")
			}
			y.starts.Store(true)
		})
		y.says(out.Text, "^Verified: 2 nodes are cordoned")
		if y.undo(); strings.Contains(y.state(), "true") {
			t.Errorf("undo left %s", y.state())
		}
	},

	"server-away": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		y.starts.Store(true)
		y.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/pods/web-") {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(w, r)
		})
		y.says(y.when(y.plan, "the server does not answer", func(func()) { y.front.Intercept(nil) }).Text, "^Verified")
	},

	"at-once": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		y.plan.AtOnce = true
		out := y.when(y.plan, "not yet verified.*has 0 of 2 ready", func(func()) { y.starts.Store(true) })
		y.says(out.Text, "^Verified: 2 nodes are cordoned, and their pods have left; Deployment at-once/web is ready again")
	},

	"pasted-drain": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		y.pastes(y.plan)
	},

	"stopped": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		y.says(y.when(y.plan, startsElsewhere, func(stop func()) { stop() }).Text,
			"Stopped: cancelled. Cordoned, with all pods evicted: stopped-1. Cordoned, with no pod evicted: stopped-2$")
	},

	"never-ready": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		y.patience = 3 * time.Second
		if y.apply(y.plan, "Stopped: after 3s without progress, Deployment"); y.staying("2") != 1 {
			t.Error("it took the last ready pod")
		}
	},

	"scaled-down": func(t *testing.T, p *lab.Plane) {
		y := newYard(t, p)
		y.says(y.when(y.plan, startsElsewhere, func(func()) {
			p.Check(p.Client.AppsV1().Deployments(y.pool).Patch(t.Context(), "web", types.MergePatchType,
				[]byte(`{"spec":{"replicas":1}}`), metav1.PatchOptions{}))
			y.until("the pod that was starting is gone", func(*diagnose.Diagnosis) bool {
				return y.staying("3")+y.staying("4") == 0
			})
			y.starts.Store(true)
		}).Text, "^Verified")
	},

	"vanishing": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1)[0]
		p.Pool("ending", 0)
		p.Pod(b.pool, "gone", k.Name)
		p.Pod("ending", "doomed", k.Name)
		b.ready("gone", 1)
		b.until("both pods show", func(d *diagnose.Diagnosis) bool { return len(d.Node(k.Name).Pods) == 2 })
		plan := b.plan(b.await(b.node("1"), "", fixes.Drain))
		p.Kubectl("delete", "pod", "gone", "-n", b.pool)
		// The namespace controller waits some seconds before it removes the pod.
		b.says(b.when(plan, "evict Pod ending/doomed", func(func()) {
			p.Check(nil, p.Client.CoreV1().Namespaces().Delete(t.Context(), "ending", metav1.DeleteOptions{}))
		}).Text, "^Verified")
	},

	"local-volume": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 2, func(i int, n *corev1.Node) { n.Labels[corev1.LabelFailureDomainBetaZone] = fmt.Sprint("z", i) })
		size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		disk := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{Capacity: size, AccessModes: modes}}
		disk.Name, disk.Labels = "disk", map[string]string{corev1.LabelFailureDomainBetaZone: "z0"}
		disk.Spec.HostPath = &corev1.HostPathVolumeSource{Path: "/data"}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
		claim.Spec.AccessModes, claim.Spec.Resources.Requests, claim.Spec.VolumeName = modes, size, "disk"
		p.Check(p.Client.CoreV1().PersistentVolumes().Create(t.Context(), disk, metav1.CreateOptions{}))
		p.Check(p.Client.CoreV1().PersistentVolumeClaims(b.pool).Create(t.Context(), claim, metav1.CreateOptions{}))
		p.StatefulSet(b.pool, "db", 1, func(s *corev1.PodSpec) {
			s.Volumes = []corev1.Volume{{Name: "data"}}
			s.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		})
		b.ready("db", 1)
		forecast, err := b.CanDrain(t.Context(), []string{b.node("1").Name}, false)
		if err != nil || forecast.Blind {
			t.Fatal(forecast, err)
		}
		b.says(forecast, "db-0.* has nowhere to go: 1 node out of reach of its volume disk")
		// The real scheduler must agree.
		b.patience = 3 * time.Second
		b.apply(b.plan(b.await(b.node("1"), "", fixes.Drain)), "Applied, but not verified")
		b.until("its successor is refused", func(d *diagnose.Diagnosis) bool {
			return slices.ContainsFunc(d.Unplaced(), func(p *watch.Pod) bool {
				return p.Namespace == b.pool && strings.Contains(strings.ToLower(p.Detail().Message), "zone")
			})
		})
	},
}
