package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "template-flapping", Object: watch.KindDaemonSet, needs: []watch.Stream{watch.DaemonSets},
		Holds:    "something keeps rewriting a DaemonSet's template, so its pods roll without end; names the manager and the field",
		Do:       "Stop the manager, or make the two that disagree agree.",
		explains: daemonSetSymptoms,
		run:      eachRecord(templateFlapping),
	})
}

func templateFlapping(v *view, d *watch.DaemonSetRecord) *Finding {
	edits := slices.DeleteFunc(slices.Clone(d.Edits), func(e watch.Edit) bool { return v.age(e.At) > Window })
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
	if v.age(last.At) > max(20*time.Second, 3*pace) || len(results) > len(edits)-2 && len(edits) < 8 {
		return nil
	}
	f := found(Warning, Likely, edits[0].At, "%s rewrote %s %d times in %s%s", words.List(slices.Sorted(maps.Keys(writers)), 2), words.List(last.Fields, 2),
		len(edits), v.ago(edits[0].At), either(last.Reordered, ", only changing the order", ""))
	for _, e := range edits[max(0, len(edits)-maxListed):] {
		f.saw(e.At, "%s changed %s", cmp.Or(e.Writer, "a client"), words.List(e.Fields, 4))
	}
	return f.figure("edits", float64(len(edits))).
		advise("See who owns which field", v.Server.Command("get", "daemonset", d.Name, "-n", d.Namespace, "-o", "yaml", "--show-managed-fields"))
}
