package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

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
