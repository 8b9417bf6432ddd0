package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func (a *app) canDrain() *cobra.Command {
	format := "text"
	var selector string
	var together bool
	cmd := &cobra.Command{
		Use: "can-drain [NODE...] [-l SELECTOR]", Short: "Tell whether draining nodes would finish; it changes nothing",
		Args: takes(0, 5000),
		Long: "For each node: which disruption budgets would hold its drain, and whether for ever; which pods have\n" +
			"nowhere to go; and what is lost. With no node and no selector, it checks them all.\n" +
			"Each node is assumed to be back in service before the next is drained, as in an upgrade, unless --together.\n" +
			"The exit status is 0 if every drain would finish and every pod come back, and 1 if not.",
		Example: "  kubevitals can-drain node-4\n  kubevitals can-drain -l pool=general -o json\n" +
			"  kubevitals can-drain -l topology.kubernetes.io/zone=eu-west-1a --together\n" +
			"  kubevitals can-drain node-4 --from dump.yaml",
		ValidArgsFunction: a.completeObjects,
		RunE: func(_ *cobra.Command, args []string) error {
			pool, err := labels.Parse(selector)
			if err != nil {
				return fmt.Errorf("-l takes a label selector, as in -l pool=general: %w", err)
			}
			a.ReadOnly = true
			return a.withSession(func(ctx context.Context, s *session.Session) error {
				nodes, err := chooseNodes(s.Latest(), args, pool)
				if err != nil {
					return err
				}
				forecast, err := forecastDrain(ctx, s, nodes, together)
				if err != nil {
					return err
				}
				if err := report.WriteForecast(a.stdout, s.Latest().Server, forecast, together, format); err != nil {
					return err
				}
				switch {
				case !forecast.Clear():
					return exitFound
				case forecast.Blind:
					return exitCannotTell
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "only the nodes with these labels")
	cmd.Flags().BoolVar(&together, "together", false, "assume the nodes stay cordoned, so that none takes another's pods")
	choice(cmd, &format, "output", "o", "the format", "text", "json")
	return cmd
}

func forecastDrain(ctx context.Context, s *session.Session, nodes []string, together bool) (*drain.Forecast, error) {
	if s.Fixer == nil {
		return apply.CanDrainAsSaved(s.Latest(), nodes, together)
	}
	return s.Fixer.CanDrain(ctx, nodes, together)
}

// chooseNodes takes those named, in their order, or else all. Of them it keeps the ones that the selector matches.
func chooseNodes(d *diagnose.Diagnosis, named []string, pool labels.Selector) (nodes []string, err error) {
	if !d.Has(watch.Nodes) {
		return nil, fmt.Errorf("cannot see nodes: %s", d.Streams[watch.Nodes].Why())
	}
	for _, name := range words.Either(len(named) > 0, named, d.NodeNames()) {
		name = name[strings.LastIndex(name, "/")+1:] // node/NAME, as kubectl get -o name prints it
		n := d.Node(name)
		if n == nil || n.Node == nil {
			_, err := find(d, watch.NodeRef(name))
			return nil, err
		}
		if pool.Matches(labels.Set(n.Node.Labels)) && !slices.Contains(nodes, name) {
			nodes = append(nodes, name)
		}
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%s matches %q; -l takes labels, which kubectl get nodes --show-labels lists",
			words.Either(len(named) > 0, "none of the nodes named", "no node of "+d.Server.Name()), pool)
	}
	return nodes, nil
}
