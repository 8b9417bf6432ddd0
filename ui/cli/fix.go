package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/remedy"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/ui/internal/settings"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// consent holds the flags of commands that write.
type consent struct{ yes, force bool }

func (c *consent) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.yes, "yes", false, "apply the plan without asking")
	cmd.Flags().BoolVar(&c.force, "force", false, "stand in for typing the name, where the plan demands that")
}

func (a *app) fix() *cobra.Command {
	var c consent
	var id string
	var duration time.Duration
	cmd := &cobra.Command{
		Use: "fix node/NAME... | daemonset/NAME -n NAMESPACE", Short: "Preview a fix, apply it, and verify the result", Args: takes(1, 5000),
		Long: "Print the plan for the best fix, and ask. With no terminal and no --yes, only print it.\n" +
			"The exit status is 0 once the result is verified, and 1 if the fix was refused, not verified or not needed.",
		Example: `  kubevitals fix daemonset/fluentd -n logging
  kubevitals fix node/node-17 --remedy delete-node --yes
  kubevitals fix node/node-4 node/node-5 --remedy drain`,
		ValidArgsFunction: a.completeObjects,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			objects := make([]watch.Ref, len(args))
			for i, arg := range args {
				if objects[i], err = a.object(arg); err != nil {
					return err
				}
			}
			return a.withCluster(func(ctx context.Context, s *session.Session) error {
				offers, others, err := a.pickOffers(ctx, s, objects, id, duration)
				if err != nil {
					return err
				}
				plan, err := s.Fixer.Plan(ctx, offers...)
				return a.carryOut(ctx, s, plan, err, others, c)
			})
		},
	}
	choice(cmd, &id, "remedy", "", "the fix, in place of the best one", diagnose.Remedies()...)
	forFlag(cmd, &duration, 15*time.Second, "the longest to watch for a finding to fix")
	c.addFlags(cmd)
	return cmd
}

func (a *app) withCluster(use func(context.Context, *session.Session) error) error {
	if a.From != "" {
		return errors.New("a recording or a dump cannot be changed; leave out --from")
	}
	return a.withSession(use)
}

// pickOffers watches until every object has the remedy, or a finding with one.
func (a *app) pickOffers(ctx context.Context, s *session.Session, objects []watch.Ref, id string, duration time.Duration) (offers, others []diagnose.Offer, err error) {
	for i := range objects {
		if objects[i], err = find(s.Latest(), objects[i]); err != nil {
			return nil, nil, err
		}
	}
	var lacking watch.Ref
	pick := func(d *diagnose.Diagnosis) bool {
		offers = nil
		wanted := id
		for _, lacking = range objects {
			all := s.Fixer.Offers(d, lacking)
			if wanted == "" && len(all) > 0 && (all[0].ID == diagnose.RestoreNode || slices.ContainsFunc(d.About(lacking), hasRemedy)) {
				wanted = all[0].ID
			}
			i := slices.IndexFunc(all, func(o diagnose.Offer) bool { return o.ID == wanted })
			others = all
			if i < 0 {
				return false
			}
			offers, others = append(offers, all[i]), slices.Delete(all, i, i+1)
		}
		return true
	}
	// A node's cause may be in its log, which takes a moment to read.
	sure := func(d *diagnose.Diagnosis) bool {
		n := d.Node(objects[0].Name)
		if id != "" && objects[0].Kind == watch.KindNode {
			return true // what applies to a node does not depend on any finding
		}
		return pick(d) && (objects[0].Kind != watch.KindNode || n == nil || n.Log != nil || offers[0].ID != diagnose.Cordon)
	}
	if !sure(s.Latest()) && duration > 0 {
		a.progress(fmt.Sprintf("watching for up to %s", words.Duration(duration)))
		wait(ctx, s, duration, sure)
	}
	// A loop's rate is part of the result, and takes a moment to measure.
	if t := s.Latest().Table(objects[0]); t != nil && len(t.Troubles) > 0 {
		wait(ctx, s, min(duration, 2*time.Second), never)
	}
	d := s.Diagnose()
	if pick(d) {
		return offers, others, nil
	}
	return nil, nil, a.noOffer(s, d, lacking, id, others)
}

func hasRemedy(f *diagnose.Finding) bool { return len(f.Remedies) > 0 && f.Severity != diagnose.Info }

func (a *app) noOffer(s *session.Session, d *diagnose.Diagnosis, object watch.Ref, id string, others []diagnose.Offer) error {
	var ids []string
	for _, o := range others {
		ids = append(ids, o.ID)
	}
	if id == diagnose.OutOfService {
		id += " (which needs Kubernetes 1.26 and a node that is not Ready)"
	}
	available := "--remedy can name: " + cmp.Or(strings.Join(ids, ", "), "nothing")
	findings, _ := s.Visible(d.About(object), "")
	for _, stream := range session.Essential {
		if status := d.Streams[stream]; status.State != watch.Live && len(findings) == 0 && id == "" {
			return fmt.Errorf("could not tell: %s %s", stream, status.Why())
		}
	}
	switch {
	case id != "":
		fmt.Fprintln(a.stdout, words.Clean(fmt.Sprintf("Refused: %s does not apply to %s as it is now; %s", id, object, available)))
	case !slices.ContainsFunc(findings, func(f *diagnose.Finding) bool { return f.Severity != diagnose.Info }):
		fmt.Fprintln(a.stdout, words.Clean(fmt.Sprintf("Nothing to fix on %s; %s", object, available)))
	default:
		if err := report.New(d, findings, 0).Write(a.stdout, "text"); err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "\nNo change through the API fixes this; follow the advice above.\n")
	}
	return exitFound
}

func (a *app) carryOut(ctx context.Context, s *session.Session, plan *remedy.Plan, err error, others []diagnose.Offer, c consent) error {
	result := func(text string, ok bool) error {
		fmt.Fprintln(a.stdout, words.Clean(text))
		if !ok {
			return exitFound
		}
		return nil
	}
	if err != nil {
		return result("Refused: "+err.Error(), false)
	}
	report.Plan(a.stdout, plan, others)
	confirmed := c.force
	switch guarded := len(plan.Guards) > 0 && !c.force; {
	case plan.Blocked != "":
		return result("Refused, and nothing was changed: "+plan.Blocked, false)
	case c.yes:
	case !isTerminal(a.Stdin) && guarded:
		return result("Nothing was changed; pass --yes --force to apply this.", false)
	case !isTerminal(a.Stdin):
		return result("Nothing was changed; pass --yes to apply this.", false)
	case guarded:
		confirmed = a.ask(ctx, fmt.Sprintf("Type %q to apply this: ", plan.Phrase)) == plan.Phrase
		if !confirmed {
			return result("Nothing was changed.", false)
		}
	case !slices.Contains([]string{"y", "yes"}, strings.ToLower(a.ask(ctx, "Apply this? [y/N] "))):
		return result("Nothing was changed.", false)
	}
	out := s.Apply(ctx, plan, confirmed, func(p remedy.Progress) { a.progress(p.Text) })
	if out.Undoable {
		defer a.progress(strings.TrimSpace("To undo it: kubevitals undo " + out.ID + " " + s.Latest().Server.Kubectl))
	}
	return result(out.Text, out.Verified)
}

// ask ignores lines that were waiting before the question could have been read: the rest of a paste.
func (a *app) ask(ctx context.Context, question string) string {
	fmt.Fprint(a.stderr, words.Clean(question))
	answers, asked := make(chan string, 1), time.Now()
	go func() {
		defer close(answers)
		for lines := bufio.NewScanner(a.Stdin); lines.Scan(); {
			if time.Since(asked) > 200*time.Millisecond {
				answers <- strings.TrimSpace(lines.Text())
				return
			}
		}
	}()
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		return ""
	}
}

func (a *app) undo() *cobra.Command {
	var c consent
	var list bool
	cmd := &cobra.Command{
		Use: "undo [ID]", Short: "Reverse a change that kubevitals made, by default the last", Args: takes(0, 1),
		Long:    "Reverse a change from the journal. What others have edited since is kept, and another cluster is refused.",
		Example: "  kubevitals undo\n  kubevitals undo --list\n  kubevitals undo 20260102-031205123-9f3c --yes",
		RunE: func(_ *cobra.Command, args []string) error {
			if list {
				entries, err := (&remedy.Journal{Dir: settings.StateDir("journal")}).Entries()
				report.Journal(a.stdout, entries)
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
