package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/placement"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
)

func (a *app) whyCommand() *cobra.Command {
	format := "text"
	cmd := &cobra.Command{
		Use: "why NAMESPACE/DAEMONSET [NODE]", Short: "For each node: the DaemonSet runs there, or the reason it does not",
		Args: argCount(1, 2),
		Long: "For each node: the DaemonSet runs there, or the first true reason that it does not.\n" +
			"The exit status is 1 if it ought to run on one of the nodes listed, and does not.",
		Example:           "  kubevitals why logging/fluentd\n  kubevitals why logging/fluentd node-17",
		ValidArgsFunction: a.completeWhy,
		RunE: func(_ *cobra.Command, args []string) error {
			object := a.parseDaemonSet(args[0])
			// The argument may also be daemonset/NAME, as fix takes it.
			if named, err := a.parseObject(args[0]); err == nil && named.Kind == watch.KindDaemonSet {
				object = named
			}
			if *a.Flags.Namespace == "" { // A user who may not look everywhere may still look in this namespace.
				*a.Flags.Namespace = object.Namespace
			}
			a.Need = needOfWhy(object)
			return a.withSession(func(ctx context.Context, s *session.Session) error {
				watchUntil(ctx, s, maxWaitForPods, func(d *diagnose.Diagnosis) bool { return !awaitsPods(d, object) })
				return a.explainPlacement(s.Diagnose(), object, args[1:], format)
			})
		},
	}
	addChoiceFlag(cmd, &format, "output", "o", "the format", "text", "json")
	return cmd
}

// maxWaitForPods is how long the why command waits to see a missing pod. A pod that is recreated in a loop lives for
// only a moment, and only such a pod shows the cluster's default node selector.
const maxWaitForPods = 3 * time.Second

// awaitsPods reports whether the DaemonSet has a pod that is missing or still starting.
func awaitsPods(d *diagnose.Diagnosis, daemonSet watch.Ref) bool {
	table := d.PlacementTable(daemonSet)
	return table != nil && slices.ContainsFunc(table.Troubles, func(row placement.Row) bool {
		return row.State == placement.Missing || row.State == placement.Starting
	})
}

// placementRows returns a row for every node, the worst first, or, if onlyNode has an element, for that node.
func placementRows(
	d *diagnose.Diagnosis, named watch.Ref, onlyNode []string,
) (*placement.Table, []placement.Row, error) {
	daemonSet, err := findObject(d, named)
	if err != nil {
		return nil, nil, err
	}
	table := d.PlacementTable(daemonSet)
	if table == nil || !d.HasData(watch.Nodes) {
		return nil, nil, fmt.Errorf("cannot tell without the nodes and its pods (nodes %s; pods %s)",
			d.Streams[watch.Nodes].Why(), d.Streams[watch.Pods].Why())
	}
	if len(onlyNode) == 0 {
		return table, placement.WorstFirst(table.Rows()), nil
	}
	node, err := findNode(d, onlyNode[0])
	return table, slices.DeleteFunc(table.Rows(), func(row placement.Row) bool { return row.Node != node }), err
}

// explainPlacement prints the rows of placementRows, and returns the exit status.
func (a *app) explainPlacement(d *diagnose.Diagnosis, named watch.Ref, onlyNode []string, format string) error {
	table, rows, err := placementRows(d, named, onlyNode)
	if err != nil {
		return err
	}
	if err := report.WritePlacement(a.stdout, d.Server.Context, table, rows, format); err != nil {
		return err
	}
	if len(rows) == 0 {
		return nil
	}
	worst := rows[0].State
	switch {
	case worst.Trouble():
		return exitFindings
	case worst == placement.NotInDump:
		return errors.New(couldNotTell + "the dump lacks some of its pods; add kubectl get pods -o yaml")
	}
	return nil
}
