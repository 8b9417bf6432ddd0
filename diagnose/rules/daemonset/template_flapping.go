package daemonset

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "template-flapping", Object: watch.KindDaemonSet, Needs: []watch.Stream{watch.DaemonSets},
		Holds: "something keeps rewriting a DaemonSet's template, so its pods roll without end; " +
			"names the manager and the field",
		Do:     "Stop the manager, or make both set the same value.",
		Causes: effect.BlockedDaemon,
		Judge:  rule.EachRecord(templateFlapping),
	})
}

func templateFlapping(v *facts.View, d *watch.DaemonSetRecord) *rule.Candidate {
	// A rollback and its undo return to old values too, but each of ours was confirmed by a person.
	edits := slices.DeleteFunc(slices.Clone(d.Edits), func(e watch.Edit) bool {
		return v.Age(e.At) > facts.Window || e.Writer == "kubevitals"
	})
	if len(edits) < 4 {
		return nil
	}
	last := edits[len(edits)-1]
	pace := last.At.Sub(edits[0].At) / time.Duration(len(edits)-1)
	results, writers := map[uint64]bool{}, map[string]bool{}
	for _, e := range edits {
		results[e.Result], writers[cmp.Or(e.Writer, "an unnamed client")] = true, true
	}
	// A person at work makes new values; a machine returns to old ones, or never rests.
	if v.Age(last.At) > max(20*time.Second, 3*pace) || len(results) > len(edits)-2 && len(edits) < 8 {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Likely, edits[0].At,
		"%s rewrote %s %d times in %s%s", words.List(slices.Sorted(maps.Keys(writers)), 2), words.List(last.Fields, 2),
		len(edits), v.Ago(edits[0].At), words.Either(last.Reordered, ", only changing the order", ""))
	for _, e := range edits[max(0, len(edits)-rule.MaxListed):] {
		f.Saw(e.At, "%s changed %s", cmp.Or(e.Writer, "a client"), words.List(e.Fields, 4))
	}
	return f.Figure("edits", float64(len(edits))).
		Advise("See who owns which field",
			shell.Managers(v, "daemonset", d.Name, "-n", d.Namespace))
}
