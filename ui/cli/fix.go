package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/source"
)

// fixOptions holds the flags of fix.
type fixOptions struct {
	consent consentFlags
	// remedy is empty for the best fix.
	remedy     string
	selector   string
	watchFor   time.Duration
	toRevision int64
	atOnce     bool
	scaleUp    bool
	// manifests and nodes are for a canary.
	manifests proposal.Sources
	nodes     []string
	chore     choreFlags
}

func (a *app) fixCommand() *cobra.Command {
	var o fixOptions
	cmd := &cobra.Command{
		Use: "fix node/NAME... | daemonset/NAME -n NAMESPACE", Short: "Preview a fix, apply it, and verify the result",
		Args: argCount(0, maxNamedObjects),
		Long: "Print the plan for the best fix, and ask. With no terminal and no --yes, only print it.\n" +
			"The exit status is 0 once the result is verified, and 1 if the fix was refused, not verified or not needed.",
		Example: `  kubevitals fix daemonset/fluentd -n logging
  kubevitals fix node/node-17 --remedy delete-node --yes
  kubevitals fix node/node-4 node/node-5 --remedy drain
  kubevitals fix node/node-4 --reason "bad disk, ticket 4711"
  kubevitals fix -l pool=gpu --taint dedicated=gpu:NoSchedule
  kubevitals fix daemonset/fluentd -n logging --to-revision 7
  kubevitals fix daemonset/fluentd -n logging --remedy canary -f fluentd.yaml`,
		ValidArgsFunction: a.completeObjects,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmptyFlags(cmd, "label", "taint", "reason", "selector", "nodes"); err != nil {
				return err
			}
			return a.fix(args, o)
		},
	}
	const noShorthand = ""
	addChoiceFlag(cmd, &o.remedy, "remedy", noShorthand, "the fix, in place of the best one", fixes.IDs()...)
	addForFlag(cmd, &o.watchFor, defaultWatch, "the longest to watch for a finding to fix")
	cmd.Flags().Int64Var(&o.toRevision, "to-revision", 0, "roll back to this revision, in place of the last healthy one")
	cmd.Flags().BoolVar(&o.atOnce, "at-once", false, "drain the nodes all at once, in place of one at a time")
	cmd.Flags().BoolVar(&o.scaleUp, "scale-up", false,
		"for a drain, add a replica meanwhile to each Deployment whose budget would never allow it")
	cmd.Flags().StringArrayVarP(&o.manifests.Paths, "filename", "f", nil, "for a canary, the manifest to try")
	cmd.Flags().StringSliceVar(&o.nodes, "nodes", nil, "for a canary, the nodes, in place of one worker of each pool")
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "the nodes with these labels, in place of names")
	o.chore.addTo(cmd)
	o.consent.addTo(cmd)
	return cmd
}

func (a *app) fix(args []string, o fixOptions) error {
	mayRollBack := o.remedy == "" || o.remedy == fixes.Rollback
	isOneRollback := mayRollBack && len(args) == 1
	if o.toRevision != 0 && !isOneRollback {
		return errors.New("--to-revision is for the rollback of one DaemonSet")
	}
	if o.atOnce && o.remedy != fixes.Drain {
		return errors.New("--at-once is for --remedy drain")
	}
	if o.scaleUp && o.remedy != fixes.Drain {
		return errors.New("--scale-up is for --remedy drain")
	}
	isOneCanary := o.remedy == fixes.Canary && len(args) == 1
	if len(o.manifests.Paths)+len(o.nodes) > 0 && !isOneCanary {
		return errors.New("-f and --nodes are for --remedy canary, on one DaemonSet")
	}
	chore, err := o.chore.parse(o.remedy)
	if err != nil {
		return err
	}
	selector, err := parseSelector(o.selector)
	if err != nil {
		return err
	}
	if (len(args) == 0) == (o.selector == "") {
		return errors.New("name what to fix, as in node/NAME or daemonset/NAME, or else give -l for nodes")
	}
	var objects []watch.Ref
	for _, arg := range args {
		object, err := a.parseObject(arg)
		if err != nil {
			return err
		}
		objects = append(objects, object)
	}
	setsCordon := o.remedy == fixes.Cordon || o.remedy == fixes.Uncordon || o.chore.reason != ""
	switch {
	case len(objects) == 0: // A selector may choose any number of nodes.
	case setsCordon:
		a.Need = needOfReadyNodes(objects)
	case chore != nil:
		a.Need = needOfEdit(chore, objects)
	}
	return a.withCluster(func(ctx context.Context, s *session.Session) error {
		if len(objects) == 0 {
			names, err := chooseNodes(s.Latest(), nil /* named */, selector)
			if err != nil {
				return err
			}
			for _, name := range names {
				objects = append(objects, watch.NodeRef(name))
			}
		}
		if chore != nil {
			return a.doChore(ctx, s, chore, objects, o.consent)
		}
		if o.toRevision != 0 {
			return a.rollBack(ctx, s, objects[0], o)
		}
		if isOneCanary {
			return a.sendCanary(ctx, s, objects[0], o)
		}
		picked, err := a.pickOffers(ctx, s, objects, o)
		if err != nil {
			return err
		}
		for i := range picked.offers {
			picked.offers[i].ScalesUp = o.scaleUp
		}
		plan, err := s.Fixer.Plan(ctx, picked.offers...)
		if err != nil {
			return a.refuse(err)
		}
		plan.AtOnce = o.atOnce
		return a.confirmAndApply(ctx, s, plan, picked.others, o.consent)
	})
}

// maxWaitForRevisions is how long a rollback waits for the list of revisions to load.
const maxWaitForRevisions = 15 * time.Second

// rollBack is fix --to-revision.
func (a *app) rollBack(ctx context.Context, s *session.Session, named watch.Ref, o fixOptions) error {
	object, err := findObject(s.Latest(), named)
	if err != nil {
		return err
	}
	if object.Kind != watch.KindDaemonSet {
		return errors.New("--to-revision is for a DaemonSet, and a node has no revisions")
	}
	watchUntil(ctx, s, maxWaitForRevisions, func(d *diagnose.Diagnosis) bool {
		return source.Revisions.Status(d.Snapshot).State != watch.Loading
	})
	d := s.Diagnose()
	offer, ok := d.RollbackTo(object, o.toRevision)
	if !ok {
		return a.refuse(fmt.Errorf("%d is no earlier revision of %s; %s", o.toRevision, object, earlierRevisions(d, object)))
	}
	return a.applyOffers(ctx, s, o.consent, offer)
}

// sendCanary is fix --remedy canary.
func (a *app) sendCanary(ctx context.Context, s *session.Session, named watch.Ref, o fixOptions) error {
	object, err := findObject(s.Latest(), named)
	if err != nil {
		return err
	}
	if object.Kind != watch.KindDaemonSet {
		return errors.New("a canary is of a DaemonSet; name its nodes with --nodes")
	}
	var manifests *proposal.Proposal
	if len(o.manifests.Paths) > 0 {
		o.manifests.Stdin = a.Stdin
		o.manifests.Namespace = object.Namespace
		if manifests, err = proposal.Read(o.manifests); err != nil {
			return err
		}
	}
	for i, name := range o.nodes {
		if o.nodes[i], err = findNode(s.Latest(), name); err != nil {
			return err
		}
	}
	offer, err := s.Fixer.OfferCanary(ctx, object, manifests, o.nodes)
	if err != nil {
		return a.refuse(err)
	}
	return a.applyOffers(ctx, s, o.consent, offer)
}

// applyOffers plans the offers, asks, and applies them.
func (a *app) applyOffers(
	ctx context.Context, s *session.Session, consent consentFlags, offers ...finding.Offer,
) error {
	plan, err := s.Fixer.Plan(ctx, offers...)
	if err != nil {
		return a.refuse(err)
	}
	var noOtherOffers []finding.Offer
	return a.confirmAndApply(ctx, s, plan, noOtherOffers, consent)
}

// earlierRevisions says which revisions a rollback could go to, or why we cannot tell.
func earlierRevisions(d *diagnose.Diagnosis, daemonSet watch.Ref) string {
	ds := d.DaemonSet(daemonSet)
	if status := source.Revisions.Status(d.Snapshot); status.State != watch.Live || ds == nil {
		return "its revisions cannot be read: " + status.Why()
	}
	history := workload.RolloutOf(d.Snapshot, ds) // The current revision comes first.
	if len(history) < 2 {
		return "it has no earlier revision"
	}
	var earlier []string
	for _, revision := range history[1:] {
		earlier = append(earlier, fmt.Sprintf("%d (%s)", revision.Number, revision.HealthText()))
	}
	return "--to-revision can name " + strings.Join(earlier, ", ")
}
