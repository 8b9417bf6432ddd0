package scheduler

import (
	"cmp"
	"math"
	"slices"

	"kubevitals/watch"
)

// A host is a node, with what the model's pods leave free on it.
type host struct {
	*watch.Node
	index int
	// open is false for a node that is down, cordoned or on its way out. Closed is set while a scenario cordons it.
	open, closed bool

	free    watch.Resources
	slots   int
	devices map[string]int64 // in use
	ports   []watch.Port
}

func newHost(n *watch.NodeRecord, index int) *host {
	return &host{
		Node: n.Node, index: index, open: n.Readiness() == watch.Ready && !n.Node.Closed(),
		free: n.Node.Allocatable, slots: cmp.Or(n.Node.MaxPods, math.MaxInt32),
	}
}

func (h *host) take(p *watch.Pod) {
	h.count(p, 1)
	h.ports = append(h.ports, hostPorts(p)...)
}

func (h *host) release(p *watch.Pod) {
	h.count(p, -1)
	for _, port := range hostPorts(p) {
		at := slices.Index(h.ports, port)
		h.ports = slices.Delete(h.ports, at, at+1)
	}
}

func (h *host) count(p *watch.Pod, sign int64) {
	h.free.CPU -= sign * p.Requests.CPU
	h.free.Memory -= sign * p.Requests.Memory
	h.slots -= int(sign)
	for name, count := range p.Demands().Devices {
		if h.devices == nil {
			h.devices = map[string]int64{}
		}
		h.devices[name] += sign * count
	}
}

func hostPorts(p *watch.Pod) []watch.Port {
	if p.Rare == nil {
		return nil
	}
	return p.Rare.HostPorts
}

// lack says what the host is short of for the pod. It is the zero refusal if the pod fits.
func (h *host) lack(p *watch.Pod) refusal {
	switch need := p.Requests; {
	case need.CPU > max(0, h.free.CPU):
		return refusal{reason: noCPU, amount: need.CPU}
	case need.Memory > max(0, h.free.Memory):
		return refusal{reason: noMemory, amount: need.Memory}
	case h.slots < 1:
		return refusal{reason: noSlot}
	}
	for _, port := range hostPorts(p) {
		if slices.ContainsFunc(h.ports, port.Clashes) {
			return refusal{reason: portTaken, amount: int64(port.Number)}
		}
	}
	var short refusal
	for name, count := range p.Demands().Devices {
		if count > h.Devices[name]-h.devices[name] && (short.name == "" || name < short.name) {
			short = refusal{reason: noDevice, name: name}
		}
	}
	return short
}

// emptiness is the share of its CPU and memory that would be free with the pod, by which the default profile chooses.
func (h *host) emptiness(p *watch.Pod) float64 {
	share := func(free, all int64) float64 { return float64(free) / float64(max(all, 1)) }
	return share(h.free.CPU-p.Requests.CPU, h.Allocatable.CPU) + share(h.free.Memory-p.Requests.Memory, h.Allocatable.Memory)
}
