package cli

import (
	"bufio"
	"context"
	"fmt"
	"os/signal"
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

// consentFlags holds the flags of the commands that write.
type consentFlags struct{ yes, force bool }

func (c *consentFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.yes, "yes", false, "apply the plan without asking")
	cmd.Flags().BoolVar(&c.force, "force", false, "skip typing the name, where the plan demands that")
}

// fail prints why a command has not done what was asked, and returns exit status 1.
func (a *app) fail(text string) error {
	fmt.Fprintln(a.stdout, words.Clean(text))
	return exitFindings
}

// refuse is fail for an error from making a plan.
func (a *app) refuse(err error) error { return a.fail("Refused: " + words.Mask(err.Error())) }

// confirmAndApply prints a plan with the other remedies that would apply, gets the user's consent, and applies the
// plan.
func (a *app) confirmAndApply(
	ctx context.Context, s *session.Session, plan *apply.Plan, others []finding.Offer, flags consentFlags,
) error {
	report.WritePlan(a.stdout, plan, others)
	if plan.Blocked != "" {
		return a.fail("Refused, and nothing was changed: " + plan.Blocked)
	}
	// A plan's guards are its ReasonsToTypeName. The user accepts them by typing the name, or with --force.
	guardsAccepted := flags.force
	if !flags.yes {
		needsName := len(plan.ReasonsToTypeName) > 0 && !flags.force
		if !isTerminal(a.Stdin) {
			return a.fail("Nothing was changed; pass " + words.Either(needsName, "--yes --force", "--yes") + " to apply this.")
		}
		if !a.askConsent(ctx, plan, needsName) {
			return a.fail("Nothing was changed.")
		}
		guardsAccepted = flags.force || needsName
	}
	// A reader of our output that has gone must not kill a fix halfway.
	signal.Ignore(syscall.SIGPIPE)
	outcome := s.Apply(ctx, plan, guardsAccepted, func(p apply.Progress) { a.progress(p.Text) })
	fmt.Fprintln(a.stdout, words.Clean(outcome.Text))
	if outcome.Undoable {
		a.progress(report.UndoHint(s.Latest().Server, outcome.ID))
	}
	if !outcome.Verified {
		return exitFindings
	}
	return nil
}

// askConsent asks for a yes or, if the plan is risky enough to need that, for the user to type a name.
func (a *app) askConsent(ctx context.Context, plan *apply.Plan, needsName bool) bool {
	if needsName {
		return plan.Accepts(a.ask(ctx, fmt.Sprintf("Type %q to apply this: ", plan.ShortPhrase)))
	}
	answer := strings.ToLower(a.ask(ctx, "Apply this? [y/N] "))
	return answer == "y" || answer == "yes"
}

// minAnswerTime is the least time in which a person can read a question. A line that comes sooner is the rest of a
// paste.
const minAnswerTime = 200 * time.Millisecond

// ask returns the user's answer, or an empty string if the input or ctx ends first.
func (a *app) ask(ctx context.Context, question string) string {
	fmt.Fprint(a.stderr, words.Clean(question))
	asked := time.Now()
	answers := make(chan string, 1)
	go func() {
		defer close(answers)
		lines := bufio.NewScanner(a.Stdin)
		for lines.Scan() {
			if time.Since(asked) > minAnswerTime {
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
