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

// BenchmarkDiagnose judges 5,000 nodes and 50 DaemonSets: at rest, after a node has changed, and with every node
// silent.
func BenchmarkDiagnose(b *testing.B) {
	w := ruletest.New()
	for i := range 5000 {
		w.Join(fmt.Sprint("b", i))
		w.Replace(fmt.Sprint("b", i))
	}
	for i := range 49 {
		pool := corev1.NodeSelectorRequirement{
			Key: "pool", Operator: corev1.NodeSelectorOpIn, Values: []string{strconv.Itoa(i)},
		}
		w.Observe(watch.Observation{
			DaemonSet: &watch.DaemonSet{
				Name: strconv.Itoa(i), Affinity: &corev1.NodeSelector{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{pool}}},
				},
			},
		})
	}
	judge := func(b *testing.B) {
		for b.Loop() {
			w.Engine.Diagnose(w.History.Snapshot(w.Now))
		}
	}
	w.Pass(10 * time.Second)
	b.Run("well", judge)
	b.Run("changed", func(b *testing.B) {
		for b.Loop() {
			w.Edit("n1", ruletest.Cordoned(!w.Nodes["n1"].Unschedulable))
			w.Engine.Diagnose(w.History.Snapshot(w.Now))
		}
	})
	w.Silence(slices.Collect(maps.Keys(w.Nodes))...)
	b.Run("silent", judge)
}
