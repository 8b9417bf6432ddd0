package pod

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		Name: "control-plane-pod-crashing", Object: watch.KindPod, Needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds:  "a container of a static pod on a control-plane node keeps exiting; gives the key line of its log",
		Do:     "Fix what that line names, usually in the pod's file in /etc/kubernetes/manifests.",
		Causes: effect.PartDown, Early: true,
		Judge: func(v *facts.View) (findings []*rule.Candidate) {
			for _, name := range facts.PerLayout(v, func(v *facts.View) masters { return v.ControlPlaneNodes() }) {
				for _, p := range v.Node(name).Pods {
					if f := controlPlanePodCrashing(v, p); f != nil {
						f.Object, f.Nodes = p.Ref(), []string{p.Node}
						findings = append(findings, f)
					}
				}
			}
			return findings
		},
	})
}

type masters []string

func controlPlanePodCrashing(v *facts.View, p *watch.Pod) *rule.Candidate {
	containers := p.Detail().Containers
	i := slices.IndexFunc(containers, func(c watch.Container) bool { return p.KeepsExiting(c, v.Now) })
	if i < 0 || !p.Static() || p.Deleting || v.Node(p.Node).Readiness() != watch.Ready {
		return nil
	}
	c := containers[i]
	f := rule.Found(finding.Critical, finding.Certain, p.ReadySince, "crashing: %s", c.Exits()).
		Saw(c.ExitedAt, "it has been restarted %s", words.Count(int(c.Restarts), "time"))
	program := strings.TrimSuffix(p.Name, "-"+p.Node)
	f.Covers = []watch.Ref{{Kind: watch.KindLease, Namespace: metav1.NamespaceSystem, Name: program}}
	if program == "etcd" {
		f.Covers = []watch.Ref{finding.Cluster}
	}
	if said := facts.CrashOf(v, p, c.Name); said != nil {
		f.Summary += words.Either(c.Exit == "OOMKilled", "", said.Summary)
		f.Saw(said.At, "%s", said.Evidence)
	}
	return f.Advise("Read the previous container log", shell.PreviousLog(v, p, c.Name))
}
