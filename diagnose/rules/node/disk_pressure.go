package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A shortage is the bytes or the inodes of one filesystem, in one sample.
type shortage struct {
	sample     *watch.Sample
	filesystem string
	inodes     bool
	size, free float64
	// threshold is the share below which a kubelet evicts by default.
	threshold float64
}

// margin is below 1 when the default threshold is crossed.
func (s shortage) margin() float64 { return s.free / s.size / s.threshold }

func (s shortage) percentUsed() float64 { return 100 * (1 - s.free/s.size) }

// scarcest returns what came nearest to its threshold in the samples, among the shortages that fit.
func scarcest(samples []*watch.Sample, fits func(shortage) bool) (worst shortage, ok bool) {
	for _, s := range samples {
		images := words.Either(s.Images.Bytes == s.Root.Bytes, "root", "image")
		for _, candidate := range []shortage{
			{s, "root", false, s.Root.Bytes, s.Root.BytesFree, 0.10}, {s, "root", true, s.Root.Inodes, s.Root.InodesFree, 0.05},
			{s, images, false, s.Images.Bytes, s.Images.BytesFree, 0.15},
			{s, images, true, s.Images.Inodes, s.Images.InodesFree, 0.05},
		} {
			if candidate.size > 0 && fits(candidate) && (!ok || candidate.margin() <= worst.margin()) {
				worst, ok = candidate, true
			}
		}
	}
	return worst, ok
}

// diskPressure says what ran out. An eviction often frees it within seconds, while the condition stays for 5 minutes.
func diskPressure(v *facts.View, n *watch.NodeRecord, c watch.Condition) *rule.Candidate {
	f := rule.Found(finding.Warning, finding.Certain, c.Since, "short of disk space or inodes (%s)", c.Type)
	f.Shows = effect.DiskPressure
	f.Advise("See how full each filesystem is", shell.On(v, n.Name, "df", "--output=target,pcent,ipcent"))
	during := slices.DeleteFunc(slices.Clone(n.Samples), func(s *watch.Sample) bool {
		return s.At.Before(c.Since.Add(-30 * time.Second))
	})
	inodes, told := reclaiming(n, c.Since)
	fits := func(s shortage) bool { return !told || s.inodes == inodes }
	now, measured := scarcest(during[max(0, len(during)-1):], fits)
	worst, _ := scarcest(during, fits)
	if measured && now.margin() < 1 {
		worst = now
	}

	full := measured && worst.margin() < 1
	switch {
	case full:
		inodes = worst.inodes
	case !told && measured:
		f.Summary += fmt.Sprintf(", though its %s filesystem is now only %.0f%% full: it was freed, "+
			"or the threshold is set high", now.filesystem, now.percentUsed())
		return f
	case !told:
		return f
	}
	f.Summary = fmt.Sprintf("out of %s (%s)", words.Either(inodes, "inodes", "disk space"), c.Type)
	if full {
		tense := words.Either(worst == now, "is", "was")
		f.Summary += fmt.Sprintf(": its %s filesystem %s %.0f%% full", worst.filesystem, tense, worst.percentUsed())
		f.Saw(worst.sample.At, "%s of %s free", amountOf(worst.free, inodes), amountOf(worst.size, inodes)).
			Figure("usedPercent", worst.percentUsed())
	}
	evicted := evictions(n, c.Since, words.Either(inodes, "inodes", "ephemeral-storage"))
	for _, p := range evicted[max(0, len(evicted)-rule.MaxListed):] {
		f.Saw(p.ReadySince, "the kubelet evicted pod %s", p.Ref())
	}
	switch user, freed := diskUser(v, worst, c.Since), measured && now.margin() >= 1; {
	case freed && len(evicted) > 0:
		f.Summary += fmt.Sprintf("; evicting pod %s brought it to %.0f%%", evicted[len(evicted)-1].Ref(), now.percentUsed())
	case full && user != "":
		f.Summary += "; " + user
	case len(evicted) > 0:
		f.Summary += fmt.Sprintf("; the kubelet evicted pod %s", evicted[len(evicted)-1].Ref())
	}
	return f.Advise("See what fills it",
		shell.On(v, n.Name, "sudo", "du", "-x", "--max-depth=3", words.Either(inodes, "--inodes", "--block-size=1M"),
			"--threshold="+words.Either(inodes, "1000", "200M"), "/"))
}

// reclaiming returns whether it is inodes that the kubelet says it is short of, and whether it has said.
func reclaiming(n *watch.NodeRecord, since time.Time) (inodes, told bool) {
	for _, e := range slices.Backward(n.Events) {
		if e.Reason == "EvictionThresholdMet" && e.Last.After(since.Add(-time.Minute)) &&
			words.ContainsAny(e.Message, "inodes", "ephemeral-storage") {
			return strings.Contains(e.Message, "inodes"), true
		}
	}
	inodes = len(evictions(n, since, "inodes")) > 0
	return inodes, inodes || len(evictions(n, since, "ephemeral-storage")) > 0
}

// diskUser says who holds what has run out, or is empty while that is not known.
func diskUser(v *facts.View, s shortage, since time.Time) string {
	if s.sample == nil {
		return ""
	}
	use, images := func(l watch.Load) float64 { return l.Stored }, s.sample.Images.ImageBytes
	if s.inodes {
		use = func(l watch.Load) float64 { return l.Inodes }
	}
	if s.inodes || s.size != s.sample.Images.Bytes {
		images = 0
	}
	pod, _ := facts.HeaviestPod(s.sample, use)
	used, ofPod, ofPods := s.size-s.free, use(s.sample.Pods[pod]), use(s.sample.Load)
	switch {
	case ofPod >= used/5 && ofPod >= images:
		return fmt.Sprintf("pod %s holds %s", pod, amountOf(ofPod, s.inodes))
	case images >= used/3:
		return "container images hold " + words.Bytes(images)
	case ofPods >= used/2:
		return fmt.Sprintf("pods hold %s, and no single pod holds much", amountOf(ofPods, s.inodes))
	case s.sample.At.Sub(since) < 90*time.Second:
		return "" // the kubelet counts pods' files only once a minute
	}
	return fmt.Sprintf("pods hold only %s, so it is the host's own files or a hostPath volume", amountOf(ofPods, s.inodes))
}

func amountOf(n float64, inodes bool) string {
	if inodes {
		return fmt.Sprintf("%.0f inodes", n)
	}
	return words.Bytes(n)
}
