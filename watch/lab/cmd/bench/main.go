//go:build linux

// Bench fills a real control plane, keeps its nodes beating, and measures the
// built binary in a pseudo-terminal beside k9s, kubectl, jq and a bare download.
//
//	go run ./watch/lab/cmd/bench [-only PART,...] [-against BINARY] [NODES...]
//
// It runs on Linux, from the repository's root. Each node has 30 pods. The
// default sizes are 10, 1000 and 5000; the last needs about 14 GB. With -against, another
// build of kubevitals is measured too, on the same cluster.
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
	"strings"
	"time"

	"kubevitals/watch/lab"
)

// usualSize is the size at which k9s, a slow link and files are tried too. At 5,000 nodes, k9s would not fit beside the
// server.
const usualSize = 1000

// A part is a group of measurements.
type part struct {
	name    string
	measure func(*bench)
	// onlyUsualSize is set for a part that is left out at any other size.
	onlyUsualSize bool
}

var parts = []part{
	{name: "traffic", measure: (*bench).traffic},
	{name: "load", measure: (*bench).load},
	// This comes before any fault, which the cluster would remember too.
	{name: "past", measure: (*bench).past, onlyUsualSize: true},
	{name: "causes", measure: (*bench).firstAnswers},
	{name: "commands", measure: (*bench).commands},
	{name: "agent", measure: (*bench).agent},
	{name: "files", measure: (*bench).files, onlyUsualSize: true},
	{name: "pages", measure: (*bench).pagesAlone},
	{name: "dashboard", measure: (*bench).dashboard},
	{name: "k9s", measure: (*bench).k9s, onlyUsualSize: true},
}

func main() {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	against := flag.String("against", "", "another build of kubevitals to measure")
	only := flag.String("only", strings.Join(names, ","), "the parts to measure")
	flag.Parse()
	lab.Main(func(t lab.T) {
		chosen := strings.Split(*only, ",")
		for _, name := range chosen {
			if !slices.Contains(names, name) {
				t.Fatalf("there is no part %q; the parts are %s", name, strings.Join(names, ", "))
			}
		}
		sizes := parseSizes(t, flag.Args())
		binary := build(t)
		b := &bench{t: t, farm: newFarm(t)}
		for _, nodes := range sizes {
			b.grow(nodes)
			fmt.Printf("\n%d nodes, %d pods, %d DaemonSets\n", nodes, nodes*podsPerNode, b.daemonSets)
			b.measure(binary, chosen)
			if *against != "" {
				fmt.Printf("\nThe same with %s\n", *against)
				b.measure(install(t, *against), chosen)
			}
		}
	})
}

func parseSizes(t lab.T, args []string) (sizes []int) {
	const fewest = 10
	for _, arg := range args {
		nodes, err := strconv.Atoi(arg)
		if err != nil || nodes < fewest {
			t.Fatalf("%q is not a number of nodes, of %d or more", arg, fewest)
		}
		sizes = append(sizes, nodes)
	}
	if sizes == nil {
		return []int{fewest, usualSize, 5000}
	}
	slices.Sort(sizes)
	return sizes
}

// build compiles the program as it is released, and returns its path.
func build(t lab.T) string {
	binary := filepath.Join(t.TempDir(), "kubevitals")
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, ".")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return install(t, binary)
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
	fmt.Printf("  %-44s %s\n", name, fmt.Sprintf(format, args...))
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

// measure takes the chosen measurements of one build, at the cluster's present size.
func (b *bench) measure(binary string, chosen []string) {
	b.binary = binary
	for _, p := range parts {
		if slices.Contains(chosen, p.name) && (!p.onlyUsualSize || len(b.nodes) == usualSize) {
			p.measure(b)
		}
	}
}
