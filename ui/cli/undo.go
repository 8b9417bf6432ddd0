package cli

import (
	"context"

	"github.com/spf13/cobra"

	"kubevitals/diagnose/apply"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/settings"
)

func (a *app) undo() *cobra.Command {
	var c consent
	var list bool
	cmd := &cobra.Command{
		Use: "undo [ID]", Short: "Reverse a change that kubevitals made, by default the last", Args: takes(0, 1),
		Long:    "Reverse a change from the journal. What others have edited since is kept, and another cluster is refused.",
		Example: "  kubevitals undo\n  kubevitals undo --list\n  kubevitals undo 20260102-031205123-9f3c --yes",
		RunE: func(_ *cobra.Command, args []string) error {
			if list {
				entries, err := (&apply.Journal{Dir: settings.StateDir("journal")}).Entries()
				report.WriteUndoLog(a.stdout, entries)
				return err
			}
			return a.withCluster(func(ctx context.Context, s *session.Session) error {
				plan, err := s.Fixer.Undo(ctx, append(args, "")[0])
				return a.carryOut(ctx, s, plan, err, nil, c)
			})
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the journal instead")
	c.addFlags(cmd)
	return cmd
}
