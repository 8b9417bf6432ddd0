package node

import (
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "unknown-error", Object: watch.KindNode,
		Holds: "a saved log has a lasting run of errors whose meaning we do not know; quotes them, " +
			"those that are new and that other nodes lack first",
		Do:    "Read the quoted lines. The last clause of an error is its cause.",
		Shows: effect.Errors, Vague: true,
		Many:  "%d nodes keep logging the same error",
		Judge: rule.EachName(unknownError),
	})
}

func unknownError(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !facts.OnlyLogKnown(v, n) {
		return nil
	}
	unknown := func(wanted func(facts.LogTrouble) bool) []facts.LogTrouble {
		return ranked(v, n, slices.DeleteFunc(facts.LogTroubles(n.Log), func(t facts.LogTrouble) bool {
			return t.Row != nil || t.StartUp || !wanted(t)
		}))
	}
	end := facts.LogEnd(n.Log)
	if present := unknown(func(t facts.LogTrouble) bool { return !t.Over && !t.Brief }); len(present) > 0 {
		return quoteUnknown(v, n, present, "keeps logging an error that we do not know")
	}
	if passed := unknown(func(t facts.LogTrouble) bool { return !t.Brief }); len(passed) > 0 {
		return quoteUnknown(v, n, passed, "kept logging an error that we do not know").
			Ended(end.Sub(passed[0].Last), finding.Info)
	}
	// A few lines that someone has cut out may be all that there is to go by.
	last := unknown(func(t facts.LogTrouble) bool { return n.Log.Lines < 50 && end.Sub(t.Last) < time.Minute })
	if len(last) == 0 {
		return nil
	}
	f := quoteUnknown(v, n, last, "logs an error that we do not know, too briefly to judge")
	f.Severity = finding.Info
	return f
}

func ranked(v *facts.View, n *watch.NodeRecord, troubles []facts.LogTrouble) []facts.LogTrouble {
	var order []*watch.Signal
	for _, t := range troubles {
		order = append(order, t.Signal)
	}
	facts.RankSignals(v, n, order, n.Log.From.Add(watch.StartUp))
	slices.SortFunc(troubles, func(a, b facts.LogTrouble) int {
		return slices.Index(order, a.Signal) - slices.Index(order, b.Signal)
	})
	return troubles
}

func quoteUnknown(v *facts.View, n *watch.NodeRecord, troubles []facts.LogTrouble, says string) *rule.Candidate {
	t := troubles[0]
	f := rule.Found(finding.Warning, finding.Possible, t.Run.Since, "%s %s%s: %s", programName(t.Run.Program), says,
		lasting(v, n, t), words.Gist(t.Example)).Like(t.Template)
	quoteTroubles(f, troubles)
	return f.Advise("See whether a healthy node logs the same. If not, its last clause is the cause", "")
}
