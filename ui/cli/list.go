package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/ui/report"
	"kubevitals/ui/roster"
	"kubevitals/ui/session"
	"kubevitals/watch"
)

// listFlags are those of the commands that print a table.
type listFlags struct{ format, sort, group string }

func (l *listFlags) add(cmd *cobra.Command, columns, groups []string) {
	*l = listFlags{format: "text", sort: "name"}
	choice(cmd, &l.format, "output", "o", "the format", "text", "json")
	choice(cmd, &l.sort, "sort", "", "the column to sort by", columns...)
	choice(cmd, &l.group, "group-by", "", "group the rows, each group under its total, by", groups...)
}

// arranged sorts the rows, and groups them if that is asked for.
func arranged[T any](l listFlags, columns roster.Columns[T], rows []T) (groups []roster.Group[T]) {
	for _, key := range []string{"name", l.sort} {
		by, _ := columns.ByKey(key)
		by.Sort(rows, false)
	}
	if by, grouped := columns.ByKey(l.group); grouped {
		groups = by.Group(rows)
	}
	return groups
}

func (a *app) nodes() *cobra.Command {
	var l listFlags
	cmd := &cobra.Command{
		Use: "nodes [SEARCH...]", Short: "List the nodes, with their state, place, version and room", Args: takes(0, 20),
		Long: "List the nodes. Each word of the search must match: part of a name, a state, a role, a zone, a pool,\n" +
			"a version, or key=value for one of those or any label.",
		Example: `  kubevitals nodes
  kubevitals nodes cordoned v1.33
  kubevitals nodes zone=eu-west-1a --sort cpu-req
  kubevitals nodes --group-by pool -o json`,
		RunE: func(_ *cobra.Command, args []string) error {
			return a.listing(watch.Nodes, func(d *diagnose.Diagnosis, worst roster.WorstFindings) error {
				all := slices.DeleteFunc(roster.Nodes(d.Snapshot, facts.Window, worst, nil), func(n *roster.Node) bool {
					return n.Node == nil
				})
				rows, columns := roster.SearchNodes(strings.Join(args, " "), all), roster.NodeColumns(d.Snapshot, facts.Window)
				groups := arranged(l, columns, rows)
				if l.format == "json" {
					return report.WriteJSON(a.stdout, roster.NodesJSON(d.Snapshot, rows, groups))
				}
				return columns.Write(a.stdout, rows, groups, roster.NodeTotal)
			})
		},
	}
	l.add(cmd, roster.NodeColumns(nil, 0).Keys(), roster.NodeGroupKeys)
	return cmd
}

func (a *app) daemonSets() *cobra.Command {
	var l listFlags
	cmd := &cobra.Command{
		Use: "daemonsets [SEARCH...]", Aliases: []string{"ds"}, Args: takes(0, 20),
		Short:   "List the DaemonSets, with their pods and each rollout's progress",
		Example: "  kubevitals daemonsets\n  kubevitals daemonsets rolling -o json",
		RunE: func(_ *cobra.Command, args []string) error {
			return a.listing(watch.DaemonSets, func(d *diagnose.Diagnosis, worst roster.WorstFindings) error {
				rows := roster.SearchDaemonSets(strings.Join(args, " "), roster.DaemonSets(d, *a.Flags.Namespace, worst))
				columns := roster.DaemonSetColumns(d.Snapshot)
				groups := arranged(l, columns, rows)
				if l.format == "json" {
					return report.WriteJSON(a.stdout, roster.DaemonSetsJSON(d.Snapshot, rows, groups))
				}
				return columns.Write(a.stdout, rows, groups, roster.DaemonSetTotal)
			})
		},
	}
	l.add(cmd, roster.DaemonSetColumns(nil).Keys(), roster.DaemonSetGroupKeys)
	return cmd
}

func (a *app) listing(stream watch.Stream, write func(*diagnose.Diagnosis, roster.WorstFindings) error) error {
	return a.withSession(func(_ context.Context, s *session.Session) error {
		d := s.Diagnose()
		if !d.Has(stream) {
			return fmt.Errorf("cannot see %s: %s", stream, d.Streams[stream].Why())
		}
		findings, _ := s.VisibleFindings(d.Findings, "")
		return write(d, roster.WorstFindingsOf(findings))
	})
}
