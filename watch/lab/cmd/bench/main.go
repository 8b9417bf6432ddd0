//go:build linux

// Bench fills a real control plane, keeps its nodes beating, and measures the
// built binary in a pseudo-terminal beside k9s and a bare download.
//
//	go run ./watch/lab/cmd/bench [-against BINARY | -past] [NODES...]
//
// It runs on Linux, from the repository's root. Each node has 30 pods. The
// default sizes are 500, 1000 and 5000; the last needs about 14 GB. With -against, another
// build of kubevitals is measured too, on the same cluster, in place of k9s. With -past, it measures only
// how a day from Prometheus loads, at one size.
package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"kubevitals/watch/lab"
)

// usualSize is the size at which k9s, a slow link and a long file are tried too. At 5,000 nodes, k9s would not fit
// beside the server.
const usualSize = 1000

func main() {
	against := flag.String("against", "", "another build of kubevitals to measure")
	past := flag.Bool("past", false, "measure only how a day from Prometheus loads")
	flag.Parse()
	lab.Main(func(t lab.T) {
		binary := filepath.Join(t.TempDir(), "kubevitals")
		build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, ".")
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // as it is released
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		sizes := flag.Args()
		if len(sizes) == 0 {
			sizes = []string{"500", "1000", "5000"}
		}
		b := &bench{t: t, farm: newFarm(t)}
		for _, size := range sizes {
			nodes, err := strconv.Atoi(size)
			if err != nil || nodes < pools {
				t.Fatalf("%q is not a number of nodes, of %d or more", size, pools)
			}
			b.grow(nodes)
			const secondsPerHeartbeat = 10
			fmt.Printf("\n%d nodes, %d pods, %d DaemonSets, %d heartbeats a second\n", nodes, nodes*podsPerNode,
				globalDaemonSets+pools, nodes/secondsPerHeartbeat)
			if *past {
				b.past(install(t, binary))
				return
			}
			b.traffic()
			b.measure(install(t, binary))
			if *against != "" {
				fmt.Printf("\nThe same with %s\n", *against)
				b.measure(install(t, *against))
			} else if nodes == usualSize {
				b.k9s()
			}
		}
	})
}

// install copies a program. A file that the linker has just written would show several MiB more of resident memory.
func install(t lab.T, program string) string {
	installed := filepath.Join(t.TempDir(), "kubevitals")
	if out, err := exec.Command("install", program, installed).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return installed
}

// A bench measures one binary on a farm.
type bench struct {
	*farm
	t      lab.T
	binary string
}

func show(name, format string, args ...any) {
	fmt.Printf("  %-34s %s\n", name, fmt.Sprintf(format, args...))
}

// percentile returns the time at a fraction of the way from the least to the greatest: 0.5 gives the median.
func percentile(times []time.Duration, fraction float64) time.Duration {
	slices.Sort(times)
	return times[int(math.Ceil(fraction*float64(len(times))))-1].Round(time.Millisecond)
}

func (b *bench) start(program string, args ...string) *lab.Terminal {
	return b.startWith(b.Kubeconfig(lab.Admin), program, args...)
}

// startWith runs kubevitals or k9s in a pseudo-terminal, with an empty home.
func (b *bench) startWith(kubeconfig, program string, args ...string) *lab.Terminal {
	return lab.StartTerminal(b.t, b.command(kubeconfig, program, args...), 120, 40)
}

func (b *bench) command(kubeconfig, program string, args ...string) *exec.Cmd {
	home := b.t.TempDir()
	k9sConfig := []byte("k9s:\n  skipLatestRevCheck: true\n")
	if err := os.WriteFile(filepath.Join(home, "config.yaml"), k9sConfig, 0o600); err != nil {
		b.t.Fatal(err)
	}
	cmd := exec.Command(program, append(args, "--kubeconfig", kubeconfig)...)
	cmd.Env = []string{"TERM=xterm-256color", "LANG=C.UTF-8", "HOME=" + home, "K9S_CONFIG_DIR=" + home}
	return cmd
}

// measure takes every measurement of one build, at the cluster's present size.
func (b *bench) measure(binary string) {
	b.binary = binary
	b.load()
	b.firstAnswers()
	b.forecasts()
	if len(b.nodes) == usualSize {
		b.longList()
	}
	dashboard := b.searchWhileLoading()
	b.idle(dashboard)
	b.respond(dashboard)
	b.measureStorm(dashboard)
	b.outage(dashboard)
	dashboard.Close()
}
