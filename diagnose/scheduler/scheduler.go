// Package scheduler tells whether pods that leave their nodes would find others.
//
// It asks the hard questions that Kubernetes' scheduler asks, and counts on no preemption and no autoscaler.
// Which of the fitting nodes the real one picks depends on its profile and on chance, and that choice decides
// what is left for the next pod. So a [Cluster] plays the same move many times, with other choices and orders.
package scheduler

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/watch"
)

// A Cluster is a model of a snapshot, in which pods can be moved. It is not safe for concurrent use.
type Cluster struct {
	snapshot *watch.Snapshot
	volumes  Volumes
	hosts    []*host
	byName   map[string]*host
	pods     map[*watch.Pod]*resident
	// waiting are the pods that have no node, and that the real scheduler is yet to try.
	waiting []*resident
	// closed are the hosts that are cordoned in the present scenario.
	closed []*host
	neighbours
	rules  map[rulesKey]*rules
	shapes map[*watch.Constraints]string
	// Unchecked names what some pod demands, and the model does not know.
	Unchecked sets.Set[string]
}

// A resident is a pod, and where the model has it.
type resident struct {
	*watch.Pod
	// host is nil while it has none, and home is where it really is.
	host, home *host
	group      *group
	// attachments counts its volumes by their CSI driver.
	attachments map[string]int64
	// rules is set once it has been moved.
	rules *rules
}

// maxWaiting bounds the pods without a node that are placed ahead of those that move.
const maxWaiting = 200

// New models the snapshot.
func New(s *watch.Snapshot, volumes Volumes) *Cluster {
	c := &Cluster{
		snapshot: s, volumes: volumes, byName: map[string]*host{}, pods: make(map[*watch.Pod]*resident, s.PodCount),
		rules: map[rulesKey]*rules{}, shapes: map[*watch.Constraints]string{}, Unchecked: sets.New[string](),
	}
	for n := range s.Registered() {
		h := newHost(n, len(c.hosts))
		h.volumeLimits = volumes.Limits[n.Name]
		c.hosts = append(c.hosts, h)
		c.byName[n.Name] = h
		stopsPods := n.Readiness() != watch.Unknown && !n.Node.RuntimeFails()
		for _, p := range n.Pods {
			// The scheduler tries a pod again when one that is on its way out has gone.
			if leaving := p.Deleting && stopsPods && len(p.Detail().Finalizers) == 0; p.Bound && !p.Ended() && !leaving {
				c.add(p, h)
			}
		}
	}
	for _, p := range s.Unplaced() {
		untried := p.Detail().Reason == "" && p.Demands().Scheduler == ""
		if untried && !p.Deleting && !p.Ended() && len(c.waiting) < maxWaiting {
			c.waiting = append(c.waiting, c.add(p, nil))
		}
	}
	return c
}

func (c *Cluster) add(p *watch.Pod, home *host) *resident {
	r := &resident{Pod: p, home: home, attachments: c.volumes.Attachments(p)}
	r.moveTo(home)
	c.pods[p] = r
	c.enrol(r)
	return r
}

func (r *resident) moveTo(h *host) {
	if r.host != nil {
		r.host.release(r)
	}
	if r.host = h; h != nil {
		h.take(r)
	}
}

// close begins a scenario in which those nodes take no pods.
func (c *Cluster) close(nodes []string) {
	for _, h := range c.closed {
		h.closed = false
	}
	c.closed = nil
	for _, name := range nodes {
		if h := c.byName[name]; h != nil {
			h.closed = true
			c.closed = append(c.closed, h)
		}
	}
}

// shape is the same for constraints that are equal, whether or not they share memory.
func (c *Cluster) shape(constraints *watch.Constraints) string {
	if _, known := c.shapes[constraints]; !known {
		text, _ := json.Marshal(constraints) // they are API types
		c.shapes[constraints] = string(text)
	}
	return c.shapes[constraints]
}
