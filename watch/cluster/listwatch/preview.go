package listwatch

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/source"
)

// errEnough ends a list early.
var errEnough = errors.New("enough pods")

// keepVersion tells send to leave the stream's resourceVersion as it is.
const keepVersion = ""

// preview lists the pods of the nodes and DaemonSets that look unwell, ahead of the full list of pods. It only saves
// time, so its failures go unreported.
func (s *stream) preview(link context.Context, path string) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.previewed = true
	}()
	if s.namespace != "" { // A stream that is confined to one namespace gets no preview.
		return
	}
	requests, _ := process.NewGroup(link, maxSuspectNodes)
	p := &previewer{stream: s, link: link, path: path, requests: requests, asked: map[string]bool{}}
	if s.Scope != nil { // Nobody looks at a screen meanwhile, so the suspects can wait for the full list.
		p.scope()
		s.Scope.AwaitRest(link)
		return
	}
	daemonSets, nodes := s.suspects.choose()
	for _, d := range daemonSets {
		p.start(func() { p.daemonSet(d) })
	}
	// The other half of the limit is left for the nodes that have refused a daemon pod.
	for _, node := range nodes[:min(len(nodes), maxSuspectNodes/2)] {
		p.start(func() { p.node(node) })
	}
	p.start(p.pendingPods)
	_ = p.requests.Wait() // none returns an error
}

// A previewer makes the requests of one preview.
type previewer struct {
	*stream
	link     context.Context
	path     string
	requests process.Group

	asking sync.Mutex      // guards asked
	asked  map[string]bool // the nodes whose pods have been requested
}

func (p *previewer) start(request func()) {
	p.requests.Go(func() error {
		request()
		return nil
	})
}

// list emits the pods that the selector matches, and reports whether it got them all. parameter is
// "labelSelector" or "fieldSelector". An error from each ends the list.
func (p *previewer) list(path, parameter, selector string, each func(*watch.Pod) error) bool {
	query := url.Values{"resourceVersion": {"0"}, "limit": {"10000"}, parameter: {selector}}
	meta, err := p.listPage(p.link, path, query, func(obj source.Object) error {
		o := p.Observe(obj)
		o.Op = watch.Listed
		p.send(p.link, p.stream, o, keepVersion)
		return each(o.Pod)
	})
	return err == nil && meta.Continue == ""
}

// daemonPodLabel is a label that the controller gives to every daemon pod.
const daemonPodLabel = "pod-template-generation"

// scope lists the pods that the scope asks for, and then announces that no more are coming.
func (p *previewer) scope() {
	daemonSets, nodes := p.suspects.inScope(p.Scope)
	if len(daemonSets) > 0 {
		p.start(func() { p.daemonSetsOfScope(daemonSets) })
	}
	for _, node := range nodes {
		p.start(func() { p.node(node) })
	}
	_ = p.requests.Wait() // none returns an error
	p.announce(ScopePods, p.client.Now())
}

// daemonSetsOfScope lists the pods of those DaemonSets in one request.
func (p *previewer) daemonSetsOfScope(daemonSets []listedDaemonSet) {
	path := p.Path(p.Versions[0], p.Scope.PodsOf.Namespace)
	selector := daemonPodLabel
	if len(daemonSets) == 1 {
		path = p.Path(p.Versions[0], daemonSets[0].ref.Namespace)
		selector = daemonSets[0].selector
	}
	asOf := p.client.Now()
	if complete := p.list(path, "labelSelector", selector, func(*watch.Pod) error { return nil }); !complete {
		return
	}
	for _, d := range daemonSets {
		p.announce(d.ref, asOf)
	}
}

// pendingPods lists up to maxPending pods that do not run yet.
func (p *previewer) pendingPods() {
	count := 0
	p.list(p.path, "fieldSelector", "status.phase=Pending", func(*watch.Pod) error {
		count++
		if count == maxPending {
			return errEnough
		}
		return nil
	})
}

// daemonSet lists a DaemonSet's pods. It also lists the pods of each node that has refused one of them, since
// what fills that node is the cause.
func (p *previewer) daemonSet(d listedDaemonSet) {
	var crowded []string
	noteCrowded := func(pod *watch.Pod) error {
		// The kubelet or the scheduler gives a pod a Reason when it refuses the pod.
		if pod.Node != "" && pod.Detail().Reason != "" && !pod.Ready {
			crowded = append(crowded, pod.Node)
		}
		return nil
	}
	asOf := p.client.Now()
	if d.desired > 0 { // A DaemonSet that wants no pods is announced without a request.
		path := p.Path(p.Versions[0], d.ref.Namespace)
		if complete := p.list(path, "labelSelector", d.selector, noteCrowded); !complete {
			return
		}
	}
	p.announce(d.ref, asOf)
	slices.Sort(crowded) // A finding speaks of its first node.
	var nodes sync.WaitGroup
	for _, node := range crowded[:min(len(crowded), maxSuspectNodes)] {
		nodes.Go(process.Guard(func() { p.node(node) }))
	}
	nodes.Wait()
}

// node lists a node's pods, unless they have been requested before or too many nodes have.
func (p *previewer) node(name string) {
	p.asking.Lock()
	skip := p.asked[name] || len(p.asked) == maxSuspectNodes
	if !skip {
		p.asked[name] = true
	}
	p.asking.Unlock()
	if skip {
		return
	}
	asOf := p.client.Now()
	complete := p.list(p.path, "fieldSelector", "spec.nodeName="+name, func(*watch.Pod) error { return nil })
	if complete {
		p.announce(watch.NodeRef(name), asOf)
	}
}

// announce emits that all the pods of a node or a DaemonSet have been listed.
func (p *previewer) announce(of watch.Ref, asOf time.Time) {
	p.send(p.link, p.stream, watch.Observation{Preview: &watch.Preview{Of: of, AsOf: asOf}}, keepVersion)
}
