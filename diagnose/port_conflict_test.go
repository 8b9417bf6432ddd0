package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestPortConflict(t *testing.T) {
	tellTwice(t, "port-conflict", "9100/TCP is held by pod other/big", func(w *world, sick bool) {
		w.neighbour("n1", func(p *watch.Pod) {
			p.Rare = &watch.PodDetail{HostPorts: []watch.Port{{Number: 9100, Protocol: pick(sick, "TCP", "UDP")}}}
		})
		w.replace("n1", unschedulable, func(p *watch.Pod) { p.Rare.HostPorts = []watch.Port{{Number: 9100, Protocol: "TCP"}} })
		w.pass(30 * time.Second)
	})
}
