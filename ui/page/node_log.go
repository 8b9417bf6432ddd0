package page

import (
	"context"
	"errors"
	"io"
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/words"
)

// A nodeLogPage is the state of the page that NodeLog returns.
type nodeLogPage struct {
	*textPage
	session *session.Session
	node    string
	span    watch.Span
}

// NodeLog shows a span of a node's log or, if that is zero, its end. If the kubelet does not serve the log, the page
// offers to run a command, such as ssh, that reads it on the machine.
func NodeLog(h Host, f *frame.Frame, node watch.Ref, span watch.Span) *Page {
	title := "Log of " + node.Name
	if !span.To.IsZero() {
		title += ", " + term.Clock(span.From) + " to " + term.Clock(span.To)
	}
	p := &nodeLogPage{textPage: newTextPage(h, title, node), session: f.Session, node: node.Name, span: span}
	if kubeletIsUnreachable(f, node.Name) { // A dead machine would keep us waiting for nothing.
		p.offerCommand(errors.New("its kubelet does not answer"))
		return p.Page
	}
	h.Async(func(ctx context.Context) func() {
		log, err := p.session.NodeLog(ctx, p.node, p.span)
		return func() { p.showResult(log, err) }
	})
	return p.Page
}

// kubeletIsUnreachable reports whether the node's kubelet has been asked already, and has not answered.
func kubeletIsUnreachable(f *frame.Frame, node string) bool {
	n := f.Node(node)
	if n == nil {
		return false
	}
	probe := f.ProbeOfSilence(n)
	return probe != nil && probe.Outcome != watch.Answered && probe.Outcome != watch.Denied
}

func (p *nodeLogPage) showResult(log nodelog.Excerpt, err error) {
	if err != nil {
		p.offerCommand(err)
		return
	}
	p.showLog(log.Text, log.KeyLines)
	if limits := log.Facts.Limits; len(limits) > 0 { // Each says what the reading could not cover.
		p.host.Say("%s.", limits[0])
	}
}

// offerCommand says why there is no log, and asks whether to run the command that reads it on the machine.
func (p *nodeLogPage) offerCommand(readErr error) {
	command, commandErr := p.session.LogCommand(p.node, p.span)
	p.setContent(func(s *Sheet) {
		s.Paragraph(term.Bad.Text("Cannot read it: %v", readErr))
		s.blankLine()
		if commandErr != nil {
			s.Paragraph(term.Normal.Text("No command can read it either: %v.", commandErr))
			return
		}
		s.Paragraph(term.Normal.Text("Run this here, to read it on the machine? It gets the terminal for any prompt."))
		s.blankLine()
		commandLine := words.Command(command...)
		const wrapIndent = 2
		s.link(widget.Row{ID: "command", Command: commandLine}, wrapIndent, term.Accent.Text("%s", commandLine))
		s.blankLine()
		s.Paragraph(term.Faint.Text("For a jump host, another user or another tool, set logCommand in the settings."))
	})
	if commandErr != nil {
		return
	}
	p.Footer = func() term.Line {
		return slices.Concat(term.Hint("y", "run it "), term.Hint("C", "copy it "), term.Hint("esc", "back"))
	}
	p.HandleKey = func(key, _ term.Key) bool {
		if key.Name != "y" {
			return false
		}
		p.runCommand(command)
		return true
	}
}

// runCommand gives the command the terminal, since it may ask for a password.
func (p *nodeLogPage) runCommand(command []string) {
	p.showWaiting()
	p.host.Async(func(ctx context.Context) func() {
		var log nodelog.Excerpt
		err := context.Canceled // This error stands if the program ends before the command has run.
		p.host.LendTerminal("reading the log of "+p.node+" with "+command[0], func(keyboard io.Reader, screen io.Writer) {
			log, err = p.session.RunLogCommand(ctx, p.node, p.span, command, keyboard, screen)
		})
		return func() { p.showResult(log, err) }
	})
}
