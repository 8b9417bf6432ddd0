package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNewNodeDiffers(t *testing.T) {
	withRuntime := func(runtime string) func(*watch.Node) { return func(n *watch.Node) { n.Runtime = runtime } }
	ruletest.CheckSickAndHealthy(t, "new-node-differs", "containerd://1.7.27", func(w *ruletest.World, sick bool) {
		for name := range w.Nodes {
			w.Edit(name, ruletest.Labelled("pool", "web"), withRuntime("containerd://2.1.4"))
		}
		w.Pass(time.Second)
		w.Join("n7", ruletest.Labelled("pool", "web"),
			withRuntime(ruletest.Pick(sick, "containerd://1.7.27", "containerd://2.1.4")))
		w.Replace("n7")
		// A pool of its own may be as unlike as it likes.
		w.Join("n8", ruletest.Labelled("pool", "gpu"), withRuntime("cri-o://1.34.0"))
		w.Replace("n8")
	}, ruletest.Want{Sick: []string{"info new-node-differs n7"}, OnlyInfo: true})
}
