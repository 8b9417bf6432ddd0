package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/examine"
	"kubevitals/watch/words"
)

// examineOptions holds the flags of examine.
type examineOptions struct {
	reportFlags
	consent          consentFlags
	ssh, pod, script bool
	image            string
}

func (a *app) examineCommand() *cobra.Command {
	var o examineOptions
	cmd := &cobra.Command{
		Use:   "examine NODE [--ssh | --pod] | --script",
		Short: "Look inside a node's machine, and compare it with healthy ones",
		Long: "Run one fixed, read-only script on a node's machine, and on up to two healthy siblings.\n" +
			"Report what is broken in itself, and then what differs from the siblings.\n" +
			"With neither --ssh nor --pod, nothing runs on any machine, and only the Nodes are compared.",
		Example: `  kubevitals examine node-17 --ssh
  kubevitals examine node-17 --pod --image mirror.example/busybox
  kubevitals examine --script > examine.sh   # then give its output to kubevitals FILE`,
		Args:              argCount(0, 1),
		ValidArgsFunction: a.completeNames(watch.Nodes, watch.Ref.String),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case o.script == (len(args) == 1): // Both were given, or neither.
				return fmt.Errorf("give a node, or --script; see %s --help", cmd.CommandPath())
			case o.script:
				_, err := io.WriteString(a.stdout, examine.Script)
				return err
			case o.image != "" && !o.pod:
				return errors.New("--image is for --pod")
			}
			return a.withCluster(func(ctx context.Context, s *session.Session) error {
				return a.examine(ctx, s, args[0], o)
			})
		},
	}
	cmd.Flags().BoolVar(&o.ssh, "ssh", false, "reach the machines with ssh, or the logCommand of the settings")
	cmd.Flags().BoolVar(&o.pod, "pod", false,
		"reach them through short-lived privileged pods, in kube-system unless -n is given")
	cmd.Flags().BoolVar(&o.script, "script", false, "print the script, for someone else to run")
	cmd.Flags().StringVar(&o.image, "image", "",
		"the pods' image, which needs nsenter; "+session.DefaultDebugImage+" by default")
	cmd.MarkFlagsMutuallyExclusive("ssh", "pod", "script")
	o.addTo(cmd)
	o.consent.addTo(cmd)
	return cmd
}

func (a *app) examine(ctx context.Context, s *session.Session, node string, o examineOptions) error {
	// A machine that never registered has no Node, and ssh may still reach it.
	node, err := findNode(s.Latest(), node)
	if err != nil && !o.ssh {
		return err
	}
	nodes := s.NodesToExamine(node)
	var notes []string
	switch {
	case o.ssh:
		a.progress("examining " + words.List(nodes, 3))
		terminal := session.Terminal{Screen: a.stderr}
		if isTerminal(a.Stdin) {
			terminal.Keyboard = a.Stdin
		}
		notes, err = s.ExamineOverSSH(ctx, nodes, terminal)
	case o.pod:
		err = a.examineThroughPods(ctx, s, nodes, o)
	default:
		// Nothing runs on the machine, so only watch the cluster for a short while.
		watchUntil(ctx, s, defaultWatch/2, func(*diagnose.Diagnosis) bool { return false })
		notes = []string{"its machine was not looked at; add --ssh or --pod for that"}
	}
	if err != nil {
		return err
	}

	s.Diagnose() // watchUntil reads the latest diagnosis, which must include the exam.
	watchUntil(ctx, s, maxWaitForNodes, func(d *diagnose.Diagnosis) bool {
		return !d.AwaitsNodeAnswers() || d.CutOff() || hasCertainCause(d, node)
	})
	d := s.Diagnose()
	const muted = 0
	r := report.New(d, d.StoriesOn(node), muted)
	r.Notes = slices.Concat(r.Notes, notes, d.ExamNotes(node))
	var incomplete error
	return a.writeReport(r, o.reportFlags, incomplete)
}

// hasCertainCause reports whether the node's trouble has a cause that no further answer could better. The rule
// node-silent does not count, since it does not say why the node is silent.
func hasCertainCause(d *diagnose.Diagnosis, node string) bool {
	return slices.ContainsFunc(d.FindingsAbout(watch.NodeRef(node)), func(f *finding.Finding) bool {
		cause := d.Finding(f.Cause)
		return cause != nil && cause.Confidence == finding.Certain && cause.Rule != "node-silent"
	})
}

// examineThroughPods previews the debug pods, and runs them once the user agrees. The preview goes to standard error,
// so that standard output holds only the report.
func (a *app) examineThroughPods(ctx context.Context, s *session.Session, nodes []string, o examineOptions) error {
	plan, err := s.PlanDebugPods(ctx, nodes, *a.Flags.Namespace, o.image)
	if err != nil {
		return err
	}
	aside := *a
	aside.stdout = a.stderr
	var otherOffers []finding.Offer
	if err := aside.confirmAndApply(ctx, s, plan, otherOffers, o.consent); err != nil {
		return exitCannotTell // The reason has been printed.
	}
	return nil
}
