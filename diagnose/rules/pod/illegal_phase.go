package pod

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "illegal-phase", Object: watch.KindPod,
		Holds: "one pod UID left Succeeded or Failed, or a kubelet logs that it blocked such a change; " +
			"outlives the pod by an hour",
		Do:    "Trust the first final phase and the exit code. Whatever waited on the pod may believe the wrong one.",
		Judge: func(v *facts.View) []*rule.Candidate { return append(reversedPods(v), blockedReversals(v)...) },
	})
}

func reversedPods(v *facts.View) (findings []*rule.Candidate) {
	seen := map[watch.Ref]bool{}
	for _, r := range slices.Backward(v.Reversals) {
		if v.Age(r.At) > time.Hour || seen[r.Pod.Ref()] {
			continue
		}
		seen[r.Pod.Ref()] = true
		f := rule.Found(finding.Warning, finding.Certain, r.At, "went from %s to %s, although %[1]s is final", r.From, r.To)
		if r.To == corev1.PodSucceeded {
			f.Severity, f.Summary = finding.Critical, f.Summary+": whatever waited on it believes that it worked"
		}
		for _, step := range r.Pod.Trail {
			f.Saw(cmp.Or(step.At, r.Pod.Created), "%s", step)
		}
		if !r.Gone.IsZero() {
			f.Saw(r.Gone, "the pod (UID %s) was deleted", r.Pod.UID)
		}
		f.Object = r.Pod.Ref()
		if r.Pod.Node != "" {
			f.Nodes = []string{r.Pod.Node}
		}
		findings = append(findings, f.Advise(fmt.Sprintf("Treat it as %s, and check what acted on its result. "+
			"Kubelets since 1.10 prevent this, so look at the version of its node", r.From),
			v.Server.Command(append([]string{"get", "nodes"}, f.Nodes...)...)))
	}
	return findings
}

// blockedReversals never reached the API, so only a log shows them.
func blockedReversals(v *facts.View) (findings []*rule.Candidate) {
	seen := map[watch.Ref]bool{}
	for _, r := range v.Reversals {
		seen[r.Pod.Ref()] = true
	}
	for _, n := range v.Nodes {
		if n.Log == nil {
			continue
		}
		for i, fact := range n.Log.Facts {
			namespace, name, named := strings.Cut(fact.Subject, "/")
			pod := watch.Ref{Kind: watch.KindPod, Namespace: namespace, Name: name}
			if !named {
				pod = watch.Ref{Kind: watch.KindPod, Name: "unnamed-on-" + n.Name}
			}
			if fact.Kind != watch.BlockedPhase || seen[pod] || v.Covers().LogZones && v.Age(fact.Last) > time.Hour {
				continue
			}
			seen[pod] = true
			f := rule.Found(finding.Warning, finding.Certain, fact.First,
				"the kubelet on %s blocked its move from %s to %s", n.Name, fact.Old, fact.New).Cites(&n.Log.Facts[i])
			f.Object, f.Nodes = pod, []string{n.Name}
			findings = append(findings, f)
		}
	}
	return findings
}
