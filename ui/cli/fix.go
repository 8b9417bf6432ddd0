package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

func (a *app) fix() *cobra.Command {
	var c consent
	var id string
	var duration time.Duration
	var revision int64
	var atOnce bool
	cmd := &cobra.Command{
		Use: "fix node/NAME... | daemonset/NAME -n NAMESPACE", Short: "Preview a fix, apply it, and verify the result",
		Args: takes(1, 5000),
		Long: "Print the plan for the best fix, and ask. With no terminal and no --yes, only print it.\n" +
			"The exit status is 0 once the result is verified, and 1 if the fix was refused, not verified or not needed.",
		Example: `  kubevitals fix daemonset/fluentd -n logging
  kubevitals fix node/node-17 --remedy delete-node --yes
  kubevitals fix node/node-4 node/node-5 --remedy drain
  kubevitals fix daemonset/fluentd -n logging --to-revision 7`,
		ValidArgsFunction: a.completeObjects,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if revision != 0 && (len(args) > 1 || id != "" && id != fixes.Rollback) {
				return errors.New("--to-revision is for the rollback of one DaemonSet")
			}
			if atOnce && id != fixes.Drain {
				return errors.New("--at-once is for --remedy drain")
			}
			objects := make([]watch.Ref, len(args))
			for i, arg := range args {
				if objects[i], err = a.object(arg); err != nil {
					return err
				}
			}
			return a.withCluster(func(ctx context.Context, s *session.Session) error {
				if revision != 0 {
					return a.rollBack(ctx, s, objects[0], revision, c)
				}
				offers, others, err := a.pickOffers(ctx, s, objects, id, duration)
				if err != nil {
					return err
				}
				plan, err := s.Fixer.Plan(ctx, offers...)
				if err == nil {
					plan.AtOnce = atOnce
				}
				return a.carryOut(ctx, s, plan, err, others, c)
			})
		},
	}
	choice(cmd, &id, "remedy", "", "the fix, in place of the best one", fixes.IDs()...)
	forFlag(cmd, &duration, 15*time.Second, "the longest to watch for a finding to fix")
	cmd.Flags().Int64Var(&revision, "to-revision", 0, "roll back to this revision, in place of the last healthy one")
	cmd.Flags().BoolVar(&atOnce, "at-once", false, "drain the nodes all at once, in place of one at a time")
	c.addFlags(cmd)
	return cmd
}

func (a *app) rollBack(ctx context.Context, s *session.Session, object watch.Ref, revision int64, c consent) error {
	object, err := find(s.Latest(), object)
	if err != nil {
		return err
	}
	if object.Kind != watch.KindDaemonSet {
		return errors.New("--to-revision is for a DaemonSet, and a node has no revisions")
	}
	wait(ctx, s, 15*time.Second, func(d *diagnose.Diagnosis) bool {
		return source.Revisions.Status(d.Snapshot).State != watch.Loading
	})
	d := s.Diagnose()
	offer, ok := d.RollbackTo(object, revision)
	if !ok {
		return a.carryOut(ctx, s, nil,
			fmt.Errorf("%d is no earlier revision of %s; %s", revision, object, revisionsOf(d, object)), nil, c)
	}
	plan, err := s.Fixer.Plan(ctx, offer)
	return a.carryOut(ctx, s, plan, err, nil, c)
}

// revisionsOf lists what a rollback could go to, or says why we cannot tell.
func revisionsOf(d *diagnose.Diagnosis, object watch.Ref) string {
	ds := d.DaemonSet(object)
	if status := source.Revisions.Status(d.Snapshot); status.State != watch.Live || ds == nil {
		return "its revisions cannot be read: " + status.Why()
	}
	var earlier []string
	for i, r := range workload.RolloutOf(d.Snapshot, ds) {
		if i > 0 {
			earlier = append(earlier, fmt.Sprintf("%d (%s)", r.Number, r.Record()))
		}
	}
	return words.Either(len(earlier) == 0, "it has no earlier revision",
		"--to-revision can name "+strings.Join(earlier, ", "))
}
