package poll

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/words"
)

var (
	errNoPodLogs = errors.New("needs get on pods/log")
	errLogGone   = errors.New("the node no longer has that run's log")
)

// A Container names one of a pod's.
type Container struct {
	Pod  watch.Ref
	Name string
}

// ContainerLog returns the last lines of its present run, or of the one before. They are not masked yet.
func (c Poller) ContainerLog(ctx context.Context, of Container, previous bool, lines int) (string, error) {
	query := url.Values{"container": {of.Name}, "tailLines": {strconv.Itoa(lines)},
		"previous": {strconv.FormatBool(previous)}}
	text, err := c.Fetch(ctx, "/api/v1/namespaces/"+of.Pod.Namespace+"/pods/"+of.Pod.Name+"/log", query, logBytes,
		inspectLimit)
	if r, ok := errors.AsType[*transport.Refusal](err); ok && r.Code == http.StatusForbidden &&
		strings.Contains(r.Message, "pods/log") {
		return "", errNoPodLogs
	}
	// The kubelet says this with 200 OK, once it has removed the container.
	if err == nil && bytes.HasPrefix(text, []byte("unable to retrieve container logs")) {
		return "", errLogGone
	}
	// Our limit cuts off the end, which matters most, so ask for as many lines as will fit.
	if fewer := bytes.Count(text, []byte("\n")) / 2; err == nil && len(text) == logBytes && 0 < fewer && fewer < lines {
		return c.ContainerLog(ctx, of, previous, fewer)
	}
	return string(text), err
}

// A crashed container is one whose last words are wanted.
type crashed struct {
	Container
	uid      string
	restarts int32
}

func (c Poller) crash(ctx context.Context, of crashed) (*watch.Crash, int, error) {
	text, err := c.ContainerLog(ctx, of.Container, true, words.TailLines)
	if errors.Is(err, errLogGone) || transport.Code(err) == http.StatusBadRequest { // it may have only just ended again
		if current, again := c.ContainerLog(ctx, of.Container, false, words.TailLines); again == nil {
			text, err = current, nil
		}
	}
	crash := &watch.Crash{Pod: of.uid, Container: of.Name, Restarts: of.restarts}
	if crash.Line, crash.Sure = words.TellingLine(text); err != nil {
		crash.Err = err.Error()
	}
	return crash, len(text), err
}

// addCrashes asks about each crashing control-plane pod, and two of each DaemonSet's, once for each restart.
func (r *round) addCrashes() {
	const perDaemonSet = 2
	if r.layout != r.s.Layout {
		r.layout, r.masters = r.s.Layout, r.s.ControlPlaneNodes()
	}
	for _, name := range r.masters {
		for _, p := range r.s.Node(name).Pods {
			if p.Static() {
				r.addCrash(p)
			}
		}
	}
	for _, d := range r.s.DaemonSets {
		if d.Ready >= d.Desired {
			continue // which spares a look at each of its pods
		}
		var failing []*watch.Pod
		for _, p := range d.Pods {
			if p.Failing() != nil && r.s.Node(p.Node) != nil && r.s.Node(p.Node).Readiness() != watch.Unknown {
				failing = append(failing, p)
			}
		}
		slices.SortFunc(failing, func(a, b *watch.Pod) int { return strings.Compare(a.Node, b.Node) })
		for _, p := range failing[:min(len(failing), perDaemonSet)] {
			r.addCrash(p)
		}
	}
}

func (r *round) addCrash(p *watch.Pod) {
	c := p.Failing()
	if c == nil || c.ExitMessage != "" {
		return
	}
	if read := r.s.Crashes[p.UID]; read == nil || read.Restarts != c.Restarts || read.Err != "" {
		r.add(task{question: askCrash, crashed: crashed{Container{p.Ref(), c.Name}, p.UID, c.Restarts}}, crashEvery, troubled)
	}
}
