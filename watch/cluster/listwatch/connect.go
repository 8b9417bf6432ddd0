package listwatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

// connectLimit allows for a handshake over a slow link.
const connectLimit = 8 * time.Second

// maxSmallReply bounds the reply to a request for one object.
const maxSmallReply = 1 << 20

// connect logs in, learns what kind of server this is, and emits that if it is news.
// link is the context of one connection to the server; it ends when that connection is found dead.
func (w *watcher) connect(link context.Context) error {
	if err := w.login(link); err != nil {
		return err
	}
	server, err := w.identifyServer(link)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if server.ID != w.server.ID { // a cluster rebuilt at the same address
		for _, s := range w.streams {
			s.version = "" // With no resourceVersion, the stream lists again.
		}
	}
	if !reflect.DeepEqual(server, w.server) {
		w.server = server
		w.emit(watch.Observation{At: w.client.Now(), Server: &server})
		w.noteRunning() // The check for a suspension of this process counts from here.
	}
	return nil
}

// identifyServer reads the server's version and identity, and OpenShift's settings.
func (w *watcher) identifyServer(link context.Context) (watch.Server, error) {
	var info struct{ GitVersion string }
	if err := w.readIfServed(link, "/version", &info); err != nil {
		return watch.Server{}, err
	}
	// Reading kube-system also proves that etcd answers: caches would serve lists without it.
	var system metav1.PartialObjectMetadata
	var projects metav1.APIGroup
	var both sync.WaitGroup
	both.Go(process.Guard(func() { _ = w.readIfServed(link, "/apis/project.openshift.io", &projects) }))
	err := w.readIfServed(link, "/api/v1/namespaces/kube-system", &system)
	both.Wait()
	if err != nil {
		return watch.Server{}, err
	}
	w.client.Plugin.NoteAccepted(true) // The login plugin learns that the server took its credentials.

	target := w.client.Target
	server := watch.Server{
		Context:      target.Context,
		Title:        target.Title,
		ID:           cmp.Or(string(system.UID), w.client.Address()),
		Version:      info.GitVersion,
		OpenShift:    projects.Name != "",
		KubectlFlags: watch.Verbatim(words.Command(target.Kubectl...)),
		Messages:     watch.Verbatim(catalog.Current().Recordable()),
	}
	if v, err := utilversion.ParseGeneric(info.GitVersion); err == nil {
		server.Minor = int(v.Minor())
	}
	if server.OpenShift {
		w.readOpenShiftSettings(link, &server)
	}
	if w.Grace > 0 {
		server.Grace = watch.Grace{Period: w.Grace, Source: "--grace"}
	}
	return server, nil
}

// readOpenShiftSettings adds OpenShift 4's grace period and default node selector, if we may read them.
func (w *watcher) readOpenShiftSettings(link context.Context, server *watch.Server) {
	var config struct {
		Spec struct{ WorkerLatencyProfile, DefaultNodeSelector string }
	}
	_ = w.readIfServed(link, "/apis/config.openshift.io/v1/nodes/cluster", &config)
	_ = w.readIfServed(link, "/apis/config.openshift.io/v1/schedulers/cluster", &config)
	profile := config.Spec.WorkerLatencyProfile
	if period := latencyProfiles[profile]; period > 0 {
		server.Grace = watch.Grace{Period: period, Source: "the worker latency profile " + profile}
	}
	server.DefaultSelector = config.Spec.DefaultNodeSelector
}

// readIfServed decodes one object. If the object is forbidden or not found, it leaves into alone and returns nil.
func (w *watcher) readIfServed(link context.Context, path string, into any) error {
	body, err := w.client.Fetch(link, path, nil, maxSmallReply, w.client.Timeout(connectLimit))
	if err != nil {
		return ignoreForbiddenOrNotFound(err)
	}
	if json.Unmarshal(body, into) != nil {
		return fmt.Errorf("%s does not answer like a Kubernetes API server; check the address in the kubeconfig",
			w.client.Address())
	}
	return nil
}

func ignoreForbiddenOrNotFound(err error) error {
	if status := transport.StatusCode(err); status == http.StatusForbidden || status == http.StatusNotFound {
		return nil
	}
	return err
}

// latencyProfiles holds the grace period of each of OpenShift's worker latency profiles, except the default one.
var latencyProfiles = map[string]time.Duration{
	"MediumUpdateAverageReaction": 2 * time.Minute, "LowUpdateSlowReaction": 5 * time.Minute,
}

// login gets credentials. While a login plugin is slow, what it prints is shown as the streams' status.
func (w *watcher) login(link context.Context) error {
	var mu sync.Mutex
	var pluginOutput string
	loggingIn, finish := context.WithCancel(link)
	defer finish()
	go process.Guard(func() {
		for sleep(loggingIn, time.Second) {
			mu.Lock()
			reason := pluginOutput
			mu.Unlock()
			w.showLoginProgress(loggingIn, reason)
		}
	})()
	return w.client.Login(link, func(text string) {
		mu.Lock()
		defer mu.Unlock()
		pluginOutput = text
	})
}

// showLoginProgress gives the reason to each stream that waits for the login, unless the login has just ended.
func (w *watcher) showLoginProgress(login context.Context, reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if login.Err() != nil || reason == "" {
		return
	}
	for _, s := range w.streams {
		switch s.status.State {
		case watch.Stale:
			s.setStatus(watch.Stale, reason)
		case watch.Loading, watch.Failed:
			s.setStatus(watch.Loading, reason)
		}
	}
}
