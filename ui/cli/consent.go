package cli

import (
	"bufio"
	"context"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch/words"
)

// consent holds the flags of commands that write.
type consent struct{ yes, force bool }

func (c *consent) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.yes, "yes", false, "apply the plan without asking")
	cmd.Flags().BoolVar(&c.force, "force", false, "skip typing the name, where the plan demands that")
}

func (a *app) carryOut(
	ctx context.Context, s *session.Session, plan *apply.Plan, err error, others []finding.Offer, c consent,
) error {
	result := func(text string, ok bool) error {
		fmt.Fprintln(a.stdout, words.Clean(text))
		if !ok {
			return exitFound
		}
		return nil
	}
	if err != nil {
		return result("Refused: "+words.Mask(err.Error()), false)
	}
	report.WritePlan(a.stdout, plan, others)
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
		confirmed = plan.Accepts(a.ask(ctx, fmt.Sprintf("Type %q to apply this: ", plan.Short)))
		if !confirmed {
			return result("Nothing was changed.", false)
		}
	case !slices.Contains([]string{"y", "yes"}, strings.ToLower(a.ask(ctx, "Apply this? [y/N] "))):
		return result("Nothing was changed.", false)
	}
	// A reader of our output that has gone must not kill a fix halfway.
	signal.Ignore(syscall.SIGPIPE)
	out := s.Apply(ctx, plan, confirmed, func(p apply.Progress) { a.progress(p.Text) })
	if out.Undoable {
		defer a.progress(report.UndoHint(s.Latest().Server, out.ID))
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
