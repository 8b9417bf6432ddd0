package diagnose

import (
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "unmarked-dead-node", Object: watch.KindNode, needs: needsNodes,
		Holds:    "a node is still Ready with no heartbeat for over twice the grace period",
		Do:       "Check the controller manager, which should have marked it. If the grace is really longer, pass --grace.",
		explains: []string{"heartbeat-late"},
		many:     "%d silent nodes are still Ready: the controller manager is not marking them",
		run: eachNode(func(v *view, n *watch.NodeRecord) *Finding {
			if !v.unmarked(n) {
				return nil
			}
			silence := v.Silence(n)
			f := found(Critical, Likely, v.Now.Add(-silence), "no heartbeat for %s, yet still Ready: the controller manager is not marking it", words.Duration(silence))
			if v.Grace.Assumed {
				f.Confidence, f.Summary = Possible, f.Summary+", or the grace is longer than assumed"
			}
			return f.saw(f.Since, "no heartbeat since").saw(v.Now, "the grace period is %s (%s)", words.Duration(v.Grace.Period), v.Grace.Source).
				advise("See whether a controller manager holds its lease", v.Server.Command("get", "lease", "kube-controller-manager", "-n", "kube-system", "-o", "yaml")).
				offer(v.cordon(n))
		}),
	})
}
