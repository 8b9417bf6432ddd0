//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/lab"
	"kubevitals/watch/lab/monitor"
)

// past measures how soon a day from a real Prometheus is on screen, and in how much more memory.
func (b *bench) past() {
	now := time.Now()
	var series []monitor.Series
	for _, story := range b.busyDay(now) {
		series = append(series, story.Series()...)
	}
	server := monitor.Start(b.t, "")
	server.Backfill(watch.Span{From: now.Add(-25 * time.Hour), To: now}, series)
	show("Prometheus", "%d series, for 25 hours", len(series))
	time.Sleep(time.Minute) // for it to write its last blocks

	m := b.startOnADay("{off: true}")
	time.Sleep(20 * time.Second)
	show("peak memory, without it", "%s", peakMemory(m))
	m.Close()

	var readiness, lag, churn []time.Duration
	for range 3 {
		m = b.startOnADay(fmt.Sprintf("{url: %q}", server.URL()))
		live := time.Now()
		m.Expect(`(?s)PAST \d+ incidents.*Readiness, last 24h; past: Prometheus/1m`)
		readiness = append(readiness, time.Since(live))
		m.Expect(`Heartbeat lag.*Prometheus/1m`)
		lag = append(lag, time.Since(live))
		m.Expect(`churn; past: Prometheus/\d\dm`)
		churn = append(churn, time.Since(live))
		show("peak memory, with it", "%s", peakMemory(m))
		m.Close()
	}
	show("after the live picture: readiness", "%v, with the outages among the incidents", percentile(readiness, 0.5))
	show("then heartbeat lag", "%v, and all causes", percentile(lag, 0.5))
	show("then churn", "%v", percentile(churn, 0.5))
}

// startOnADay starts the dashboard with that setting for Prometheus and a window of 24 hours, and waits until it is
// live.
func (b *bench) startOnADay(prometheus string) *lab.Terminal {
	settings := filepath.Join(b.t.TempDir(), "settings.yaml")
	b.must(os.WriteFile(settings, fmt.Appendf(nil, "contexts: [{match: '*', prometheus: %s}]", prometheus), 0o600))
	cmd := b.command(b.Kubeconfig(lab.Admin), b.binary)
	cmd.Env = append(cmd.Env, "KUBEVITALS_SETTINGS="+settings)
	m := lab.StartTerminal(b.t, cmd, 200, 50)
	m.Expect(`node-\d+`)
	m.Type("+++")
	m.Expect("All is well")
	return m
}

// busyDay returns a day in which every node was upgraded, a fifth as many came and went, every DaemonSet was rolled
// out, one zone went silent, and one node in fifty had trouble of its own.
func (b *bench) busyDay(now time.Time) []monitor.Story {
	random := rand.New(rand.NewPCG(1, 1))
	span := func(hoursAgo float64, minutes int) monitor.Spans {
		from := now.Add(-time.Duration(hoursAgo * float64(time.Hour)))
		return monitor.Spans{{From: from, To: from.Add(time.Duration(minutes) * time.Minute)}}
	}
	var stories []monitor.Story
	for i, n := range b.nodes {
		upgraded := 20 - 8*float64(i)/float64(len(b.nodes))
		story := monitor.Story{
			Name: n.Name, UUID: n.Status.NodeInfo.SystemUUID, InstanceIsName: true,
			Life:     watch.Span{From: now.AddDate(0, -1, 0)},
			Cordoned: span(upgraded+0.1, 12), Unknown: span(upgraded, 3), MachineOff: span(upgraded+0.02, 3),
			Rollouts: []time.Time{span(upgraded-10, 0)[0].From},
		}
		for j := range globalDaemonSets {
			story.DaemonSets = append(story.DaemonSets, fmt.Sprint("daemon-", j))
		}
		if i%zones == 0 {
			story.Unknown = append(story.Unknown, span(7, 6)...)
		}
		switch hoursAgo := 0.3 + 6*random.Float64(); i % 100 {
		case 1:
			story.Unknown = append(story.Unknown, span(hoursAgo, 2)...)
			story.KubeletStopped = span(hoursAgo+0.015, 3)
		case 2:
			story.DiskStarved = span(hoursAgo, 8)
		}
		stories = append(stories, story)
	}
	for i := range len(b.nodes) / 5 {
		left := 0.2 + 20*random.Float64()
		stories = append(stories, monitor.Story{
			Name: fmt.Sprint("scaled-", i), InstanceIsName: true,
			Life:     watch.Span{From: span(left+3, 0)[0].From, To: span(left, 0)[0].From},
			NotReady: span(left+3, 1), Leaving: span(left+0.1, 6), Unknown: span(left+0.03, 2),
		})
	}
	return stories
}
