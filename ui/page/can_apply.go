package page

import (
	"context"
	"slices"

	"kubevitals/diagnose/foresee"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/words"
)

// A canApplyPage is the state of the page that CanApply returns.
type canApplyPage struct {
	Page
	host    Host
	session *session.Session
	// These are all nil while the forecast is being made.
	manifests *proposal.Proposal
	forecast  *foresee.Forecast
	err       error
}

// CanApply shows what applying the manifests at that path would do.
func CanApply(h Host, s *session.Session, path string) *Page {
	p := &canApplyPage{host: h, session: s}
	p.Page = Page{
		Title: "If you apply " + path, Build: p.build, HandleKey: p.handleKey,
		Footer: func() term.Line {
			return slices.Concat(term.Hint("enter", "its map "), term.Hint("w", "try it on a few nodes "),
				term.Hint("esc", "back"))
		},
	}
	h.Async(func(ctx context.Context) func() {
		manifests, err := s.ReadManifests(proposal.Sources{Paths: []string{path}})
		var forecast *foresee.Forecast
		if err == nil {
			forecast, err = s.CanApply(ctx, manifests)
		}
		return func() {
			p.manifests = manifests
			p.forecast = forecast
			p.err = err
			p.NeedsRebuild = true
		}
	})
	return &p.Page
}

func (p *canApplyPage) build(_ *frame.Frame, s *Sheet) {
	const indent = 4
	switch {
	case p.err != nil:
		s.Paragraph(term.Bad.Text("%s", words.Mask(p.err.Error())))
		return
	case p.forecast == nil:
		s.Paragraph(term.Faint.Text("Reading the manifests, and asking the server."))
		return
	case p.forecast.ProblemCount() > 0 || p.forecast.Blind:
		s.Paragraph(term.Bad.Text("Nothing was changed; %s.", p.forecast.Verdict()))
	default:
		s.Paragraph(term.Good.Text("Nothing was changed; %s.", p.forecast.Verdict()))
	}
	for _, problem := range p.forecast.Problems {
		s.hanging(indent, term.Bad.Text("%s", problem.Text))
	}
	for _, d := range p.forecast.DaemonSets {
		s.blankLine()
		row := widget.Row{ID: d.Object.String(), Object: d.Object, Open: func() { p.host.Push(forecastMap(d)) }}
		s.link(row, indent, term.Bold.Text("%s", d.Object).And(term.Normal, " %s", d.Summary()))
		for _, problem := range d.Problems {
			s.hanging(indent, term.Bad.Text("  %s", problem.Text))
		}
		for _, group := range report.UntroubledGroups(d) {
			s.hanging(indent, term.Faint.Text("  %s: ", group.Outcome).And(term.Normal, "%s", report.GroupText(group)))
		}
	}
	s.blankLine()
	for _, note := range report.ForesightNotes(p.forecast) {
		s.hanging(indent, term.Faint.Text("%s", note))
	}
}

func (p *canApplyPage) handleKey(key, _ term.Key) bool {
	row := p.Selected()
	switch {
	case row.Open == nil:
		return false
	case key.Name == "v":
		row.Open()
	case key.Name == "w":
		p.offerCanary(row.Object)
	default:
		return false
	}
	return true
}

func (p *canApplyPage) offerCanary(daemonSet watch.Ref) {
	if !p.session.IsLive() {
		p.host.Say("No canary: a file cannot be changed.")
		return
	}
	p.host.Async(func(ctx context.Context) func() {
		offer, err := p.session.Fixer.OfferCanary(ctx, daemonSet, p.manifests, nil /* nodes */)
		if err != nil {
			return func() { p.host.Say("No canary: %v.", err) }
		}
		return func() { p.host.OpenPlanForOffer(offer) }
	})
}
