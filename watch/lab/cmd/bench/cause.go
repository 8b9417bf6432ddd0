//go:build linux

package main

import (
	"time"

	"k8s.io/client-go/rest"

	"kubevitals/watch/lab"
)

// The slow link: 10 Mbit/s, with 150 ms round trips.
const (
	slowRate      = 10e6 / 8 // bytes a second
	slowRoundTrip = 150 * time.Millisecond
)

// firstAnswers stages each fault in turn, and times how soon a new start shows its cause.
func (b *bench) firstAnswers() {
	download := b.timeDownload(b.Config(lab.Admin))
	var slowLink *lab.Link
	var slowDownload time.Duration
	if len(b.nodes) == usualSize {
		slowLink = b.Link()
		slowLink.Shape(slowRate, slowRoundTrip)
		slowDownload = b.timeDownload(slowLink.Config())
	}
	for _, f := range faults {
		undo := f.stage(b.farm)
		b.timeCause(f.name, f.says, b.Kubeconfig(lab.Admin), download)
		if slowLink != nil {
			b.timeCause("  on the slow link", f.says, slowLink.Kubeconfig(), slowDownload)
		}
		undo()
	}
}

// timeDownload returns the median time of three downloads of all pods.
func (b *bench) timeDownload(config *rest.Config) time.Duration {
	var times []time.Duration
	for range 3 {
		began := time.Now()
		b.download(config)
		times = append(times, time.Since(began))
	}
	return percentile(times, 0.5)
}

// timeCause shows the median time of three starts, until the pattern is on the screen.
func (b *bench) timeCause(name, says, kubeconfig string, download time.Duration) {
	var times []time.Duration
	for range 3 {
		time.Sleep(min(download/2, 2*time.Second)) // for the server to give up the last start's list
		began := time.Now()
		m := b.startWith(kubeconfig, b.binary)
		m.Expect(says)
		times = append(times, time.Since(began))
		m.Close()
	}
	median := percentile(times, 0.5)
	show(name, "%v, %.2fx the download of %v", median, median.Seconds()/download.Seconds(), download)
}
