package kubelet

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
)

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func TestDiskRatesCountNothingTwice(t *testing.T) {
	page := func(second, ops int) io.Reader {
		var text string
		for _, labels := range []string{
			`id="/",device="/dev/dm-0"`, `id="/",device="/dev/xvda"`, `id="/system.slice",device="/dev/xvda"`,
			`id="/kubepods/p",device="/dev/xvda",namespace="ci",pod="build",container=""`,
			`id="/kubepods/p/c",device="/dev/xvda",namespace="ci",pod_name="build",container_name="main"`,
		} {
			text += fmt.Sprintf("container_fs_writes_total{%s} %d %d\nother_metric NaN\n", labels, ops, second*1000)
		}
		return strings.NewReader(text)
	}
	const summary = `{"node":{"memory":{"availableBytes":5},"io":{"psi":{"some":{"avg10":61.5}}}}}`
	var m Meter
	for i, c := range []struct{ second, ops, want int }{{10, 1000, 0}, {20, 4000, 300}, {20, 4000, 300}, {30, 5, 0}} {
		s, err := m.Sample("n", now, strings.NewReader(summary), page(c.second, c.ops))
		ratesAreRight := err == nil && int(s.Ops) == c.want && int(s.Pods["ci/build"].Ops) == c.want
		if !ratesAreRight || s.HasDiskRates != (i > 0) || s.IOWait != 61.5 {
			t.Errorf("reading %d: %+v, %v", i, s, err)
		}
	}
}

func TestAPageWithoutTheDisksMakesNoSurge(t *testing.T) {
	const node, pod = `container_fs_writes_total{id="/"} 9000000`, `container_fs_writes_total{id="/p",pod="build"} 5`
	for _, pages := range [][]string{{"", node}, {node, "", node}, {pod, node}} {
		var m Meter
		for i, page := range pages {
			s, err := m.Sample("n", now.Add(time.Duration(i)*time.Second), strings.NewReader("{}"), strings.NewReader(page+"\n"))
			if err != nil || s.Ops != 0 {
				t.Errorf("page %d of %q: %+v, %v", i, pages, s, err)
			}
		}
	}
}

// realSample reads successive replies that a 1.34.3 kubelet gave, trimmed, and returns the last sample.
func realSample(t *testing.T, names ...string) (s *watch.Sample) {
	t.Helper()
	var m Meter
	for _, name := range names {
		summary, err := os.ReadFile("testdata/" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		counters, _ := os.ReadFile("testdata/" + name + ".cadvisor") // not every case has them
		s, err = m.Sample("wk-1", now, bytes.NewReader(summary), bytes.NewReader(counters))
		if err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestRealReplies(t *testing.T) {
	within := func(what string, got, low, high float64) {
		t.Helper()
		if got < low || got > high {
			t.Errorf("%s is %v, want %v to %v", what, got, low, high)
		}
	}
	s := realSample(t, "iops-limit-1", "iops-limit-2") // 40 writers on a disk that allows 100 operations a second
	within("the node's operations", s.Ops, 98, 102)
	within("the pod's", s.Pods["default/build"].Ops, 95, 105)
	within("the latency", s.Latency, 0.3, 0.45)
	within("the queue", s.Queue, 30, 40)
	within("the wait in the last minute", s.Minute.IO, 63, 64)
	within("the usual operations", s.Usual.Ops, 10, 40)

	s = realSample(t, "hard-work-1", "hard-work-2")
	within("a quick disk's latency", s.Latency, 0.0005, 0.003)
	within("the wait for CPU", s.CPUWait, 90, 100)
	within("the kubelet's own", s.Minute.KubeletCPU, 30, 40)

	s = realSample(t, "disk-full")
	within("the share that is free", s.Root.BytesFree/s.Root.Bytes, 0.019, 0.021)
	within("the free inodes", s.Root.InodesFree, 20000, 21000)
}

func TestEachCgroupKeepsItsOwnTime(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		var m Meter
		nodeAt, podAt, both := 1000, 1000, false
		for second := 1000; second < 1200; second += 1 + r.IntN(6) {
			if second-nodeAt >= 10+r.IntN(6) {
				nodeAt = second
			}
			if second-podAt >= 10+r.IntN(11) {
				podAt = second
			}
			page := fmt.Sprintf("container_fs_writes_total{id=\"/\"} %d "+
				"%d\ncontainer_fs_writes_total{id=\"/p\",namespace=\"ci\",pod=\"build\"} %d %d\n",
				100*nodeAt, nodeAt*1000, 90*podAt, podAt*1000)
			s, err := m.Sample("n", now, strings.NewReader("{}"), strings.NewReader(page))
			both = nodeAt > 1000 && podAt > 1000
			if err != nil {
				t.Fatal(err)
			}
			ratesAreRight := s.Ops == 100 && s.Pods["ci/build"].Ops == 90
			if both && !ratesAreRight {
				t.Fatalf("seed %d, second %d: %+v", seed, second, s)
			}
		}
		if !both {
			t.Fatalf("seed %d refreshed nothing", seed)
		}
	}
}

func TestAPodsOwnVolumeIsNotTheKubeletsDisk(t *testing.T) {
	var m Meter
	var s *watch.Sample
	for _, second := range []int{100, 110} {
		var page string
		for device, d := range map[string]struct{ size, ops, latency float64 }{
			"root": {50, 2, 0.001}, "data": {900, 100, 0.4},
		} {
			for name, value := range map[string]float64{
				"limit_bytes": d.size, "writes_total": d.ops * float64(second),
				"write_seconds_total": d.ops * d.latency * float64(second),
			} {
				page += fmt.Sprintf("container_fs_%s{id=\"/\",device=%q} %g %d\n", name, device, value, second*1000)
			}
		}
		s, _ = m.Sample("n", now, strings.NewReader(`{"node":{"fs":{"capacityBytes":50}}}`), strings.NewReader(page))
	}
	if s.Ops != 100 || s.Latency == 0 || s.Latency > 0.002 || s.Queue > 0.01 {
		t.Errorf("got %+v", s)
	}
}
