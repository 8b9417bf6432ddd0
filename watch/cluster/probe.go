package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"kubevitals/internal/words"
	"kubevitals/watch"
	"kubevitals/watch/internal/slim"
)

const (
	// After probeAfter without a heartbeat from anywhere we ask the server, which has probeLimit to answer.
	probeAfter = 2500 * time.Millisecond
	probeLimit = 5 * time.Second
	// connectLimit allows for a handshake over a slow link.
	connectLimit = 8 * time.Second
)

// connect logs in and learns what kind of server this is.
func (w *watcher) connect(link context.Context) error {
	if err := w.login(link); err != nil {
		return err
	}
	c := w.conn
	c.mu.Lock()
	limit, address := c.timeout(connectLimit), c.base.String()
	c.mu.Unlock()
	read := func(path string, into any) error {
		body, err := c.fetch(link, path, nil, 1<<20, limit)
		if err == nil && json.Unmarshal(body, into) != nil {
			return fmt.Errorf("%s does not answer like a Kubernetes API server; check the address in the kubeconfig", address)
		}
		if status := code(err); status == http.StatusForbidden || status == http.StatusNotFound {
			return nil
		}
		return err
	}
	var info struct{ GitVersion string }
	if err := read("/version", &info); err != nil {
		return err
	}
	// Reading kube-system also proves that etcd answers: caches would serve lists without it.
	var system metav1.PartialObjectMetadata
	var projects metav1.APIGroup
	var both sync.WaitGroup
	both.Go(func() { _ = read("/apis/project.openshift.io", &projects) })
	err := read("/api/v1/namespaces/kube-system", &system)
	if both.Wait(); err != nil {
		return err
	}
	c.plugin.verdict(true)

	server := watch.Server{Context: c.target.Context, ID: string(system.UID), Version: info.GitVersion, OpenShift: projects.Name != ""}
	server.Kubectl = words.Command(c.target.Kubectl...)
	if server.ID == "" {
		server.ID = address
	}
	if v, err := version.ParseGeneric(info.GitVersion); err == nil {
		server.Minor = int(v.Minor())
	}
	if server.OpenShift {
		var config struct {
			Spec struct{ WorkerLatencyProfile, DefaultNodeSelector string }
		}
		_ = read("/apis/config.openshift.io/v1/nodes/cluster", &config)
		_ = read("/apis/config.openshift.io/v1/schedulers/cluster", &config)
		profile := config.Spec.WorkerLatencyProfile
		if period := latencyProfiles[profile]; period > 0 {
			server.Grace = watch.Grace{Period: period, Source: "the worker latency profile " + profile}
		}
		server.DefaultSelector = config.Spec.DefaultNodeSelector
	}
	if c.options.Grace > 0 {
		server.Grace = watch.Grace{Period: c.options.Grace, Source: "--grace"}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if server.ID != w.server.ID { // a cluster rebuilt at the same address
		for _, s := range w.streams {
			s.version = ""
		}
	}
	if server != w.server {
		w.server = server
		w.emit(watch.Observation{At: c.Now(), Server: &server})
		w.tick()
	}
	return nil
}

var latencyProfiles = map[string]time.Duration{"MediumUpdateAverageReaction": 2 * time.Minute, "LowUpdateSlowReaction": 5 * time.Minute}

// login shows what a slow plugin says, in place of the streams' status.
func (w *watcher) login(link context.Context) error {
	var mu sync.Mutex
	var said string
	done, finish := context.WithCancel(link)
	defer finish()
	go func() {
		for sleep(done, time.Second) {
			mu.Lock()
			reason := said
			mu.Unlock()
			w.mu.Lock()
			for _, s := range w.streams {
				if state := s.status.State; done.Err() == nil && reason != "" && (state == watch.Stale || !s.loaded && state != watch.Unserved) {
					s.setStatus(map[bool]watch.State{true: watch.Stale, false: watch.Loading}[s.loaded], reason)
				}
			}
			w.mu.Unlock()
		}
	}()
	return w.conn.login(link, func(text string) {
		mu.Lock()
		defer mu.Unlock()
		said = text
	})
}

// guard returns when the link can no longer be trusted. While heartbeats flow
// they are proof enough, and it sends nothing.
func (w *watcher) guard(link context.Context) error {
	proved := w.conn.Now()
	for sleep(link, time.Second/2) {
		if w.conn.plugin.expired() {
			if err := w.login(link); err != nil {
				return err
			}
		}
		s, path, good := w.witness()
		if good.After(proved) {
			proved = good
		}
		if s == nil || w.conn.Now().Sub(proved) < probeAfter {
			continue
		}
		before := w.traffic.Load()
		err := w.probe(link, s, path)
		_, slow := errors.AsType[silence](err)
		// On a slow link a long list can crowd the probe out, and hanging up would start it again.
		if err != nil && (!slow || w.traffic.Load() == before) && code(err) != http.StatusForbidden {
			return err
		}
		proved = w.conn.Now()
	}
	return context.Cause(link)
}

// witness picks the stream to probe, the one that carries heartbeats if we have it.
func (w *watcher) witness() (s *stream, path string, heard time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range []watch.Stream{watch.Leases, watch.Nodes, watch.DaemonSets, watch.Pods} {
		for _, s := range w.streams {
			if s.name == name && s.loaded {
				return s, s.endpoint, s.heard
			}
		}
	}
	return nil, "", time.Time{}
}

// probe reads a few objects past every cache. That tests the link, the server
// and etcd, and shows whether the watch has missed a change.
func (w *watcher) probe(link context.Context, s *stream, path string) error {
	ctx, cancel := context.WithTimeoutCause(link, probeLimit, silence(probeLimit))
	defer cancel()
	limit := "20"
	if s.name != watch.Leases {
		limit = "3"
	}
	resp, err := w.conn.get(ctx, path, url.Values{"limit": {limit}}, acceptProtobuf)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var newest uint64
	if _, err := newReader(s.name, resp.Header.Get("Content-Type"), resp.Body, 4<<10).list(func(obj slim.Object) error {
		v, _ := strconv.ParseUint(obj.GetResourceVersion(), 10, 64)
		newest = max(newest, v)
		return nil
	}); err != nil {
		return causeOr(ctx, err)
	}
	w.mu.Lock()
	s.wanted = newest
	abort := s.abort
	w.mu.Unlock()
	if s.behind() && sleep(link, 2*time.Second) && s.behind() {
		abort(errBehind)
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.checkAwake(); s.status.State == watch.Live && link.Err() == nil {
		w.emit(watch.Observation{At: w.conn.Now(), Alive: true})
	}
	return nil
}

// Ping makes one read past the server's caches, and explains it if that fails.
func (c *Conn) Ping(ctx context.Context) error {
	_, err := c.fetch(ctx, "/api/v1/namespaces/kube-system", nil, 1<<20, probeLimit)
	if status := code(err); err == nil || status == http.StatusForbidden || status == http.StatusNotFound {
		return nil
	}
	return errors.New(c.explain(err))
}
