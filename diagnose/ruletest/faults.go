package ruletest

import (
	"fmt"
	"strconv"
	"time"

	"kubevitals/watch"
)

func Crowd(w *World, sick bool) {
	w.Neighbour("n1", func(p *watch.Pod) { p.Requests.CPU, p.Deleting = 3800, !sick })
	w.Replace("n1", Unschedulable, func(p *watch.Pod) { p.Requests.CPU = 500 })
	w.Pass(30 * time.Second)
}

func (w *World) Event(node, reason, message string, ago time.Duration) {
	at := w.Now.Add(-ago)
	w.See(watch.Observation{
		Op:    watch.Listed,
		Event: &watch.Event{UID: reason, Object: watch.NodeRef(node), Reason: reason, Message: message, First: at, Last: at},
	})
}

func (w *World) Probe(name string, outcome watch.Outcome) {
	w.See(watch.Observation{Probe: &watch.Probe{Node: name, At: w.Now, Outcome: outcome, Err: string(outcome)}})
}

// Fail silences n1, whose probe has that outcome, while a healthy node's has the other.
func (w *World) Fail(outcome, healthy watch.Outcome) {
	w.Silence("n1")
	w.Probe("n1", outcome)
	w.Probe("n2", healthy)
	w.Pass(time.Second)
}

// Calls reads the metrics of n1's kubelet twice.
func (w *World) Calls(name, status string, before, after int) {
	for _, count := range []int{before, after} {
		w.See(watch.Observation{
			Calls: &watch.Calls{Node: "n1", At: w.Now, Name: name, Failed: map[string]int{status: count}},
		})
		w.Pass(5 * time.Second)
	}
}

const NoCNI = "network plugin is not ready: cni config uninitialized"

func Churn(w *World, sick bool, nodes ...string) {
	for range 8 {
		for _, node := range nodes {
			if sick {
				w.Replace(node, Starting)
				w.Update(node, Failed("Whatever"))
			} else { // its container restarts, in the same pod
				w.Update(node, Starting)
				w.Update(node, Running)
			}
		}
		w.Pass(time.Second)
	}
}

// Alternate has two machines report under one name, or else one reboot onto alternating addresses.
func Alternate(w *World, sick bool) {
	for i := range 5 {
		w.Edit("n1", func(n *watch.Node) {
			n.Identity.Address, n.Identity.BootID = fmt.Sprint("192.0.2.", 1+i%2), strconv.Itoa(Pick(sick, i%2, i))
		})
	}
}
