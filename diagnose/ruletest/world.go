// Package ruletest gives the tests of rules a small cluster to tell stories about.
package ruletest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

// A World is a cluster on a simulated clock: nodes n1 to n6, which beat every
// 10 s, a controller that marks silent ones, and the DaemonSet ns/agent.
type World struct {
	History *watch.History
	Engine  diagnose.Engine
	Now     time.Time
	Nodes   map[string]*watch.Node
	Beat    map[string]time.Time
	Silent  map[string]bool
	Skew    map[string]time.Duration
	Agent   *watch.DaemonSet
	Pods    map[string]*watch.Pod // the agent's, by node
	made    int
	// revisions holds when each template was first used.
	revisions map[uint16]time.Time
	// NoController leaves silent nodes Ready.
	NoController bool
	Latest       *diagnose.Diagnosis
}

func New() *World {
	w := &World{
		History: watch.NewHistory(), Now: time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC), Nodes: map[string]*watch.Node{},
		Beat: map[string]time.Time{}, Silent: map[string]bool{}, Skew: map[string]time.Duration{},
		Pods: map[string]*watch.Pod{},
	}
	w.Now = w.Now.Add(-24 * time.Hour)
	w.Agent = &watch.DaemonSet{
		Namespace: "ns", Name: "agent", UID: "agent", Created: w.Now, Generation: 1, Desired: 6, Updated: 6,
	}
	w.See(watch.Observation{Op: watch.Listed, DaemonSet: w.Agent})
	w.See(watch.Observation{Op: watch.Listed, Namespace: &watch.Namespace{Name: "ns"}})
	for i := range 6 {
		name := "n" + strconv.Itoa(i+1)
		w.Join(name)
		w.Pods[name] = w.newPod(name)
		w.See(watch.Observation{Op: watch.Listed, Pod: w.Pods[name]})
	}
	w.Now = w.Now.Add(24 * time.Hour)
	w.See(watch.Observation{Server: &watch.Server{Minor: 31}})
	for _, s := range watch.Streams() {
		w.Status(s, watch.Live)
	}
	w.Pass(15 * time.Second)
	return w
}

func (w *World) See(o watch.Observation) {
	o.At = w.Now
	w.History.Apply(o)
}

func (w *World) Status(s watch.Stream, state watch.State) {
	w.See(watch.Observation{Status: &watch.Status{Stream: s, State: state}})
}

// Pass lets time go by, judging every five seconds.
func (w *World) Pass(d time.Duration) {
	for end := w.Now.Add(d); w.Now.Before(end); {
		w.Now = w.Now.Add(time.Second)
		for _, name := range slices.Sorted(maps.Keys(w.Beat)) {
			switch age := w.Now.Sub(w.Beat[name]); {
			case !w.Silent[name] && age >= 10*time.Second:
				w.Renew(name)
			case age > 40*time.Second && !w.NoController && w.Nodes[name] != nil && w.Nodes[name].Readiness() != watch.Unknown:
				w.Condition(name, "Ready", "Unknown", "Kubelet stopped posting node status.")
			}
		}
		w.See(watch.Observation{Alive: true})
		if w.Now.Second()%5 == 0 || !w.Now.Before(end) {
			w.Judge()
		}
	}
}

// Hold shows the world an object of an optional source, in that source's type.
func (w *World) Hold(from *source.Source, object source.Object) {
	w.See(from.Observe(object))
	w.Status(from.Name, watch.Live)
}

// Judge diagnoses this moment.
func (w *World) Judge() { w.Latest = w.Engine.Diagnose(w.History.Snapshot(w.Now)) }

// Renew is one heartbeat.
func (w *World) Renew(name string) {
	w.Beat[name] = w.Now
	w.See(watch.Observation{Lease: &watch.Lease{Node: name, Seconds: 40, Renewed: w.Now.Add(w.Skew[name])}})
}

func (w *World) Join(name string, edits ...func(*watch.Node)) {
	w.Nodes[name], w.Beat[name] = &watch.Node{
		Name: name, UID: name, Created: w.Now, Labels: map[string]string{corev1.LabelHostname: name, "role": "ingress"},
		Conditions:  []watch.Condition{{Type: "Ready", Status: "True", Since: w.Now}},
		Identity:    watch.Identity{MachineID: "machine-" + name, SystemUUID: "uuid-" + name, BootID: "boot-" + name},
		Allocatable: watch.Resources{CPU: 4000, Memory: 16 << 30},
	}, w.Now.Add(-time.Minute)
	w.Edit(name, edits...)
}

func (w *World) Edit(name string, edits ...func(*watch.Node)) {
	n := *w.Nodes[name]
	n.Labels, n.Conditions = maps.Clone(n.Labels), slices.Clone(n.Conditions)
	for _, edit := range edits {
		edit(&n)
	}
	w.Nodes[name] = &n
	w.See(watch.Observation{Node: &n})
}

func (w *World) Remove(name string) {
	w.See(watch.Observation{Op: watch.Deleted, Node: w.Nodes[name]})
	delete(w.Nodes, name)
	w.DeletePod(name)
}

func (w *World) Condition(name, kind, status, message string) {
	w.Edit(name, w.Having(kind, status, message))
}

func (w *World) Having(kind, status, message string) func(*watch.Node) {
	return func(n *watch.Node) {
		n.Conditions = append(slices.DeleteFunc(n.Conditions, func(c watch.Condition) bool { return c.Type == kind }),
			watch.Condition{Type: kind, Status: status, Message: message, Since: w.Now})
	}
}

func Tainted(key string) func(*watch.Node) {
	return func(n *watch.Node) { n.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
}

func Labelled(key, value string) func(*watch.Node) {
	return func(n *watch.Node) { n.Labels[key] = value }
}

func Cordoned(is bool) func(*watch.Node) { return func(n *watch.Node) { n.Unschedulable = is } }

// Silence stops the nodes, and waits until they are Unknown.
func (w *World) Silence(names ...string) {
	for _, name := range names {
		w.Silent[name] = true
	}
	w.Pass(50 * time.Second)
}

func (w *World) Revive(name string) {
	w.Silent[name] = false
	w.Pass(time.Second)
	w.Condition(name, "Ready", "True", "")
	w.Pass(10 * time.Second)
}

func (w *World) Logs(name string, f watch.Fact) {
	f.Count, f.First, f.Last, f.Lines = 1, cmp.Or(f.First, w.Now), cmp.Or(f.First, w.Now),
		[]watch.LogLine{{Number: 1, Text: "a line"}}
	w.See(watch.Observation{Log: &watch.Log{Node: name, Lines: 1, Facts: []watch.Fact{f}}})
}

func (w *World) Sample(name string, ops float64) {
	load := watch.Load{Ops: ops, Bytes: 4 << 20}
	w.See(watch.Observation{
		Sample: &watch.Sample{
			Node: name, At: w.Now, HasDisk: true, Load: load, Pods: map[string]watch.Load{"ci/build": load},
		},
	})
}

func (w *World) newPod(node string) *watch.Pod {
	w.made++
	id := strconv.Itoa(w.made)
	return &watch.Pod{
		Namespace: "ns", Name: "agent-" + id, UID: id, Created: w.Now, OwnerKind: watch.KindDaemonSet, OwnerName: "agent",
		Generation: w.Agent.Generation,
		Template:   fmt.Sprint(w.Agent.Fields["image"].Exact),
		Node:       node, Bound: true, Phase: corev1.PodRunning, Ready: true, ContainersReady: true, ReadySince: w.Now,
		Rare: &watch.PodDetail{Selector: w.Agent.Selector},
	}
}

func (w *World) DeletePod(node string) {
	if p := w.Pods[node]; p != nil {
		w.See(watch.Observation{Op: watch.Deleted, Pod: p})
		delete(w.Pods, node)
	}
}

// Replace gives the node a new pod of the agent.
func (w *World) Replace(node string, edits ...func(*watch.Pod)) {
	w.DeletePod(node)
	w.Pods[node] = w.newPod(node)
	w.Update(node, edits...)
}

func (w *World) Update(node string, edits ...func(*watch.Pod)) {
	p := *w.Pods[node]
	p.Rare = new(*p.Rare)
	for _, edit := range edits {
		edit(&p)
	}
	w.Pods[node] = &p
	w.See(watch.Observation{Pod: &p})
}

func Starting(p *watch.Pod) { p.Phase, p.Ready, p.ContainersReady = corev1.PodPending, false, false }

func Running(p *watch.Pod) { p.Phase, p.Ready, p.ContainersReady = corev1.PodRunning, true, true }

func Unschedulable(p *watch.Pod) {
	Starting(p)
	p.Bound, p.Rare.Reason = false, "Unschedulable"
}

func Failed(reason string) func(*watch.Pod) {
	return func(p *watch.Pod) { Starting(p); p.Phase, p.Rare.Reason = corev1.PodFailed, reason }
}

func Selecting(key, value string) func(*watch.Pod) {
	return func(p *watch.Pod) { p.Rare.Selector = map[string]string{key: value} }
}

func Container(c watch.Container) func(*watch.Pod) {
	return func(p *watch.Pod) { Starting(p); p.Rare.Containers = []watch.Container{c} }
}

func (w *World) Neighbour(node string, edit func(*watch.Pod)) {
	p := &watch.Pod{
		Namespace: "other", Name: "big", UID: "big", Node: node, Bound: true, Phase: corev1.PodRunning, Ready: true,
	}
	edit(p)
	w.See(watch.Observation{Pod: p})
}

// Roll changes the agent's template. The digest stands for the new value of its image.
func (w *World) Roll(digest uint16, edits ...func(*watch.DaemonSet)) {
	d := *w.Agent
	d.Generation, d.Updated, d.Writer, d.Written = d.Generation+1, 0, "operator", w.Now
	d.Fields = map[string]watch.Digest{"image": {Exact: digest, Sorted: digest}}
	for _, edit := range edits {
		edit(&d)
	}
	w.Agent = &d
	w.See(watch.Observation{DaemonSet: &d})
}

func (w *World) Annotate(annotations map[string]string) {
	w.See(watch.Observation{Namespace: &watch.Namespace{Name: "ns", Selectors: annotations}})
}

func (w *World) Refuse(message string) {
	w.See(watch.Observation{
		Event: &watch.Event{
			UID: "e", Object: w.Agent.Ref(), Reason: "FailedCreate", Message: message, First: w.Now, Last: w.Now,
		},
	})
}
