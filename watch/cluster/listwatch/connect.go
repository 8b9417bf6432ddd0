package listwatch

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/words"
)

// connectLimit allows for a handshake over a slow link.
const connectLimit = 8 * time.Second

// connect logs in and learns what kind of server this is.
func (w *watcher) connect(link context.Context) error {
	if err := w.login(link); err != nil {
		return err
	}
	c := w.client
	limit, address := c.Timeout(connectLimit), c.Address()
	read := func(path string, into any) error {
		body, err := c.Fetch(link, path, nil, 1<<20, limit)
		if err == nil && json.Unmarshal(body, into) != nil {
			return fmt.Errorf("%s does not answer like a Kubernetes API server; check the address in the kubeconfig", address)
		}
		if status := transport.Code(err); status == http.StatusForbidden || status == http.StatusNotFound {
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
	both.Wait()
	if err != nil {
		return err
	}
	c.Plugin.Verdict(true)

	server := watch.Server{
		Context: c.Target.Context, Title: c.Target.Title, ID: string(system.UID), Version: info.GitVersion,
		OpenShift: projects.Name != "",
	}
	server.Kubectl = watch.Verbatim(words.Command(c.Target.Kubectl...))
	if server.ID == "" {
		server.ID = address
	}
	if v, err := utilversion.ParseGeneric(info.GitVersion); err == nil {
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
	if w.Grace > 0 {
		server.Grace = watch.Grace{Period: w.Grace, Source: "--grace"}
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

var latencyProfiles = map[string]time.Duration{
	"MediumUpdateAverageReaction": 2 * time.Minute, "LowUpdateSlowReaction": 5 * time.Minute,
}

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
				switch state := s.status.State; {
				case done.Err() != nil || reason == "":
				case state == watch.Stale:
					s.setStatus(watch.Stale, reason)
				case state == watch.Loading || state == watch.Failed:
					s.setStatus(watch.Loading, reason)
				}
			}
			w.mu.Unlock()
		}
	}()
	return w.client.Login(link, func(text string) {
		mu.Lock()
		defer mu.Unlock()
		said = text
	})
}
