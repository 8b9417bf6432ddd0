package cluster

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "version-skew", Object: watch.KindCluster, Needs: rule.NeedsNodes,
		Holds: "kubelets are newer than the API server, or more than three minor versions older (two before 1.25)",
		Do:    "Upgrade the control plane first, and old nodes before the next upgrade.",
		Judge: versionSkew,
	})
}

func versionSkew(v *facts.View) []*rule.Candidate {
	server, err := version.ParseGeneric(v.Server.Version)
	if err != nil {
		return nil // a dump need not tell
	}
	f, unsupported, working := rule.Found(finding.Warning, finding.Certain, v.Now, ""), map[string]string{}, false
	for n := range v.Registered() {
		how, judged := unsupported[n.Node.Kubelet]
		if !judged {
			how = skew(n.Node.Kubelet, server)
			unsupported[n.Node.Kubelet] = how
		}
		if how == "" {
			continue
		}
		if _, _, virtual := n.Node.Virtual(); virtual {
			continue
		}
		f.Nodes, f.Covers = append(f.Nodes, n.Name), append(f.Covers, watch.NodeRef(n.Name))
		f.Summary, working = cmp.Or(f.Summary, how), working || n.Readiness() != watch.NotReady
		if len(f.Evidence) < rule.MaxListed {
			f.Saw(v.Now, "%s runs %s", n.Name, n.Node.Kubelet)
		}
	}
	if len(f.Nodes) == 0 {
		return nil
	}
	if !working && len(f.Nodes) > 1 {
		f.Causes, f.Confidence = effect.NotReady, finding.Likely
	}
	f.Object = finding.Cluster
	f.Summary = fmt.Sprintf("the kubelet on %s is %s than the API server (%s), which Kubernetes does not support",
		words.List(f.Nodes, 3), f.Summary, v.Server.Version)
	return []*rule.Candidate{f.Advise("See every node's version", v.Server.Command("get", "nodes"))}
}

// skew says how a kubelet's version is out of bounds, or is empty.
func skew(text string, server *version.Version) string {
	kubelet, err := version.ParseGeneric(text)
	if err != nil || kubelet.Major() != server.Major() {
		return ""
	}
	switch allowed := words.Either[uint](kubelet.Minor() >= 25, 3, 2); {
	case kubelet.Minor() > server.Minor():
		return "newer"
	case kubelet.Minor()+allowed < server.Minor():
		return fmt.Sprintf("%d minor versions older", server.Minor()-kubelet.Minor())
	}
	return ""
}
