package diagnose_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestStories(t *testing.T) {
	for name, c := range map[string]struct {
		story func(*ruletest.World)
		roots []string
	}{
		"a webhook keeps the network plugin, and so the nodes, down": {func(w *ruletest.World) {
			w.Roll(1, func(d *watch.DaemonSet) { d.InstallsCNI = true })
			w.Observe(watch.Observation{
				DaemonSet: &watch.DaemonSet{Namespace: "ns", Name: "logs", Selector: map[string]string{"new": "yes"}},
			})
			for _, name := range []string{"a", "b", "c"} {
				w.Join(name, w.WithCondition("Ready", "False", ruletest.NoCNI), ruletest.Labelled("new", "yes"))
			}
			w.RefusePods(`Error creating: Internal error occurred: failed calling webhook "policy": no endpoints`)
			w.Pass(6 * time.Minute)
		}, []string{"create-refused/DaemonSet/ns/agent"}},
		"two hundred silent nodes": {func(w *ruletest.World) {
			for i := range 200 {
				w.Join(fmt.Sprint("b", i))
				w.Replace(fmt.Sprint("b", i))
			}
			w.Pass(10 * time.Second)
			w.Silence(slices.Collect(maps.Keys(w.Nodes))...)
		}, []string{"mass-silence/Cluster/cluster"}},
		"two unrelated faults": {func(w *ruletest.World) {
			w.Replace("n2", ruletest.Container(watch.Container{Waiting: "ErrImagePull"}))
			w.Silence("n1")
		}, []string{"node-silent/Node/n1", "image-pull-failing/DaemonSet/ns/agent"}},
		"trouble that has passed": {func(w *ruletest.World) {
			w.Silence("n1")
			w.Revive("n1")
		}, nil},
		"nothing is judged while we are cut off": {func(w *ruletest.World) {
			w.Silence("n1")
			w.Status(watch.Nodes, watch.Stale)
			w.NoController = true
			w.Silence("n2")
		}, []string{"node-silent/Node/n1"}},
		"a graceful shutdown": {func(w *ruletest.World) {
			w.Condition("n1", "Ready", "False", "node is shutting down")
			ruletest.Churn(w, true, "n1")
			w.Silence("n1")
		}, nil},
		"a partition is no reason to delete, however long it lasts": {func(w *ruletest.World) {
			w.Silence("n1", "n2", "n3")
			w.Pass(2 * time.Hour)
		}, []string{"mass-silence/Cluster/cluster"}},
		"one reboot, remembered in two events": {func(w *ruletest.World) {
			for i, reason := range []string{"NodeNotReady", "NodeNotReady", "NodeReady"} {
				at := w.Now.Add(time.Duration(i-5) * time.Minute)
				w.Observe(watch.Observation{
					Op:    watch.Listed,
					Event: &watch.Event{UID: strconv.Itoa(i), Object: watch.NodeRef("old"), Reason: reason, First: at, Last: at},
				})
			}
			w.Observe(watch.Observation{
				Op: watch.Listed, Node: &watch.Node{
					Name: "old", Conditions: []watch.Condition{{Type: "Ready", Status: "True", Since: w.Now.Add(-3 * time.Minute)}},
				},
			})
			w.Replace("old")
			w.Pass(time.Second)
		}, nil},
		"a GPU DaemonSet with no GPU nodes": {func(w *ruletest.World) {
			w.Edit("n1", ruletest.Labelled(corev1.LabelInstanceTypeStable, "m5.xlarge"))
			w.Roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{corev1.LabelInstanceTypeStable: "g5.xlarge"} })
			w.Pass(time.Second)
		}, nil},
		"an old request beside an approved one": {func(w *ruletest.World) {
			w.Observe(watch.Observation{
				CSR: &watch.CSR{Name: "a", Node: "n1", Pending: true, Created: w.Now.Add(-16 * time.Minute)},
			})
			w.Observe(watch.Observation{CSR: &watch.CSR{Name: "b", Node: "n1", Created: w.Now}})
			w.Pass(time.Second)
		}, nil},
		"a new node's Lease overtakes its Node": {func(w *ruletest.World) {
			for range 2 {
				w.Observe(watch.Observation{Lease: &watch.Lease{Node: "new", Seconds: 40, Renewed: w.Now}})
				w.Pass(time.Second)
			}
		}, nil},
		"a cordon does not excuse a node that is already silent": {func(w *ruletest.World) {
			w.Silence("n1")
			w.Edit("n1", ruletest.Cordoned(true))
			w.Pass(time.Minute)
		}, []string{"node-silent/Node/n1"}},
		"nor one that is already late": {func(w *ruletest.World) {
			w.Silent["n1"] = true
			w.Pass(25 * time.Second)
			w.Edit("n1", ruletest.Cordoned(true))
			w.Pass(time.Minute)
		}, []string{"node-silent/Node/n1"}},
		"nor does it when we come afterwards": {func(w *ruletest.World) {
			ready := watch.Condition{Type: "Ready", Status: "Unknown", Since: w.Now.Add(-time.Minute)}
			w.Observe(watch.Observation{
				Op:   watch.Listed,
				Node: &watch.Node{Name: "old", Unschedulable: true, Cordoned: w.Now, Conditions: []watch.Condition{ready}},
			})
			w.Pass(time.Second)
		}, []string{"node-silent/Node/old"}},
		"a silent Node that was deleted and has registered under its new externalID": {func(w *ruletest.World) {
			w.Edit("n1", func(n *watch.Node) { n.Identity.ExternalID = "n1" })
			w.Silence("n1")
			w.Remove("n1")
			w.Silent["n1"] = false
			w.Join("n1", func(n *watch.Node) {
				n.UID = "again"
				n.Identity.ExternalID = "192.0.2.7"
			})
			w.Replace("n1")
			w.Pass(10 * time.Second)
		}, nil},
		"a real kubelet's start, which is Ready for a moment too early, and then a restart": {func(w *ruletest.World) {
			const early = `failed to initialize CSINode: error updating CSINode annotation: timed out waiting for the ` +
				`condition; caused by: nodes "new" not found`
			w.Join("new")
			w.Replace("new")
			for _, lasts := range []time.Duration{40 * time.Second, 5 * time.Second} {
				w.Condition("new", "Ready", "False", early)
				w.Pass(lasts)
				w.Condition("new", "Ready", "True", "")
				w.Pass(time.Minute)
			}
			if alarms := w.Alarms(); len(alarms) > 0 {
				t.Errorf("a start raised%s", ruletest.List(alarms))
			}
		}, nil},
		"a new node loses its network": {func(w *ruletest.World) {
			w.Join("new")
			w.Replace("new")
			w.Pass(10 * time.Second)
			w.Condition("new", "Ready", "False", ruletest.NoCNI)
			w.Pass(10 * time.Second)
		}, []string{"node-not-ready/Node/new"}},
		"a reinstalled machine": {func(w *ruletest.World) {
			w.Edit("n1", func(n *watch.Node) { n.Identity.MachineID = "fresh" })
			w.Pass(time.Second)
		}, nil},
		"an annotation that no plugin reads": {func(w *ruletest.World) {
			w.Annotate(map[string]string{watch.SelectorAnnotation: "type=user"})
			w.Replace("n1", ruletest.Starting)
			w.Pass(time.Minute)
		}, nil},
	} {
		w := ruletest.New()
		c.story(w)
		if !slices.Equal(w.Roots(), c.roots) {
			t.Errorf("%s: want %v; got%s", name, c.roots, ruletest.List(w.Latest.Findings[:min(12, len(w.Latest.Findings))]))
		}
	}
}
