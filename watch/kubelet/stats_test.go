package kubelet

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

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
		if err != nil || int(s.Ops) != c.want || int(s.Pods["ci/build"].Ops) != c.want || s.HasDisk != (i > 0) || s.IOWait != 61.5 {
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
