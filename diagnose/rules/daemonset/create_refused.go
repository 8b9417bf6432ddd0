package daemonset

import (
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/known"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "create-refused", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds:  "the API server refuses a DaemonSet's pods; names the policy, quota, account or webhook",
		Do:     "Change what the finding names. The controller retries with a backoff of up to 16 minutes.",
		Causes: effect.BlockedDaemon,
		Judge:  rule.EachDaemonSet(createRefused),
	})
}

func createRefused(v *facts.View, t *placement.Table) *rule.Candidate {
	rows := facts.StuckRows(v, t, placement.Refused)
	if len(rows) == 0 && (!stillRefused(v, t) || t.RefusedForSelector()) {
		return nil
	}
	said := placement.Refusal(t.Refusal)
	f := blocked(v, t, rows, finding.Certain, "its pods are refused: %s", words.Gist(said))
	f.Evidence, f.Since = nil, t.Refusal.First
	f.Saw(t.Refusal.Last, "FailedCreate: %s", said)
	if len(rows) > 0 {
		f.Saw(v.Now, "no pod on %s", words.List(f.Nodes, rule.MaxListed))
		offerRollbackIfNew(v, f, t, rows)
	}
	if v.Age(t.Refusal.Last) > time.Minute {
		f.Confidence = finding.Likely // it may have been put right, with the retry yet to come
	}
	if r, ok := known.Refused(said, t.Namespace); ok {
		f.Summary = "its pods are refused: " + r.Means
		return f.Advise(r.Advice, v.Server.Command(r.Kubectl...))
	}
	return f.Advise("Read the whole refusal", shell.Kubectl(v, "describe", t))
}
