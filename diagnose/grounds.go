package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Recheck returns an error if the offer, made from an earlier diagnosis, has lost its grounds.
func (d *Diagnosis) Recheck(o finding.Offer) error {
	was := &o.Grounds
	if was.Placement != nil {
		if err := d.recheckPlacement(o, was.Placement); err != nil {
			return err
		}
	}
	if was.Cause == "" {
		return nil
	}
	if ds := d.DaemonSet(o.Subject); was.Failing && ds != nil {
		if history := workload.RolloutOf(d.Snapshot, ds); len(history) > 0 && history[0].Present.Failing > 0 {
			return nil
		}
	}
	// A later fault of the same rule and object may have taken the plain ID.
	cause, _, _ := strings.Cut(was.Cause, "#")
	now := d.trouble(o.Subject)
	for _, f := range d.Findings {
		if id, _, _ := strings.Cut(f.ID, "#"); id != cause {
			continue
		}
		if now = f; f.Key == was.Key {
			return nil
		}
	}
	if now == nil {
		return fmt.Errorf("the trouble that called for it is over (%s: %s)", o.Subject, was.Summary)
	}
	return fmt.Errorf("the trouble that called for it has changed (%s: %s)", o.Subject, now.Summary)
}

// trouble is the object's first finding above info, or nil.
func (d *Diagnosis) trouble(object watch.Ref) *finding.Finding {
	for _, f := range d.About(object) {
		if f.Severity != finding.Info {
			return f
		}
	}
	return nil
}

func (d *Diagnosis) recheckPlacement(o finding.Offer, was *finding.PlacementGrounds) error {
	now := d.Table(o.Subject)
	if now == nil {
		return fmt.Errorf("we no longer see where %s runs", o.Subject)
	}
	if now.Added.Source != was.Added.Source || !maps.Equal(now.Added.Selector, was.Added.Selector) {
		return fmt.Errorf("the selector that admission adds to the pods of %s has changed", o.Subject)
	}
	affected := affectedNodes(d.Snapshot, now)
	gone := func(node string) bool { return d.Node(node) == nil || d.Node(node).Node == nil }
	if cured := slices.DeleteFunc(slices.Clone(o.Nodes), func(node string) bool {
		return affected[node] || gone(node)
	}); len(cured) > 0 {
		return fmt.Errorf("%s is no longer in trouble on %s", o.Subject, words.List(cured, 3))
	}
	if o.ID != fixes.NarrowSelector {
		return nil
	}
	// A narrower selector also leaves out nodes that the preview did not name.
	named, selector := slices.Concat(o.Nodes, was.Exposed), labels.SelectorFromValidatedSet(now.Added.Selector)
	for _, node := range slices.Sorted(maps.Keys(affected)) {
		if !gone(node) && !selector.Matches(labels.Set(d.Node(node).Node.Labels)) && !slices.Contains(named, node) {
			return fmt.Errorf("the selector would now leave out %s too", node)
		}
	}
	return nil
}

// affectedNodes are those on which the DaemonSet is in trouble, or will be at its next pod.
func affectedNodes(s *watch.Snapshot, t *placement.Table) map[string]bool {
	affected := map[string]bool{}
	for _, row := range t.Troubles {
		affected[row.Node] = true
	}
	for _, node := range slices.Concat(t.Exposed, facts.LoopingNodes(s, t.DaemonSetRecord)) {
		affected[node] = true
	}
	return affected
}
