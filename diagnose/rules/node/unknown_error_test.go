package node_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

const (
	jammed  = `"Cannot turn the crank" err="rpc error: code = Unknown desc = crank 7 is jammed"`
	chronic = `"Cannot polish the brass" err="no cloth"`
)

func TestUnknownError(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "unknown-error", "crank 7 is jammed", func(w *ruletest.World, sick bool) {
		j := w.Journal("saved", 15*time.Minute).Start("kubelet").Run(10 * time.Minute)
		w.Observe(watch.Observation{Server: &watch.Server{Still: true}})
		w.Read(j.Repeat(ruletest.Pick(sick, 5*time.Minute, 30*time.Second), jammed))
	}, ruletest.Want{Sick: []string{"warning unknown-error saved"}})

	journal := func() *ruletest.Journal { return ruletest.NewJournal().Start("kubelet") }
	ruletest.CheckJournals(t, journal().Run(time.Hour).Repeat(5*time.Minute, jammed).Text,
		"for 5m and still at the end of the log: Cannot turn the crank: crank 7 is jammed", "warning unknown-error n1")
	ruletest.CheckJournals(t, journal().Repeat(5*time.Minute, jammed).Run(time.Hour).Text, "kept logging",
		"info unknown-error n1")
	ruletest.CheckJournals(t, journal().Repeat(50*time.Second, jammed).Text, "")
	// These words are harmless of a container that has gone, and not of one that cannot be made.
	ruletest.CheckJournals(t, journal().Run(time.Hour).Repeat(5*time.Minute,
		"ContainerStatus failed: ttrpc: closed").Text, "")
	ruletest.CheckJournals(t, journal().Run(time.Hour).Repeat(5*time.Minute, "RunPodSandbox failed: ttrpc: closed").Text,
		"ttrpc: closed", "warning unknown-error n1")
	ruletest.CheckJournals(t, journal().Run(time.Hour).Repeat(30*time.Second, jammed).Text, "")
}

func TestAnErrorThatARebootEndedIsOver(t *testing.T) {
	rebooted := func() *ruletest.Journal {
		return ruletest.NewJournal().Start("kubelet").Run(time.Hour).Repeat(5*time.Minute, jammed).
			Say("systemd", "Shutting down.").Say("kernel", "Linux version 6.1").Start("kubelet")
	}
	ruletest.CheckJournals(t, rebooted().Run(90*time.Second).Text, "kept logging", "info unknown-error n1")
	ruletest.CheckJournals(t, rebooted().Repeat(90*time.Second, jammed).Text, "keeps logging", "warning unknown-error n1")
}

// both logs the two errors for five minutes, the first from a moment earlier.
func both(j *ruletest.Journal, first, second string) *ruletest.Journal {
	for range 15 {
		j.Repeat(10*time.Second, first).Repeat(10*time.Second, second)
	}
	return j
}

func TestAnErrorThatIsNewComesFirst(t *testing.T) {
	j := both(ruletest.NewJournal().Repeat(time.Hour, chronic), chronic, jammed)
	ruletest.CheckJournals(t, j.Text, "crank", "warning unknown-error n1")
}

func TestAnErrorThatHealthyNodesHaveTooComesLast(t *testing.T) {
	w := ruletest.New()
	w.Pass(time.Hour)
	w.Read(w.Journal("n2", 5*time.Minute).Repeat(5*time.Minute, chronic))
	w.Silence("n1")
	w.Read(both(w.Journal("n1", 5*time.Minute), chronic, jammed))
	if !slices.ContainsFunc(w.Latest.Findings[0].Checks, func(c finding.Check) bool {
		return c.Name == "Warnings" && strings.Contains(c.Result, "crank")
	}) {
		t.Errorf("got %v", w.Latest.Findings[0].Checks)
	}
}
