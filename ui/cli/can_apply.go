package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch/proposal"
)

func (a *app) canApplyCommand() *cobra.Command {
	format := "text"
	var manifests proposal.Sources
	cmd := &cobra.Command{
		Use:   "can-apply -f FILE | DIR | -",
		Short: "Tell what applying manifests would do to DaemonSets; it changes nothing",
		Args:  argCount(0, 0),
		Long: "For new or changed DaemonSets, Namespaces and Nodes: where each DaemonSet would run, where it would not\n" +
			"fit or be admitted, whom it would preempt, and whether its rollout would stall. Other kinds are passed over.\n" +
			"The exit status is 0 if no problem is foreseen, 1 if one is, and 2 if it cannot tell.",
		Example: `  kubevitals can-apply -f fluentd.yaml
  helm template agent ./chart -n monitoring | kubevitals can-apply -f - -n monitoring
  kubevitals can-apply -f manifests/ -R --from dump.yaml -o json`,
		RunE: func(*cobra.Command, []string) error {
			if len(manifests.Paths) == 0 {
				return errors.New("give the manifests with -f, as to kubectl apply")
			}
			if a.From == "-" && slices.Contains(manifests.Paths, "-") {
				return errors.New("--from and -f cannot both read standard input; give one of them a file")
			}
			manifests.Stdin = a.Stdin
			return a.withSession(func(ctx context.Context, s *session.Session) error {
				return a.reportForesight(ctx, s, manifests, format)
			})
		},
	}
	cmd.Flags().StringArrayVarP(&manifests.Paths, "filename", "f", nil, "a file or a folder, or - for standard input")
	cmd.Flags().BoolVarP(&manifests.Recursive, "recursive", "R", false, "read the folders within a folder too")
	addChoiceFlag(cmd, &format, "output", "o", "the format", "text", "json")
	return cmd
}

// reportForesight prints what applying the manifests would do, and returns the exit status.
func (a *app) reportForesight(ctx context.Context, s *session.Session, from proposal.Sources, format string) error {
	manifests, err := s.ReadManifests(from)
	if err != nil {
		return err
	}
	forecast, err := s.CanApply(ctx, manifests)
	if err != nil {
		return err
	}
	if err := report.WriteForesight(a.stdout, s.Latest().Server, forecast, format); err != nil {
		return err
	}
	switch {
	case forecast.ProblemCount() > 0:
		return exitFindings
	case forecast.Blind:
		return exitCannotTell
	}
	return nil
}
