package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// shellOptions holds the flags of shell.
type shellOptions struct {
	consent consentFlags
	pod     bool
	image   string
}

func (a *app) shellCommand() *cobra.Command {
	var o shellOptions
	cmd := &cobra.Command{
		Use: "shell NODE [--ssh | --pod]", Short: "Open a shell on a node", Args: argCount(1, 1),
		Long: "Open a shell with the shellCommand of the settings, or else in the cluster's usual way: ssh, gcloud or\n" +
			"aws ssm. With --pod, preview a privileged pod, which is removed when you leave the shell.",
		Example:           "  kubevitals shell node-17\n  kubevitals shell node-17 --pod",
		ValidArgsFunction: a.completeNames(watch.Nodes, watch.Ref.String),
		RunE: func(_ *cobra.Command, args []string) error {
			if !isTerminal(a.Stdin) {
				return errors.New("a shell needs a terminal; over ssh pass -t, and in scripts use kubevitals examine")
			}
			if o.image != "" && !o.pod {
				return errors.New("--image is for --pod")
			}
			if !o.pod {
				a.Need = needOfNames()
			}
			return a.withCluster(func(ctx context.Context, s *session.Session) error {
				node, err := findNode(s.Latest(), args[0])
				if err != nil {
					return err
				}
				return a.openShell(ctx, s, node, o)
			})
		},
	}
	cmd.Flags().Bool("ssh", false, "use a command on this machine, as is the default")
	cmd.Flags().BoolVar(&o.pod, "pod", false, "use a privileged pod, in kube-system unless -n is given")
	cmd.Flags().StringVar(&o.image, "image", "",
		"the pod's image, which needs nsenter; "+session.DefaultDebugImage+" by default")
	cmd.MarkFlagsMutuallyExclusive("ssh", "pod")
	o.consent.addTo(cmd)
	return cmd
}

func (a *app) openShell(ctx context.Context, s *session.Session, node string, o shellOptions) error {
	terminal := session.Terminal{Keyboard: a.Stdin, Screen: a.stdout}
	if !o.pod {
		command, err := s.ShellCommand(node)
		if err != nil {
			return err
		}
		a.progress("running " + words.Command(command...))
		return session.RunShell(command, terminal)
	}
	plan, err := s.PlanShellPod(ctx, node, *a.Flags.Namespace, o.image)
	if err != nil {
		return err
	}
	var otherOffers []finding.Offer
	if err := a.confirmAndApply(ctx, s, plan, otherOffers, o.consent); err != nil {
		return err
	}
	return s.UseShellPod(ctx, plan, terminal)
}
