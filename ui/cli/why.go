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

func (a *app) why() *cobra.Command {
	format := "text"
	cmd := &cobra.Command{
		Use: "why NAMESPACE/DAEMONSET [NODE]", Short: "For each node: the DaemonSet runs there, or the reason it does not",
		Args: takes(1, 2),
		Long: "For each node: the DaemonSet runs there, or the first true reason that it does not.\n" +
			"The exit status is 1 if it ought to run on one of the nodes listed, and does not.",
		Example:           "  kubevitals why logging/fluentd\n  kubevitals why logging/fluentd node-17",
		ValidArgsFunction: a.completeWhy,
		RunE: func(_ *cobra.Command, args []string) error {
			object := a.daemonSet(args[0])
			if named, err := a.object(args[0]); err == nil && named.Kind == watch.KindDaemonSet { // as fix takes it
				object = named
			}
			if *a.Flags.Namespace == "" { // where to look, for a user who may not look everywhere
				*a.Flags.Namespace = object.Namespace
			}
			return a.withSession(func(ctx context.Context, s *session.Session) error {
				// A looping pod lives for a moment, and the cluster default shows in nothing else.
				wait(ctx, s, 3*time.Second, func(d *diagnose.Diagnosis) bool {
					t := d.Table(object)
					return t == nil || !slices.ContainsFunc(t.Troubles, func(r placement.Row) bool {
						return r.State == placement.Missing || r.State == placement.Starting
					})
				})
				return a.explain(s.Diagnose(), object, args[1:], format)
			})
		},
	}
	choice(cmd, &format, "output", "o", "the format", "text", "json")
	return cmd
}

func (a *app) explain(d *diagnose.Diagnosis, object watch.Ref, node []string, format string) error {
	object, err := find(d, object)
	if err != nil {
		return err
	}
	t := d.Table(object)
	if t == nil || !d.Has(watch.Nodes) {
		return fmt.Errorf("cannot tell without the nodes and its pods (nodes %s; pods %s)", d.Streams[watch.Nodes].Why(),
			d.Streams[watch.Pods].Why())
	}
	rows := placement.WorstFirst(t.Rows())
	if len(node) == 1 {
		if _, err := find(d, watch.NodeRef(node[0])); err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(r placement.Row) bool { return r.Node != node[0] })
	}
	err = report.WritePlacement(a.stdout, d.Server.Context, t, rows, format)
	if err == nil && len(rows) > 0 && rows[0].State.Trouble() {
		return exitFound
	}
	if err == nil && len(rows) > 0 && rows[0].State == placement.NotInDump {
		return errors.New("could not tell: the dump lacks some of its pods; add kubectl get pods -o yaml")
	}
	return err
}
