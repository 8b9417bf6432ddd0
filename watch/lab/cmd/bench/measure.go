//go:build linux

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

// Each method of bench here takes one measurement and prints it with show. m is the program under test in a
// pseudo-terminal: Type sends it keys, and Expect waits until the screen matches a pattern, or with "!" no longer does.

// load times a start. It takes turns at downloading and at starting, so that both meet the server in the same state.
func (b *bench) load() {
	var downloads, first, loaded, work []time.Duration
	var size int64
	for range 3 {
		began := time.Now()
		size = b.download(b.Config(lab.Admin))
		downloads = append(downloads, time.Since(began))

		began = time.Now()
		m := b.start(b.binary)
		m.Expect(`node-\d+`)
		first = append(first, time.Since(began))
		m.Expect("All is well")
		loaded = append(loaded, time.Since(began))
		work = append(work, cpuTime(m.Process.Pid))
		m.Close()
	}
	show("bare download of the pods", "%v for %s", percentile(downloads, 0.5), words.Bytes(float64(size)))
	show("nodes on screen", "%v", percentile(first, 0.5))
	ratio := percentile(loaded, 0.5).Seconds() / percentile(downloads, 0.5).Seconds()
	show("all loaded and diagnosed", "%v, %.2fx the download", percentile(loaded, 0.5), ratio)
	show("its own processor time", "%v", percentile(work, 0.5))
}

// dashboard measures one long run: loading, idle, in a storm and in an outage.
func (b *bench) dashboard() {
	m := b.searchWhileLoading()
	defer m.Close()
	b.idle(m)
	b.respond(m)
	b.measureStorm(m)
	b.outage(m)
}

// searchWhileLoading starts as often as it takes to time enough keys for a 99th percentile.
func (b *bench) searchWhileLoading() (m *lab.Terminal) {
	const maxStarts = 40 // A small cluster has loaded before the second key.
	var keys []time.Duration
	for starts := 0; len(keys) < 200 && starts < maxStarts; starts++ {
		if m != nil {
			m.Close()
		}
		m = b.start(b.binary)
		m.Expect(`node-\d+`)
		keys = append(keys, typeUntil(m, func(int) bool { return !strings.Contains(m.Screen(), "loading") })...)
	}
	show("key to screen, loading", "%s", describeLatency(keys))
	m.Expect("All is well")
	return m
}

// idle measures the processor time and the terminal output while only heartbeats arrive.
func (b *bench) idle(m *lab.Terminal) {
	time.Sleep(5 * time.Second) // for the first recording to be written
	written := len(m.Output())
	show("CPU, beating", "%.1f%% of a core", cpu(m, 30*time.Second))
	show("terminal output, idle", "%d B/s", (len(m.Output())-written)/30)
}

// respond measures how fast a loaded dashboard follows keys and changes, and its peak memory.
func (b *bench) respond(m *lab.Terminal) {
	show("key to screen", "%s", describeLatency(typeUntil(m, func(typed int) bool { return typed >= 200 })))
	b.views(m, "")
	show("change to screen (worst of 10)", "%v", b.changes(m))
	show("peak memory", "%s", peakMemory(m))
}

// measureStorm types through a storm of pod changes, and then demands the storm's exact counts.
func (b *bench) measureStorm(m *lab.Terminal) {
	const pods = 3333 // Each is created, fails and is deleted, which makes about 10,000 changes.
	var took atomic.Int64
	go func(began time.Time) {
		b.storm(pods)
		took.Store(int64(time.Since(began)))
	}(time.Now())
	keys := typeUntil(m, func(int) bool { return took.Load() > 0 })
	m.Type("4") // the key of the pane that counts the pods
	m.Expect(fmt.Sprintf("%d created %[1]d failed %[1]d deleted", pods))
	show("storm", "%.0f changes/s, counted exactly", 3*pods/time.Duration(took.Load()).Seconds())
	show("key to screen, in the storm", "%s", describeLatency(keys))
	m.Type("4")
}

// outage measures with a whole zone silent, which gives thousands of findings at once.
func (b *bench) outage(m *lab.Terminal) {
	b.setZone(corev1.ConditionUnknown)
	m.Expect("went silent together")
	show("CPU, with a zone silent", "%.0f%% of a core", cpu(m, 10*time.Second))
	time.Sleep(10 * time.Second)
	show("  20 s later", "%.0f%% of a core", cpu(m, 20*time.Second))
	keys := typeUntil(m, func(typed int) bool { return typed >= 200 })
	show("key to screen, with a zone silent", "%s", describeLatency(keys))
	b.views(m, ", with a zone silent")
	b.pages(m, ", with a zone silent")
	show("peak memory, after all that", "%s", peakMemory(m))
	b.setZone(corev1.ConditionTrue)
	time.Sleep(10 * time.Second) // a round of heartbeats
}

// views times keys that rebuild each of the other views, and counts what the program writes when left alone.
func (b *bench) views(m *lab.Terminal, when string) {
	for _, view := range []struct{ command, title string }{
		{"nodes", `\[Nodes`}, {"ds", `\[DaemonSets`}, {"map", `\[Map`},
	} {
		m.Type(":" + view.command + "\r")
		m.Expect(view.title)
		var times []time.Duration
		for range 200 {
			before := title(m)
			began := time.Now()
			m.Type("o") // every grouping has another title
			m.Expect("!" + regexp.QuoteMeta(before))
			times = append(times, time.Since(began))
			time.Sleep(30 * time.Millisecond)
		}
		written := len(m.Output())
		time.Sleep(5 * time.Second)
		show("key to screen, :"+view.command+when, "%s; idle, %d B/s", describeLatency(times), (len(m.Output())-written)/5)
		// Esc leaves the view.
		m.Type("\x1b")
		m.Expect("!" + view.title)
	}
}

func title(m *lab.Terminal) string { return regexp.MustCompile(`\[.*\]`).FindString(m.Screen()) }

func describeLatency(times []time.Duration) string {
	return fmt.Sprintf("%v at p99, %v at the median, of %d", percentile(times, 0.99), percentile(times, 0.5), len(times))
}

// typeUntil searches for one node after another, and times each key until its result is on screen.
func typeUntil(m *lab.Terminal, done func(typed int) bool) (times []time.Duration) {
	for i := 0; len(times) == 0 || !done(len(times)); i++ {
		typed := "/"
		m.Type(typed)
		// The search need not be exact: "nd17" finds node-17.
		for _, key := range fmt.Sprintf("nd%d", 10+i%30) {
			began := time.Now()
			typed += string(key)
			m.Type(string(key))
			m.Expect(`^.*` + typed + `\s`) // the header shows the search that the rows were built with
			times = append(times, time.Since(began))
			time.Sleep(30 * time.Millisecond)
		}
		m.Type("\x15\r") // ctrl-u and enter clear the search
		m.Expect(`!^.*/nd`)
	}
	return times
}

// changes returns the worst time from a change of a node to the screen.
func (b *bench) changes(m *lab.Terminal) time.Duration {
	var times []time.Duration
	for i := range 10 {
		time.Sleep(rand.N(time.Second))
		began := time.Now()
		if i%2 == 0 {
			b.setCondition(b.nodes[0], corev1.NodeMemoryPressure, corev1.ConditionTrue)
			m.Expect("1 problem")
		} else {
			b.setCondition(b.nodes[0], corev1.NodeMemoryPressure, corev1.ConditionFalse)
			m.Expect("All is well")
		}
		times = append(times, time.Since(began))
	}
	return percentile(times, 1)
}

// download lists all pods without decoding them, and returns the bytes. It is the baseline for a start.
func (b *bench) download(config *rest.Config) int64 {
	client, err := rest.HTTPClientFor(config)
	b.must(err)
	req, err := http.NewRequestWithContext(b.ctx, http.MethodGet, config.Host+"/api/v1/pods?resourceVersion=0", nil)
	b.must(err)
	req.Header.Set("Accept", "application/vnd.kubernetes.protobuf")
	resp, err := client.Do(req)
	b.must(err)
	defer resp.Body.Close()
	size, err := io.Copy(io.Discard, resp.Body)
	b.must(err)
	return size
}

// traffic counts what a start and a quiet minute cost the server and the link.
func (b *bench) traffic() {
	link := b.Link()
	target := b.Target(lab.Admin)
	var requests atomic.Int64
	target.Load = func() (*rest.Config, error) {
		config := link.Config()
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return counted{next, &requests} })
		return config, nil
	}
	w := lab.Watch(b.t, target)
	defer w.Stop()
	carried := link.Bytes()
	time.Sleep(30 * time.Second)
	show("a start, then 30 s", "%s, then %s; %d requests in all",
		words.Bytes(float64(carried)), words.Bytes(float64(link.Bytes()-carried)), requests.Load())
}

// counted is a transport that counts its requests.
type counted struct {
	http.RoundTripper
	requests *atomic.Int64
}

func (c counted) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.RoundTripper.RoundTrip(r)
}

// k9s measures k9s on the same cluster, for comparison.
func (b *bench) k9s() {
	program := lab.Program(b.t, "k9s-0.50.18", "k9s")
	began := time.Now()
	m := b.start(program, "--splashless", "--readonly", "-c", "nodes")
	m.Expect(`node-\d+`)
	show("k9s: nodes on screen", "%v", time.Since(began).Round(time.Millisecond))
	m.Close()

	began = time.Now()
	m = b.start(program, "--splashless", "--readonly", "-c", "pods", "-A")
	m.Expect("Running")
	show("k9s: pods on screen", "%v", time.Since(began).Round(time.Millisecond))
	show("k9s: CPU, beating", "%.0f%% of a core", cpu(m, 10*time.Second))
	show("k9s: peak memory", "%s", peakMemory(m))
	m.Close()
}
