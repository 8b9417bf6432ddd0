package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/ui/report"
	"kubevitals/ui/roster"
	"kubevitals/ui/session"
	"kubevitals/watch"
)

// maxSearchWords bounds the arguments of a command that prints a table.
const maxSearchWords = 20

// listFlags holds the flags of the commands that print a table.
type listFlags struct{ format, sortKey, groupKey string }

func (l *listFlags) addTo(cmd *cobra.Command, columnKeys, groupKeys []string) {
	*l = listFlags{format: "text", sortKey: "name"}
	addChoiceFlag(cmd, &l.format, "output", "o", "the format", "text", "wide", "json")
	addChoiceFlag(cmd, &l.sortKey, "sort", "", "the column to sort by", columnKeys...)
	addChoiceFlag(cmd, &l.groupKey, "group-by", "", "group the rows, each group under its total, by", groupKeys...)
}

// sortAndGroup sorts the rows in place. It returns their groups, or nil if --group-by was not given.
func sortAndGroup[T any](l listFlags, columns roster.Columns[T], rows []T) []roster.Group[T] {
	const reversed = false
	columns.Sort(rows, l.sortKey, reversed)
	if column, grouped := columns.ByKey(l.groupKey); grouped {
		return column.Group(rows)
	}
	return nil
}

// nodesOptions holds the flags of nodes.
type nodesOptions struct {
	listFlags
	columnFlags
	selector string
}

func (a *app) nodesCommand() *cobra.Command {
	var o nodesOptions
	cmd := &cobra.Command{
		Use: "nodes [SEARCH...]", Short: "List the nodes, with their state, place, version and room",
		Args: argCount(0, maxSearchWords),
		Long: "List the nodes. Each word of the search must match: part of a name, a state, a role, a zone, a pool,\n" +
			"a version, spot, an instance type, or key=value for one of those or any label. pod=NAME finds a pod's nodes.",
		Example: `  kubevitals nodes
  kubevitals nodes cordoned v1.33
  kubevitals nodes zone=eu-west-1a --sort cpu-req
  kubevitals nodes -l team=ml -L topology.kubernetes.io/region --columns gpus,spot
  kubevitals nodes --group-by pool -o json`,
		RunE: func(_ *cobra.Command, args []string) error { return a.listNodes(strings.Join(args, " "), o) },
	}
	// The columns' keys need no snapshot and no window.
	o.listFlags.addTo(cmd, roster.NodeColumns(nil, 0).Keys(), roster.NodeGroupKeys)
	o.columnFlags.addTo(cmd)
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "only the nodes with these labels")
	return cmd
}

func (a *app) listNodes(search string, o nodesOptions) error {
	selector, err := parseSelector(o.selector)
	if err != nil {
		return err
	}
	chosen, err := o.chosen(a.Settings)
	if err != nil {
		return err
	}
	if column, _ := roster.NodeColumns(nil, 0).ByKey(o.sortKey); column.Wide {
		chosen = append(chosen, o.sortKey)
	}
	return a.withStream(watch.Nodes, func(d *diagnose.Diagnosis, worst roster.WorstFindings) error {
		all := roster.Nodes(d.Snapshot, facts.Window, worst, nil, nil) // It has no past, and no rows to reuse.
		selected := slices.DeleteFunc(all, func(n *roster.Node) bool {
			return !n.IsRegistered() || !selector.Matches(labels.Set(n.Node.Labels))
		})
		rows := roster.SearchNodes(search, selected)
		if len(rows) == 0 && search != "" {
			a.progress("no node matches; kubevitals nodes --help says what a search can hold")
		}
		columns := roster.NodeColumns(d.Snapshot, facts.Window, chosen...)
		groups := sortAndGroup(o.listFlags, columns, rows)
		if o.format == "json" {
			return report.WriteJSON(a.stdout, roster.NodesJSON(d.Snapshot, rows, groups))
		}
		if o.format != "wide" {
			columns = columns.Narrow()
		}
		return columns.Write(a.stdout, rows, groups, roster.NodeTotal)
	})
}

func (a *app) daemonSetsCommand() *cobra.Command {
	var l listFlags
	cmd := &cobra.Command{
		Use: "daemonsets [SEARCH...]", Aliases: []string{"ds"}, Args: argCount(0, maxSearchWords),
		Short:   "List the DaemonSets, with their pods and each rollout's progress",
		Example: "  kubevitals daemonsets\n  kubevitals daemonsets rolling -o json",
		RunE: func(_ *cobra.Command, args []string) error {
			a.Need = needOfDaemonSets(*a.Flags.Namespace)
			return a.withStream(watch.DaemonSets, func(d *diagnose.Diagnosis, worst roster.WorstFindings) error {
				rows := roster.SearchDaemonSets(strings.Join(args, " "), roster.DaemonSets(d, *a.Flags.Namespace, worst))
				columns := roster.DaemonSetColumns(d.Snapshot)
				groups := sortAndGroup(l, columns, rows)
				if l.format == "json" {
					return report.WriteJSON(a.stdout, roster.DaemonSetsJSON(d.Snapshot, rows, groups))
				}
				return columns.Write(a.stdout, rows, groups, roster.DaemonSetTotal)
			})
		},
	}
	l.addTo(cmd, roster.DaemonSetColumns(nil).Keys(), roster.DaemonSetGroupKeys)
	return cmd
}

// withStream calls write with the present diagnosis, if that has the stream.
func (a *app) withStream(stream watch.Stream, write func(*diagnose.Diagnosis, roster.WorstFindings) error) error {
	return a.withSession(func(_ context.Context, s *session.Session) error {
		d := s.Diagnose()
		if !d.HasData(stream) {
			return cannotSee(d, stream)
		}
		const allNamespaces = ""
		findings, _ := s.VisibleFindings(d.Findings, allNamespaces)
		return write(d, roster.WorstFindingsOf(findings))
	})
}
