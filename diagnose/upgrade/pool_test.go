package upgrade_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/ruletest"
	"kubevitals/diagnose/upgrade"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func inPool(kubelet string) func(*watch.Node) {
	return func(n *watch.Node) {
		n.Labels["pool"] = "web"
		n.Kubelet = kubelet
	}
}

// newPool has six nodes in the pool web, which have had their version for long.
func newPool() *ruletest.World {
	w := ruletest.New()
	for name := range w.Nodes {
		w.Edit(name, inPool("v1.33.5"))
	}
	w.Pass(time.Second)
	return w
}

// replace brings a new node, and then drains and deletes an old one.
func replace(w *ruletest.World, old, kubelet string) {
	w.Join("new-"+old, inPool(kubelet))
	w.Pass(time.Minute)
	w.Edit(old, ruletest.Cordoned(true))
	w.Pass(time.Minute)
	w.Remove(old)
}

func check(t *testing.T, w *ruletest.World, want string) {
	t.Helper()
	w.Judge()
	var got string
	for _, p := range upgrade.Pools(w.Latest.View()) {
		got += fmt.Sprintf("%s %q: %d new, %d draining, %d old, %d gone, pace %s, done %t; %q", p.Name, p.To, len(p.New),
			len(p.Draining), len(p.Old), p.Gone, p.Pace, p.Done(), p.Holds)
		for _, hold := range p.Stuck {
			got += "; " + hold.Node.Name + " is stuck: " + hold.Why
		}
	}
	if !strings.Contains(got, want) || (want == "" && got != "") {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAReplacementIsFollowedToItsEnd(t *testing.T) {
	for kubelet, to := range map[string]string{"v1.34.3": "v1.34.3", "v1.33.5": ""} {
		w := newPool()
		check(t, w, "")
		replace(w, "n1", kubelet)
		replace(w, "n2", kubelet)
		w.Edit("n3", ruletest.Cordoned(true))
		check(t, w, fmt.Sprintf("web %q: 2 new, 1 draining, 3 old, 2 gone, pace 2m0s, done false", to))
		for _, old := range []string{"n3", "n4", "n5", "n6"} {
			replace(w, old, kubelet)
		}
		check(t, w, "6 new, 0 draining, 0 old, 6 gone, pace 2m0s, done true")
	}
}

func TestAnUpgradeInPlaceIsFollowed(t *testing.T) {
	w := newPool()
	for _, name := range []string{"n1", "n2", "n3"} {
		w.Edit(name, inPool("v1.34.3"))
		w.Pass(3 * time.Minute)
	}
	check(t, w, `web "v1.34.3": 3 new, 0 draining, 3 old, 0 gone, pace 3m0s`)
}

func TestScalingAndMaintenanceAreNoReplacement(t *testing.T) {
	w := newPool()
	w.Join("n7", inPool("v1.33.5"))
	w.Pass(time.Minute)
	check(t, w, "")
	w.Pass(10 * time.Minute)
	w.Edit("n1", ruletest.Cordoned(true))
	check(t, w, "")
	w.Remove("n1")
	check(t, w, "")
	w.Pass(30 * time.Minute)
	w.Join("n8", inPool("v1.33.5"))
	check(t, w, "")
	w.Join("n9", inPool("v1.33.5"), ruletest.Labelled(corev1.LabelArchStable, "arm64"), func(n *watch.Node) {
		n.Kernel = "6.12.aarch64"
	})
	check(t, w, "")
}

func TestAnOutageInAPoolOfMixedVersionsIsNoUpgrade(t *testing.T) {
	w := ruletest.New()
	w.Now = w.Now.Add(-24 * time.Hour)
	w.Join("a1", inPool("v1.33.5"))
	w.Join("a2", inPool("v1.34.3"))
	w.Now = w.Now.Add(24 * time.Hour)
	w.Silence("a2")
	if p := upgrade.Pools(w.Latest.View())[0]; p.IsUnderWay(w.Now) || len(p.Joining) > 0 {
		t.Errorf("%+v", p)
	}
}

func TestWhatHoldsAnOldNodeIsNamed(t *testing.T) {
	w := newPool()
	replace(w, "n1", "v1.34.3")
	w.App("solo", "n2")
	w.Budget("keep", "solo", 1, 1, 1)
	w.Edit("n2", ruletest.Cordoned(true))
	check(t, w, "n2 is stuck: pod apps/solo-n2")

	w.Event("n3", "DisruptionBlocked", "Node is nominated for a pending pod", 0)
	check(t, w, "0 draining, 4 old")
	w.Report("n4", "karpenter", "DisruptionBlocked", `Pod has "karpenter.sh/do-not-disrupt" annotation`, 1)
	check(t, w, `n4 is stuck: karpenter says: Pod has "karpenter.sh/do-not-disrupt" annotation`)
}

func TestTheAutoscalersBackoffHoldsItsPool(t *testing.T) {
	const today = `
nodeGroups:
- name: eks-web-a2c4
  scaleUp:
    status: %s
    backoffInfo: {errorCode: OutOfResource, errorMessage: no capacity in the zone}
`
	const older = `Cluster-autoscaler status at 2024-01-02 03:00:00 +0000 UTC:
Cluster-wide:
  ScaleUp:     NoActivity (ready=6 registered=6)

NodeGroups:
  Name:        eks-batch-77aa
  Health:      Healthy (ready=0 unready=0)
  ScaleUp:     NoActivity (ready=0 cloudProviderTarget=0)

  Name:        eks-web-a2c4
  Health:      Healthy (ready=6 unready=0)
  ScaleUp:     %s (ready=6 cloudProviderTarget=6)
`
	for form, why := range map[string]string{today: ": no capacity in the zone", older: ""} {
		w := newPool()
		replace(w, "n1", "v1.34.3")
		for status, holds := range map[string]string{
			"NoActivity": "[]", "Backoff": `["the cluster autoscaler adds no node to eks-web-a2c4` + why + `"]`,
		} {
			w.SetObject(source.Autoscaler.Source, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cluster-autoscaler-status"},
				Data:       map[string]string{"status": fmt.Sprintf(form, status)},
			})
			check(t, w, holds)
		}
	}
}
