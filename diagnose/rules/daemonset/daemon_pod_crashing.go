package daemonset

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "daemon-pod-crashing", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds: "a daemon pod's container keeps exiting or cannot start; gives the exit reason, the key line " +
			"of its log, and what the nodes have in common",
		Do:    "Read the container's previous log. If a rollout brought it, roll back.",
		Shows: effect.PodsFail, Causes: effect.BlockedDaemon,
		Judge: rule.EachDaemonSet(daemonPodCrashing),
	})
}

func daemonPodCrashing(v *facts.View, t *placement.Table) *rule.Candidate {
	rows := facts.StuckRows(v, t, placement.Crashing)
	if len(rows) == 0 {
		if rows = facts.StuckRowsWithoutNode(v, t, placement.Crashing); len(rows) == 0 {
			return nil
		}
		f := loose(v, t, rows, "crashing")
		quoteCrash(v, f, rows)
		return adviseLog(v, f, rows[0])
	}
	f := blocked(v, t, rows, finding.Certain, "crashing on %s: %s", facts.NameNodes(rows), words.Gist(rows[0].Reason))
	quoteCrash(v, f, rows)
	if boot, all := facts.AllRebooted(v, f.Nodes); all && f.Since.Before(boot) {
		f.Since = boot
		f.Summary += fmt.Sprintf("; %s rebooted %s ago", words.Agree(len(rows), "it", "those nodes"), v.Ago(boot))
	}
	if killedForMemory(rows[0]) {
		f.Advise("Raise its memory limit", shell.Kubectl(v, "edit", t))
	}
	return adviseLog(v, contrast(v, f, t, rows), rows[0])
}

func adviseLog(v *facts.View, f *rule.Candidate, row placement.Row) *rule.Candidate {
	if !slices.ContainsFunc(row.Pod.Detail().Containers, func(c watch.Container) bool {
		return row.Pod.KeepsExiting(c, v.Now)
	}) {
		return f.Advise("Read why it cannot start", describePod(v, row.Pod))
	}
	return f.Advise("Read the previous container log", shell.PreviousLog(v, row.Pod, row.Container))
}

// quoteCrash adds the words of the first pod that has any, or else those of a probe.
func quoteCrash(v *facts.View, f *rule.Candidate, rows []placement.Row) {
	for _, row := range rows {
		if said := facts.CrashOf(v, row.Pod, row.Container); said != nil {
			f.Summary += words.Either(killedForMemory(row), "", said.Summary)
			if f.Saw(said.At, "%s", said.Evidence); said.Cure != "" {
				f.Advise(said.Cure, "")
			}
			return
		}
	}
	for _, s := range slices.Backward(v.Signals) { // the kubelet itself may be what ends it
		killed := words.ContainsAny(s.Example, "Liveness probe failed", "Startup probe failed")
		if s.Object == rows[0].Pod.Ref() && killed && s.Count >= 3 && v.Age(s.Last) < facts.Window {
			f.Summary += "; " + words.Gist(s.Example)
			f.Saw(s.Last, "%s, %d times: %s", s.Reason, s.Count, s.Example)
			return
		}
	}
}

func killedForMemory(row placement.Row) bool {
	return slices.ContainsFunc(row.Pod.Detail().Containers, func(c watch.Container) bool {
		return c.Name == row.Container && c.Exit == "OOMKilled"
	})
}
