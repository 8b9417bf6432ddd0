package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

// A world is a cluster on a simulated clock: nodes n1 to n6, which beat every
// 10 s, a controller that marks silent ones, and the DaemonSet ns/agent.
type world struct {
	history *watch.History
	engine  Engine
	now     time.Time
	nodes   map[string]*watch.Node
	beat    map[string]time.Time
	silent  map[string]bool
	skew    map[string]time.Duration
	agent   *watch.DaemonSet
	pods    map[string]*watch.Pod // the agent's, by node
	made    int
	// noController leaves silent nodes Ready.
	noController bool
	latest       *Diagnosis
}

func newWorld() *world {
	w := &world{
		history: watch.NewHistory(), now: time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC), nodes: map[string]*watch.Node{},
		beat: map[string]time.Time{}, silent: map[string]bool{}, skew: map[string]time.Duration{}, pods: map[string]*watch.Pod{},
	}
	w.now = w.now.Add(-24 * time.Hour)
	w.agent = &watch.DaemonSet{Namespace: "ns", Name: "agent", UID: "agent", Created: w.now, Generation: 1, Desired: 6, Updated: 6}
	w.see(watch.Observation{Op: watch.Listed, DaemonSet: w.agent})
	w.see(watch.Observation{Op: watch.Listed, Namespace: &watch.Namespace{Name: "ns"}})
	for i := range 6 {
		name := "n" + strconv.Itoa(i+1)
		w.join(name)
		w.pods[name] = w.newPod(name)
		w.see(watch.Observation{Op: watch.Listed, Pod: w.pods[name]})
	}
	w.now = w.now.Add(24 * time.Hour)
	w.see(watch.Observation{Server: &watch.Server{Minor: 31}})
	for _, s := range watch.Streams() {
		w.status(s, watch.Live)
	}
	w.pass(15 * time.Second)
	return w
}

func (w *world) see(o watch.Observation) {
	o.At = w.now
	w.history.Apply(o)
}

func (w *world) status(s watch.Stream, state watch.State) {
	w.see(watch.Observation{Status: &watch.Status{Stream: s, State: state}})
}

// pass lets time go by, judging every five seconds.
func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(time.Second)
		for _, name := range slices.Sorted(maps.Keys(w.beat)) {
			switch age := w.now.Sub(w.beat[name]); {
			case !w.silent[name] && age >= 10*time.Second:
				w.beat[name] = w.now
				w.see(watch.Observation{Lease: &watch.Lease{Node: name, Seconds: 40, Renewed: w.now.Add(w.skew[name])}})
			case age > 40*time.Second && !w.noController && w.nodes[name] != nil && w.nodes[name].Readiness() != watch.Unknown:
				w.condition(name, "Ready", "Unknown", "Kubelet stopped posting node status.")
			}
		}
		w.see(watch.Observation{Alive: true})
		if w.now.Second()%5 == 0 || !w.now.Before(end) {
			w.latest = w.engine.Diagnose(w.history.Snapshot(w.now))
		}
	}
}

func (w *world) join(name string, edits ...func(*watch.Node)) {
	w.nodes[name], w.beat[name] = &watch.Node{
		Name: name, UID: name, Created: w.now, Labels: map[string]string{corev1.LabelHostname: name, "role": "ingress"},
		Conditions:  []watch.Condition{{Type: "Ready", Status: "True", Since: w.now}},
		Identity:    watch.Identity{MachineID: "machine-" + name, SystemUUID: "uuid-" + name, BootID: "boot-" + name},
		Allocatable: watch.Resources{CPU: 4000, Memory: 16 << 30},
	}, w.now.Add(-time.Minute)
	w.edit(name, edits...)
}

func (w *world) edit(name string, edits ...func(*watch.Node)) {
	n := *w.nodes[name]
	n.Labels, n.Conditions = maps.Clone(n.Labels), slices.Clone(n.Conditions)
	for _, edit := range edits {
		edit(&n)
	}
	w.nodes[name] = &n
	w.see(watch.Observation{Node: &n})
}

func (w *world) remove(name string) {
	w.see(watch.Observation{Op: watch.Deleted, Node: w.nodes[name]})
	delete(w.nodes, name)
	w.deletePod(name)
}

func (w *world) condition(name, kind, status, message string) {
	w.edit(name, w.having(kind, status, message))
}

func (w *world) having(kind, status, message string) func(*watch.Node) {
	return func(n *watch.Node) {
		n.Conditions = append(slices.DeleteFunc(n.Conditions, func(c watch.Condition) bool { return c.Type == kind }),
			watch.Condition{Type: kind, Status: status, Message: message, Since: w.now})
	}
}

func tainted(key string) func(*watch.Node) {
	return func(n *watch.Node) { n.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
}

func labelled(key, value string) func(*watch.Node) {
	return func(n *watch.Node) { n.Labels[key] = value }
}

func cordoned(is bool) func(*watch.Node) { return func(n *watch.Node) { n.Unschedulable = is } }

// silence stops the nodes, and waits until they are Unknown.
func (w *world) silence(names ...string) {
	for _, name := range names {
		w.silent[name] = true
	}
	w.pass(50 * time.Second)
}

func (w *world) revive(name string) {
	w.silent[name] = false
	w.pass(time.Second)
	w.condition(name, "Ready", "True", "")
	w.pass(10 * time.Second)
}

func (w *world) logs(name string, f watch.Fact) {
	f.Count, f.First, f.Last, f.Lines = 1, cmp.Or(f.First, w.now), cmp.Or(f.First, w.now), []watch.LogLine{{Number: 1, Text: "a line"}}
	w.see(watch.Observation{Log: &watch.Log{Node: name, Lines: 1, Facts: []watch.Fact{f}}})
}

func (w *world) sample(name string, ops float64) {
	load := watch.Load{Ops: ops, Bytes: 4 << 20}
	w.see(watch.Observation{Sample: &watch.Sample{Node: name, At: w.now, HasDisk: true, Load: load, Pods: map[string]watch.Load{"ci/build": load}}})
}

func (w *world) newPod(node string) *watch.Pod {
	w.made++
	id := strconv.Itoa(w.made)
	return &watch.Pod{
		Namespace: "ns", Name: "agent-" + id, UID: id, Created: w.now, OwnerKind: watch.KindDaemonSet, OwnerName: "agent", Generation: w.agent.Generation,
		Template: fmt.Sprint(w.agent.Fields["image"].Exact),
		Node:     node, Bound: true, Phase: corev1.PodRunning, Ready: true, ContainersReady: true, ReadySince: w.now,
		Rare: &watch.PodDetail{Selector: w.agent.Selector},
	}
}

func (w *world) deletePod(node string) {
	if p := w.pods[node]; p != nil {
		w.see(watch.Observation{Op: watch.Deleted, Pod: p})
		delete(w.pods, node)
	}
}

// replace gives the node a new pod of the agent.
func (w *world) replace(node string, edits ...func(*watch.Pod)) {
	w.deletePod(node)
	w.pods[node] = w.newPod(node)
	w.update(node, edits...)
}

func (w *world) update(node string, edits ...func(*watch.Pod)) {
	p := *w.pods[node]
	p.Rare = new(*p.Rare)
	for _, edit := range edits {
		edit(&p)
	}
	w.pods[node] = &p
	w.see(watch.Observation{Pod: &p})
}

func starting(p *watch.Pod) { p.Phase, p.Ready, p.ContainersReady = corev1.PodPending, false, false }
func running(p *watch.Pod)  { p.Phase, p.Ready, p.ContainersReady = corev1.PodRunning, true, true }

func unschedulable(p *watch.Pod) {
	starting(p)
	p.Bound, p.Rare.Reason = false, "Unschedulable"
}

func failed(reason string) func(*watch.Pod) {
	return func(p *watch.Pod) { starting(p); p.Phase, p.Rare.Reason = corev1.PodFailed, reason }
}

func selecting(key, value string) func(*watch.Pod) {
	return func(p *watch.Pod) { p.Rare.Selector = map[string]string{key: value} }
}

func container(c watch.Container) func(*watch.Pod) {
	return func(p *watch.Pod) { starting(p); p.Rare.Containers = []watch.Container{c} }
}

func (w *world) neighbour(node string, edit func(*watch.Pod)) {
	p := &watch.Pod{Namespace: "other", Name: "big", UID: "big", Node: node, Bound: true, Phase: corev1.PodRunning, Ready: true}
	edit(p)
	w.see(watch.Observation{Pod: p})
}

// roll changes the agent's template. The digest stands for the new value of its image.
func (w *world) roll(digest uint16, edits ...func(*watch.DaemonSet)) {
	d := *w.agent
	d.Generation, d.Updated, d.Writer, d.Written = d.Generation+1, 0, "operator", w.now
	d.Fields = map[string]watch.Digest{"image": {Exact: digest, Sorted: digest}}
	for _, edit := range edits {
		edit(&d)
	}
	w.agent = &d
	w.see(watch.Observation{DaemonSet: &d})
}

func (w *world) annotate(annotations map[string]string) {
	w.see(watch.Observation{Namespace: &watch.Namespace{Name: "ns", Selectors: annotations}})
}

func (w *world) refuse(message string) {
	w.see(watch.Observation{Event: &watch.Event{UID: "e", Object: w.agent.Ref(), Reason: "FailedCreate", Message: message, First: w.now, Last: w.now}})
}

// alarms lists all that has ever been above info.
func (w *world) alarms() []*Finding {
	return slices.DeleteFunc(w.latest.All(), func(f *Finding) bool { return f.Severity == Info })
}

// roots lists the stories that are above info now.
func (w *world) roots() (ids []string) {
	for _, f := range w.latest.Findings {
		if f.Cause == "" && f.Severity != Info {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

func list(findings []*Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("\n  %s %s: %s (under %s)", f.Severity, f.ID, f.Summary, f.Cause)
	}
	return text
}
