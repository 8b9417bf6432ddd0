package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func crowd(w *world, sick bool) {
	w.neighbour("n1", func(p *watch.Pod) { p.Requests.CPU, p.Deleting = 3800, !sick })
	w.replace("n1", unschedulable, func(p *watch.Pod) { p.Requests.CPU = 500 })
	w.pass(30 * time.Second)
}

func TestNodeFull(t *testing.T) {
	tellTwice(t, "node-full", "300m of CPU", crowd)
}
