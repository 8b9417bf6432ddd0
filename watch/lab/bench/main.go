//go:build linux

// Bench fills a real control plane, keeps its nodes beating, and measures the
// built binary in a pseudo-terminal beside k9s and a bare download.
//
//	go run ./watch/lab/bench [NODES...]
//
// It runs on Linux, from the repository's root. Each node has 30 pods. The
// default sizes are 500, 1000 and 5000; the last needs about 14 GB.
package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"kubevitals/internal/words"
	"kubevitals/watch/lab"
	"kubevitals/watch/lab/terminal"
)

// k9sSize is the one size at which k9s is run too. At 5,000 nodes it would not fit beside the server.
const k9sSize = 1000

func main() {
	lab.Main(func(t lab.T) {
		binary := filepath.Join(t.TempDir(), "kubevitals")
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, ".")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		sizes := os.Args[1:]
		if len(sizes) == 0 {
			sizes = []string{"500", "1000", "5000"}
		}
		b := &bench{t: t, binary: binary, farm: newFarm(t)}
		for _, size := range sizes {
			nodes, err := strconv.Atoi(size)
			if err != nil || nodes < pools {
				t.Fatalf("%q is not a number of nodes, of %d or more", size, pools)
			}
			b.grow(nodes)
			fmt.Printf("\n%d nodes, %d pods, %d DaemonSets, %d heartbeats a second\n", nodes, nodes*podsPerNode, everywhere+pools, nodes/10)
			b.measure(nodes)
		}
	})
}

type bench struct {
	*farm
	t      lab.T
	binary string
}

func show(name, format string, args ...any) {
	fmt.Printf("  %-34s %s\n", name, fmt.Sprintf(format, args...))
}

// rank returns the value at that fraction of the way from least to greatest.
func rank(times []time.Duration, fraction float64) time.Duration {
	slices.Sort(times)
	return times[int(math.Ceil(fraction*float64(len(times))))-1].Round(time.Millisecond)
}

func (b *bench) start(program string, args ...string) *terminal.Terminal {
	home := b.t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "config.yaml"), []byte("k9s:\n  skipLatestRevCheck: true\n"), 0o600); err != nil {
		b.t.Fatal(err)
	}
	cmd := exec.Command(program, append(args, "--kubeconfig", b.Kubeconfig(lab.Admin))...)
	cmd.Env = []string{"TERM=xterm-256color", "LANG=C.UTF-8", "HOME=" + home, "K9S_CONFIG_DIR=" + home}
	return terminal.Start(b.t, cmd, 120, 40)
}

func (b *bench) measure(nodes int) {
	var downloads, first, loaded []time.Duration
	var size int64
	for range 3 {
		began := time.Now()
		size = b.download()
		downloads = append(downloads, time.Since(began))

		began = time.Now()
		m := b.start(b.binary)
		m.Expect(`node-\d+`)
		first = append(first, time.Since(began))
		m.Expect("All is well")
		loaded = append(loaded, time.Since(began))
		m.Close()
	}
	show("bare download of the pods", "%v for %s", rank(downloads, 0.5), words.Bytes(float64(size)))
	show("nodes on screen", "%v", rank(first, 0.5))
	show("all loaded and diagnosed", "%v, %.2fx the download", rank(loaded, 0.5), rank(loaded, 0.5).Seconds()/rank(downloads, 0.5).Seconds())

	m := b.start(b.binary)
	m.Expect(`node-\d+`)
	keys := typeUntil(m, func(int) bool { return !strings.Contains(m.Screen(), "loading") })
	show("key to screen, loading (p99)", "%v, of %d keys", rank(keys, 0.99), len(keys))
	m.Expect("All is well")
	time.Sleep(5 * time.Second) // for the first recording to be written
	written := len(m.Output())
	show("CPU, beating", "%.1f%% of a core", cpu(m, 30*time.Second))
	show("terminal output, idle", "%d B/s", (len(m.Output())-written)/30)
	show("key to screen (p99)", "%v", rank(typeUntil(m, func(typed int) bool { return typed >= 200 }), 0.99))
	show("change to screen (worst of 10)", "%v", b.changes(m))
	show("peak memory", "%s", peak(m))

	const pods = 3333
	var stormed atomic.Bool
	began := time.Now()
	go func() {
		b.storm(pods)
		stormed.Store(true)
	}()
	keys = typeUntil(m, func(int) bool { return stormed.Load() })
	rate := 3 * pods / time.Since(began).Seconds()
	m.Type("4")
	m.Expect(fmt.Sprintf("%d created %[1]d failed %[1]d deleted", pods))
	show("storm", "%.0f changes/s, counted exactly; keys %v (p99); peak %s", rate, rank(keys, 0.99), peak(m))
	m.Close()
	b.traffic()
	if nodes == k9sSize {
		b.k9s()
	}
}

// typeUntil searches for one node after another, and times each key until its result is on screen.
func typeUntil(m *terminal.Terminal, done func(typed int) bool) (times []time.Duration) {
	for i := 0; len(times) == 0 || !done(len(times)); i++ {
		typed := "/"
		m.Type(typed)
		for _, key := range fmt.Sprintf("nd%d", 10+i%30) {
			began := time.Now()
			typed += string(key)
			m.Type(string(key))
			m.Expect(`^.*` + typed + `\s`) // the header shows the search that the rows were built with
			times = append(times, time.Since(began))
			time.Sleep(30 * time.Millisecond)
		}
		m.Type("\x15\r") // clear the search
		m.Expect(`!^.*/nd`)
	}
	return times
}

func (b *bench) changes(m *terminal.Terminal) time.Duration {
	var times []time.Duration
	for i := range 10 {
		time.Sleep(rand.N(time.Second))
		began := time.Now()
		b.setPressure(i%2 == 0)
		m.Expect([]string{"1 problem", "All is well"}[i%2])
		times = append(times, time.Since(began))
	}
	return rank(times, 1)
}

func (b *bench) download() int64 {
	client, err := rest.HTTPClientFor(b.Config(lab.Admin))
	b.must(err)
	req, err := http.NewRequestWithContext(b.Context(), http.MethodGet, "https://"+b.Address+"/api/v1/pods?resourceVersion=0", nil)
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
	link, target := b.Link(), b.Target(lab.Admin)
	var requests atomic.Int64
	target.Load = func() (*rest.Config, error) {
		config := b.Config(lab.Admin)
		config.Host = "https://" + link.Address
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return counted{next, &requests} })
		return config, nil
	}
	w := lab.Watch(b.t, target)
	defer w.Stop()
	started, carried := requests.Load(), link.Bytes()
	show("a start", "%d requests, %s", started, words.Bytes(float64(carried)))
	time.Sleep(30 * time.Second)
	show("a quiet minute (twice 30 s)", "%d requests, %s", 2*(requests.Load()-started), words.Bytes(float64(2*(link.Bytes()-carried))))
}

type counted struct {
	http.RoundTripper
	requests *atomic.Int64
}

func (c counted) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.RoundTripper.RoundTrip(r)
}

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
	show("k9s: peak memory", "%s", peak(m))
	m.Close()
}

func proc(m *terminal.Terminal, file string) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", m.Process.Pid, file))
	return strings.Fields(string(text))
}

func peak(m *terminal.Terminal) string {
	status := proc(m, "status")
	size := func(field string) string {
		kib, _ := strconv.ParseFloat(status[slices.Index(status, field)+1], 64)
		return words.Bytes(kib * 1024)
	}
	return fmt.Sprintf("%s (%s of it the program's file)", size("VmHWM:"), size("RssFile:"))
}

// cpu is the percentage of one core used over that time. The kernel counts in hundredths of a second.
func cpu(m *terminal.Terminal, over time.Duration) float64 {
	ticks := func() float64 {
		stat := proc(m, "stat")
		user, _ := strconv.ParseFloat(stat[13], 64)
		system, _ := strconv.ParseFloat(stat[14], 64)
		return user + system
	}
	before := ticks()
	time.Sleep(over)
	return (ticks() - before) / over.Seconds()
}
