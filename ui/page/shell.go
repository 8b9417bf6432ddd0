package page

import (
	"context"
	"io"
	"slices"

	"kubevitals/diagnose/apply"
	"kubevitals/ui/frame"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A shellPage is the state of the page that Shell returns.
type shellPage struct {
	Page
	host     PlanHost
	session  *session.Session
	openPlan func() *Plan

	// command is the way in that y takes, unless there is commandErr.
	command    []string
	commandErr error
	// failure is why the last try did not work, or nil.
	failure error
}

// Shell shows how a shell would be opened on a node, and opens it. openPlan opens the empty page of a plan, or returns
// nil.
func Shell(h PlanHost, s *session.Session, node watch.Ref, openPlan func() *Plan) *Page {
	p := &shellPage{host: h, session: s, openPlan: openPlan}
	p.command, p.commandErr = s.ShellCommand(node.Name)
	p.Page = Page{
		Title: "Shell on " + node.Name, Object: node, Static: true, Build: p.build, HandleKey: p.handleKey,
		Footer: func() term.Line {
			return slices.Concat(term.Hint("y", "run it  "), term.Hint("p", "use a pod  "), term.Hint("esc", "back"))
		},
	}
	return &p.Page
}

func (p *shellPage) build(_ *frame.Frame, s *Sheet) {
	if p.failure != nil {
		s.Paragraph(term.Bad.Text("%s", words.Mask(p.failure.Error())))
		s.blankLine()
	}
	if p.commandErr != nil {
		s.Paragraph(term.Normal.Text("There is no shell: %v.", p.commandErr))
		return
	}
	s.Paragraph(term.Normal.Text("y runs this, and returns here when you leave the shell:"))
	s.Paragraph(term.Accent.Text("  %s", words.Command(p.command...)))
	s.Paragraph(term.Faint.Text("shellCommand in the settings gives another command."))
	s.blankLine()
	s.Paragraph(term.Normal.Text("p previews a privileged pod in its place, for a cluster with no ssh."))
}

func (p *shellPage) handleKey(key, _ term.Key) bool {
	switch {
	case key.Name == "p":
		p.previewPod()
	case key.Name != "y":
		return false
	case p.commandErr == nil:
		p.lendTerminal(func(_ context.Context, t session.Terminal) error { return session.RunShell(p.command, t) })
	}
	return true
}

func (p *shellPage) previewPod() {
	preview := p.openPlan()
	if preview == nil {
		return
	}
	preview.OnVerified = func(plan *apply.Plan) {
		p.lendTerminal(func(ctx context.Context, t session.Terminal) error { return p.session.UseShellPod(ctx, plan, t) })
	}
	const defaultNamespace, defaultImage = "", ""
	preview.MakePlan(func(ctx context.Context) (*apply.Plan, error) {
		return p.session.PlanShellPod(ctx, p.Object.Name, defaultNamespace, defaultImage)
	})
}

// lendTerminal runs the shell, and then closes this page, or shows on it why there was none.
func (p *shellPage) lendTerminal(run func(context.Context, session.Terminal) error) {
	p.host.Async(func(ctx context.Context) func() {
		var err error
		p.host.LendTerminal("a shell on "+p.Object.Name, func(keyboard io.Reader, screen io.Writer) {
			err = run(ctx, session.Terminal{Keyboard: keyboard, Screen: screen})
		})
		return func() {
			p.failure = err
			p.NeedsRebuild = true
			if err == nil && p.host.Top() == &p.Page {
				p.host.Pop()
			}
		}
	})
}
