package page

import (
	"context"
	"fmt"
	"time"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
)

// A Plan is the page that shows a fix's plan, takes the operator's consent, and then follows the change to its outcome.
type Plan struct {
	Page
	host    PlanHost
	session *session.Session
	// remedies holds, for each remedy that tab moves through, that remedy's offer for every subject.
	remedies [][]finding.Offer
	chosen   int
	// OnVerified, if set, takes the place of the result's page when the plan has worked.
	OnVerified func(*apply.Plan)

	// plan and planErr are both nil while the plan is being worked out.
	plan    *apply.Plan
	planErr error
	shownAt time.Time
	// typed is what the operator has typed so far of the name that a risky plan asks for before y works.
	typed string

	// cancel is nil until the plan is being applied, and outcome is nil until that has ended.
	cancel   context.CancelFunc
	progress apply.Progress
	outcome  *apply.Outcome
}

// A PlanHost is what the page of a plan may ask of the dashboard.
type PlanHost interface {
	Host
	// Top returns the page that is on screen, or nil. Pop closes it.
	Top() *Page
	Pop()
	// ShowNotice is Say with styles.
	ShowNotice(term.Line)
	// Post runs a function on the event goroutine. It must be called from another goroutine.
	Post(func())
	// IsNewestKey reports whether no key has been read since the given one.
	IsNewestKey(term.Key) bool
	// StartWrite runs write in the background, and returns the function that cancels it. The program waits for write
	// before it ends, and then prints the result. A switch of context cancels any write but a drain.
	StartWrite(p *Plan, isDrain bool, write func(context.Context) (result string)) context.CancelFunc
}

// NewPlan returns a page that has no plan yet. Follow it with ShowOffers or MakePlan.
func NewPlan(h PlanHost, s *session.Session) *Plan {
	p := &Plan{host: h, session: s}
	p.Page = Page{
		Title: "Preview: nothing has been changed yet", Static: true,
		Build: func(_ *frame.Frame, s *Sheet) { p.build(s) }, Footer: p.footer, HandleKey: p.handleKey,
	}
	return p
}

// ShowOffers shows the plan of the chosen remedy, and lets tab move through the others.
func (p *Plan) ShowOffers(remedies [][]finding.Offer, chosen int) {
	p.remedies = remedies
	p.choose(chosen)
}

func (p *Plan) choose(index int) {
	p.chosen = index
	offers := p.remedies[index]
	p.MakePlan(func(ctx context.Context) (*apply.Plan, error) { return p.session.Fixer.Plan(ctx, offers...) })
}

// MakePlan calls makePlan in the background, and shows its result.
func (p *Plan) MakePlan(makePlan func(context.Context) (*apply.Plan, error)) {
	p.plan = nil
	p.planErr = nil
	p.typed = ""
	p.Top = 0             // Scroll to the first row.
	p.NeedsRebuild = true // Have the page built again.
	chosen := p.chosen
	p.host.Async(func(ctx context.Context) func() {
		plan, err := makePlan(ctx)
		return func() {
			// Tab may have moved on meanwhile, and a plan on screen is never swapped for another.
			if p.chosen != chosen || p.plan != nil {
				return
			}
			p.plan = plan
			p.planErr = err
			p.shownAt = time.Now()
			p.NeedsRebuild = true
		}
	})
}

// started reports whether the operator has confirmed the plan.
func (p *Plan) started() bool { return p.cancel != nil }

// HasWritesLeft reports whether the plan is being applied, and has not made its last write.
func (p *Plan) HasWritesLeft() bool { return p.started() && p.outcome == nil && !p.progress.Written }

// applicable reports whether there is a plan, and nothing blocks it.
func (p *Plan) applicable() bool { return p.plan != nil && p.plan.Blocked == "" }

// locked reports whether the plan is so risky that it asks for a name, and the operator has yet to type that.
func (p *Plan) locked() bool {
	return p.applicable() && len(p.plan.ReasonsToTypeName) > 0 && !p.plan.Accepts(p.typed)
}

// canDrainAtOnce reports whether the operator may choose between draining the nodes in turns and all at once.
func (p *Plan) canDrainAtOnce() bool {
	return p.plan != nil && len(p.plan.DrainedNodes) > 1 && !p.plan.Forecast.Paced()
}

func (p *Plan) canScaleUp() bool { return p.plan != nil && len(p.plan.Scalable) > 0 }

// toggleScaleUp plans the drain again, with spare replicas or without.
func (p *Plan) toggleScaleUp() {
	offers := p.remedies[p.chosen]
	for i := range offers {
		offers[i].ScalesUp = !p.plan.ScalesUp
	}
	p.choose(p.chosen)
}

// apply starts to apply the plan.
func (p *Plan) apply() {
	plan := p.plan
	confirmed := plan.Accepts(p.typed)
	isDrain := len(plan.DrainedNodes) > 0
	p.Title = "Applying"
	p.progress = apply.Progress{Text: "Reading the objects again"}
	p.Top = 0
	p.NeedsRebuild = true
	progressPage := &p.Page
	if isDrain { // A drain may take an hour, so it is followed on a page that can be left.
		progressPage = Drains(p.host)
		p.host.Pop()
		p.host.Push(progressPage)
	}
	if plan.Fix == fixes.Canary {
		progressPage = Canary(p.host, p.remedies[p.chosen][0].Subject)
		p.host.Pop()
		p.host.Push(progressPage)
	}
	p.cancel = p.host.StartWrite(p, isDrain, func(ctx context.Context) string {
		outcome := p.session.Apply(ctx, plan, confirmed, p.postProgress)
		result := fmt.Sprintf("%s, on %s. %s", plan.Title, plan.Context, outcome.Text)
		p.host.Post(func() {
			p.showOutcome(&outcome)
			if outcome.Verified && p.OnVerified != nil {
				if p.host.Top() == &p.Page {
					p.host.Pop()
				}
				p.OnVerified(plan)
				return
			}
			needsNotice := !p.isOnScreen(progressPage, isDrain)
			if plan.Fix == fixes.Canary {
				// Its page shows its pods, and not why there are none. Once the operator has ended it, nothing is news.
				ds := p.session.Latest().DaemonSet(p.remedies[p.chosen][0].Subject)
				needsNotice = !outcome.Changed || (ds != nil && ds.OnDelete)
			}
			if needsNotice {
				p.host.ShowNotice(outcomeStyle(&outcome).Text("%s", result))
			}
		})
		if outcome.Undoable {
			return result + ". " + report.UndoHint(p.session.Latest().Server, outcome.ID)
		}
		return result
	})
}

// postProgress is called on the goroutine that applies the plan.
func (p *Plan) postProgress(progress apply.Progress) {
	p.host.Post(func() {
		p.progress = progress
		p.NeedsRebuild = true
	})
}

func (p *Plan) showOutcome(outcome *apply.Outcome) {
	p.Title = "Result"
	p.outcome = outcome
	p.UndoTarget = func() string { return outcome.ID }
	p.NeedsRebuild = true
}

// isOnScreen reports whether the operator is looking at the progress. Any page of drains shows a drain's progress.
func (p *Plan) isOnScreen(progressPage *Page, isDrain bool) bool {
	top := p.host.Top()
	if top == nil {
		return false
	}
	if isDrain {
		return top.Title == progressPage.Title
	}
	return top == progressPage
}
