package listwatch

import (
	"context"
	"errors"
	"net/url"
	"sync"

	"golang.org/x/sync/errgroup"

	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

var errEnough = errors.New("enough pods")

// preview lists the suspects' pods ahead of all the others. It only saves time, so its failures go unreported.
func (s *stream) preview(link context.Context, path string) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.previewed = true
	}()
	if s.namespace != "" {
		return
	}
	daemonSets, nodes := s.suspects.choose()
	p := &previewer{stream: s, link: link, path: path, asked: map[string]bool{}}
	p.requests.SetLimit(maxSuspectNodes)
	for _, d := range daemonSets {
		p.start(func() { p.daemonSet(d) })
	}
	for _, node := range nodes[:min(len(nodes), maxSuspectNodes/2)] {
		p.start(func() { p.node(node) })
	}
	p.start(func() {
		count := 0
		p.list(path, "fieldSelector", "status.phase=Pending", func(*watch.Pod) error {
			count++
			return words.Either(count == maxPending, errEnough, nil)
		})
	})
	_ = p.requests.Wait() // none returns an error
}

type previewer struct {
	*stream
	link     context.Context
	path     string
	requests errgroup.Group

	asking sync.Mutex
	asked  map[string]bool
}

func (p *previewer) start(request func()) {
	p.requests.Go(func() error {
		process.Guard(request)()
		return nil
	})
}

// list reports whether it has emitted every pod that the selector matches.
func (p *previewer) list(path, parameter, selector string, each func(*watch.Pod) error) bool {
	query := url.Values{"resourceVersion": {"0"}, "limit": {"10000"}, parameter: {selector}}
	meta, err := p.page(p.link, path, query, func(obj source.Object) error {
		o := p.Observe(obj)
		o.Op = watch.Listed
		p.send(p.link, p.stream, o, "")
		return each(o.Pod)
	})
	return err == nil && meta.Continue == ""
}

// daemonSet also lists the nodes that have no room for its pod, since what fills them is the cause.
func (p *previewer) daemonSet(d suspectDaemonSet) {
	var crowded []string
	asOf := p.client.Now()
	path := p.Path(p.Versions[0], d.ref.Namespace)
	if d.desired > 0 && !p.list(path, "labelSelector", d.selector, func(pod *watch.Pod) error {
		if pod.Node != "" && pod.Detail().Reason != "" && !pod.Ready {
			crowded = append(crowded, pod.Node)
		}
		return nil
	}) {
		return
	}
	p.send(p.link, p.stream, watch.Observation{Preview: &watch.Preview{Of: d.ref, AsOf: asOf}}, "")
	var nodes sync.WaitGroup
	for _, node := range crowded[:min(len(crowded), maxSuspectNodes)] {
		nodes.Go(process.Guard(func() { p.node(node) }))
	}
	nodes.Wait()
}

func (p *previewer) node(name string) {
	p.asking.Lock()
	again := p.asked[name] || len(p.asked) == maxSuspectNodes
	if !again {
		p.asked[name] = true
	}
	p.asking.Unlock()
	asOf := p.client.Now()
	if !again && p.list(p.path, "fieldSelector", "spec.nodeName="+name, func(*watch.Pod) error { return nil }) {
		p.send(p.link, p.stream, watch.Observation{Preview: &watch.Preview{Of: watch.NodeRef(name), AsOf: asOf}}, "")
	}
}
