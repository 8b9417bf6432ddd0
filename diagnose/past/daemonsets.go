package past

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// This file finds the times for which a DaemonSet's pods failed. The kubelets' warnings tell of that for an hour, also
// for pods that a rollback has since replaced. After that only the last exits of the present pods are left.

const (
	// minFailure is how long a pod must have failed. Many do for a moment, while what they need comes up.
	minFailure = time.Minute
	// loopRestarts is how often a container must have restarted to have been in a loop.
	loopRestarts = 3
	// longestBackOff is the longest that a kubelet waits before it tries a container again.
	longestBackOff = 5 * time.Minute
)

// A podFailure is a stretch of time in which one daemon pod did not work.
type podFailure struct {
	watch.Span
	node, pod string
	// container is its state at that time.
	container    watch.Container
	startUnknown bool
}

// A daemonFailure is the failures of one DaemonSet's pods that came together.
type daemonFailure struct {
	watch.Span
	daemonSet *watch.DaemonSet
	pods      []podFailure
}

// daemonFailures lists the failures that were over within the span.
func daemonFailures(s *watch.Snapshot, past watch.Span) []daemonFailure {
	warnings := warningsByDaemonSet(s)
	var failures []daemonFailure
	for _, d := range s.DaemonSets {
		pods := failuresInWarnings(d, warnings[d.Ref()])
		pods = append(pods, failuresInExits(d, pods)...)
		pods = slices.DeleteFunc(pods, func(f podFailure) bool { return !past.Contains(f.To) || cameWithNode(s, f) })
		slices.SortFunc(pods, func(a, b podFailure) int { return cmp.Or(a.To.Compare(b.To), cmp.Compare(a.pod, b.pod)) })
		areApart := func(a, b podFailure) bool { return b.From.Sub(a.To) > longestBackOff }
		for _, together := range splitAtPauses(pods, areApart) {
			failure := daemonFailure{Span: together[0].Span, daemonSet: d.DaemonSet, pods: together}
			for _, f := range together {
				failure.Span = failure.Union(f.Span)
			}
			// Restarts add up over months, so one pod's last exit alone shows no loop.
			if !failure.startUnknown() || len(together) >= facts.MinTogether {
				failures = append(failures, failure)
			}
		}
	}
	return failures
}

func (f daemonFailure) startUnknown() bool {
	return !slices.ContainsFunc(f.pods, func(p podFailure) bool { return !p.startUnknown })
}

// warningsByDaemonSet sorts the warnings about pods by the DaemonSet that their pods' names point to.
func warningsByDaemonSet(s *watch.Snapshot) map[watch.Ref][]*watch.Signal {
	warnings := map[watch.Ref][]*watch.Signal{}
	for _, signal := range s.Signals {
		dash := strings.LastIndexByte(signal.Object.Name, '-')
		if signal.Object.Kind == watch.KindPod && dash > 0 && signal.Node != "" {
			owner := watch.Ref{Kind: watch.KindDaemonSet, Namespace: signal.Object.Namespace, Name: signal.Object.Name[:dash]}
			warnings[owner] = append(warnings[owner], signal)
		}
	}
	return warnings
}

// failuresInWarnings reads the back-offs and failed pulls of pods that have since recovered, or been replaced.
func failuresInWarnings(d *watch.DaemonSetRecord, warnings []*watch.Signal) []podFailure {
	var failures []podFailure
	for _, w := range warnings {
		f := podFailure{Span: watch.Span{From: w.First, To: w.Last}, node: w.Node, pod: w.Object.Name}
		switch {
		case strings.HasPrefix(w.Example, "Back-off restarting failed container"):
			f.container = watch.Container{Waiting: "CrashLoopBackOff"}
		case strings.HasPrefix(w.Example, "Failed to pull image"):
			_, quoted, _ := strings.Cut(w.Example, `"`)
			image, _, _ := strings.Cut(quoted, `"`)
			f.container = watch.Container{Waiting: "ErrImagePull", Image: image, Message: w.Example}
		default:
			continue
		}
		i := slices.IndexFunc(d.Pods, func(p *watch.Pod) bool { return p.Node == w.Node })
		if i < 0 || !d.Pods[i].Ready {
			continue // It may still be failing, and then the live rules have it.
		}
		successor := d.Pods[i]
		if wait := successor.ReadyChanged.Sub(f.To); wait > 0 && wait < longestBackOff+minFailure {
			f.To = successor.ReadyChanged
		}
		if exit, found := lastFailedExit(successor); found && successor.Name == f.pod && f.container.Image == "" {
			f.container = exit
		}
		if f.Length() >= minFailure {
			failures = append(failures, f)
		}
	}
	return failures
}

// failuresInExits finds the Ready pods whose last exit looks like the end of a crash loop, and is not among the known.
func failuresInExits(d *watch.DaemonSetRecord, known []podFailure) []podFailure {
	var failures []podFailure
	for _, p := range d.Pods {
		exit, found := lastFailedExit(p)
		if !found || !p.Ready || slices.ContainsFunc(known, func(f podFailure) bool { return f.pod == p.Name }) {
			continue
		}
		if wait := p.ReadyChanged.Sub(exit.ExitedAt); wait > 0 && wait < longestBackOff+minFailure {
			span := watch.Span{From: exit.ExitedAt, To: p.ReadyChanged}
			failures = append(failures, podFailure{Span: span, node: p.Node, pod: p.Name, container: exit, startUnknown: true})
		}
	}
	return failures
}

// lastFailedExit returns a container that has often restarted and last failed soon after its start, as it was then.
func lastFailedExit(p *watch.Pod) (c watch.Container, found bool) {
	for _, c := range p.Detail().Containers {
		if c.Restarts >= loopRestarts && c.ShortRun && c.ExitCode != 0 && c.Exit != "Unknown" { // A reboot gives Unknown.
			c.Waiting = "CrashLoopBackOff"
			return c, true
		}
	}
	return watch.Container{}, false
}

// cameWithNode reports whether the pod failed only until shortly after its node had joined or come back.
func cameWithNode(s *watch.Snapshot, f podFailure) bool {
	n := s.Node(f.node)
	if !n.IsRegistered() {
		return true
	}
	ready := n.Node.Condition("Ready").Since
	return watch.Span{From: ready, To: ready.Add(facts.JoinPatience)}.Contains(f.To)
}

// daemonScene returns the scene of a DaemonSet's failure.
func daemonScene(s *watch.Snapshot, f daemonFailure) *Scene {
	ref := f.daemonSet.Ref()
	whole := trouble{
		Span: f.Span, state: "Failing", startUnknown: f.startUnknown(),
		sources: []watch.Witness{watch.FromCluster}, resolution: clusterResolution,
	}
	return &Scene{
		Span: f.Span, Key: fmt.Sprint(ref, f.To.Unix()), daemonSet: ref, troubles: []trouble{whole},
		Script: func(yield func(watch.Observation) bool) { daemonScript(s, f).play(yield) },
	}
}

// daemonScript has a working pod on each node that the DaemonSet runs on, and then lets those fail that did.
func daemonScript(s *watch.Snapshot, f daemonFailure) *script {
	sc := newScript(s, f.From.Add(-lead), watch.Nodes, watch.Pods, watch.DaemonSets, watch.Namespaces)
	// The script has only nodes on which it runs, so it needs no selector.
	d := &watch.DaemonSet{
		Namespace: f.daemonSet.Namespace, Name: f.daemonSet.Name, UID: f.daemonSet.UID, Created: sc.start.Add(-facts.Recent),
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
	}
	sc.list(watch.Observation{DaemonSet: d})
	podOn := func(node, name string) *watch.Pod {
		return workingPod(&watch.Pod{
			Namespace: d.Namespace, Name: name, UID: node, Created: d.Created, Node: node, Bound: true,
			OwnerKind: watch.KindDaemonSet, OwnerName: d.Name,
		})
	}
	if record := s.DaemonSet(d.Ref()); record != nil {
		for _, p := range record.Pods {
			if n := s.Node(p.Node); n != nil && existedAt(n, f.To) {
				sc.list(watch.Observation{Node: healthyNode(n, sc.start)})
				sc.list(watch.Observation{Pod: podOn(p.Node, p.Name)})
			}
		}
	}
	for _, failure := range f.pods {
		failing := podOn(failure.node, failure.pod)
		failing.Created = failure.From
		failing.Ready = false
		failing.ContainersReady = false
		failing.ReadyChanged = failure.From
		failing.Details = &watch.PodDetail{Containers: []watch.Container{failure.container}}
		sc.add(failure.From, watch.Observation{Op: watch.Listed, Pod: failing})
		sc.add(failure.To, watch.Observation{Op: watch.Listed, Pod: podOn(failure.node, failure.pod)})
		sc.judge(failure.To.Add(-instant))
	}
	sc.judge(f.To.Add(aftermath))
	return sc
}
