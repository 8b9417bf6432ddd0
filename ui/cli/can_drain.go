package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
)

func (a *app) canDrainCommand() *cobra.Command {
	format := "text"
	var selectorText string
	var together bool
	cmd := &cobra.Command{
		Use: "can-drain [NODE...] [-l SELECTOR]", Short: "Tell whether draining nodes would finish; it changes nothing",
		Args: argCount(0, maxNamedObjects),
		Long: "For each node: which disruption budgets would hold its drain, and whether for ever; which pods have\n" +
			"nowhere to go; and what is lost. With no node and no selector, it checks them all.\n" +
			"Each node is assumed to be back in service before the next is drained, as in an upgrade, unless --together.\n" +
			"The exit status is 0 if every drain would finish and every pod come back, and 1 if not.",
		Example: "  kubevitals can-drain node-4\n  kubevitals can-drain -l pool=general -o json\n" +
			"  kubevitals can-drain -l topology.kubernetes.io/zone=eu-west-1a --together\n" +
			"  kubevitals can-drain node-4 --from dump.yaml",
		ValidArgsFunction: a.completeNames(watch.Nodes, watch.Ref.String),
		RunE: func(_ *cobra.Command, args []string) error {
			selector, err := parseSelector(selectorText)
			if err != nil {
				return err
			}
			a.ReadOnly = true
			return a.withSession(func(ctx context.Context, s *session.Session) error {
				nodes, err := chooseNodes(s.Latest(), args, selector)
				if err != nil {
					return err
				}
				return a.reportForecast(ctx, s, nodes, together, format)
			})
		},
	}
	cmd.Flags().StringVarP(&selectorText, "selector", "l", "", "only the nodes with these labels")
	cmd.Flags().BoolVar(&together, "together", false, "assume the nodes stay cordoned, so that none takes another's pods")
	addChoiceFlag(cmd, &format, "output", "o", "the format", "text", "json")
	return cmd
}

// reportForecast prints what draining the nodes would do, and returns the exit status: 1 if a drain would not finish or
// a pod not come back, and 2 if we could not see enough to tell (Blind).
func (a *app) reportForecast(
	ctx context.Context, s *session.Session, nodes []string, together bool, format string,
) error {
	forecast, err := forecastDrain(ctx, s, nodes, together)
	if err != nil {
		return err
	}
	if err := report.WriteForecast(a.stdout, s.Latest().Server, forecast, together, format); err != nil {
		return err
	}
	switch {
	case !forecast.Clear():
		return exitFindings
	case forecast.Blind:
		return exitCannotTell
	}
	return nil
}

// forecastDrain asks the cluster or, if the source is a file, goes by the objects saved in it.
func forecastDrain(ctx context.Context, s *session.Session, nodes []string, together bool) (*drain.Forecast, error) {
	if !s.IsLive() {
		return apply.CanDrainAsSaved(s.Latest(), nodes, together)
	}
	return s.Fixer.CanDrain(ctx, nodes, together)
}

// chooseNodes returns the named nodes that match the selector, in their order. With no names, it tries every node.
func chooseNodes(d *diagnose.Diagnosis, named []string, selector labels.Selector) ([]string, error) {
	if !d.HasData(watch.Nodes) {
		return nil, cannotSee(d, watch.Nodes)
	}
	candidates := named
	noneOfThem := "none of the nodes named"
	if len(named) == 0 {
		candidates = d.NodeNames()
		noneOfThem = "no node of " + d.Server.Name()
	}
	var nodes []string
	for _, name := range candidates {
		if !d.Node(name).IsRegistered() {
			var err error
			if name, err = findNode(d, name); err != nil {
				return nil, err
			}
		}
		n := d.Node(name)
		if selector.Matches(labels.Set(n.Node.Labels)) && !slices.Contains(nodes, name) {
			nodes = append(nodes, name)
		}
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%s matches %q; -l takes labels, which kubectl get nodes --show-labels lists",
			noneOfThem, selector)
	}
	return nodes, nil
}
