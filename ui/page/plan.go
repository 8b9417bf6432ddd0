package page

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

// This file is the page that shows a plan, takes the operator's consent, and follows the change.

// A y confirms only if it stands alone: the preview has been up for readFirst,
// no key came just before it, and none follows. Held keys, and pastes on a
// terminal that does not bracket them, never look like that.
const (
	readFirst   = 250 * time.Millisecond
	aloneBefore = 150 * time.Millisecond
	aloneAfter  = 120 * time.Millisecond
	repeatDelay = time.Second // from a held key's first stroke to its second
)

// A Plan is the page that previews a plan, and then follows it.
type Plan struct {
	Page
	host    PlanHost
	session *session.Session
	// choices holds, for each remedy, its offer for every subject.
	choices [][]finding.Offer
	chosen  int

	plan  *apply.Plan
	err   error
	shown time.Time
	typed string

	cancel   context.CancelFunc // set once it is being applied
	progress apply.Progress
	outcome  *apply.Outcome
}

// A PlanHost is what a preview may ask of the dashboard.
type PlanHost interface {
	Host
	Top() *Page
	Pop()
	ShowNotice(term.Line)
	Post(func())
	IsNewestKey(term.Key) bool
	StartWrite(x *Plan, outlastsContext bool, apply func(context.Context) (result string)) context.CancelFunc
}

// NewPlan returns a preview that has no plan yet.
func NewPlan(h PlanHost, s *session.Session) *Plan {
	x := &Plan{host: h, session: s}
	x.Page = Page{
		Title: "Preview: nothing has been changed yet", Static: true,
		Build: func(_ *frame.Frame, s *Sheet) { x.write(s) }, Footer: x.hints, HandleKey: x.press,
	}
	return x
}

// HasWritesLeft reports whether it has begun to apply its plan, and has writes left.
func (x *Plan) HasWritesLeft() bool {
	return x.cancel != nil && x.outcome == nil && !x.progress.Written
}

// ShowOffers shows one of the remedies, and lets tab move through the others.
func (x *Plan) ShowOffers(choices [][]finding.Offer, chosen int) {
	x.choices = choices
	x.choose(chosen)
}

func (x *Plan) choose(i int) {
	x.chosen = (i + len(x.choices)) % len(x.choices)
	fixer, offers := x.session.Fixer, x.choices[x.chosen]
	x.MakePlan(func(ctx context.Context) (*apply.Plan, error) { return fixer.Plan(ctx, offers...) })
}

// MakePlan shows a plan once it has been worked out.
func (x *Plan) MakePlan(plan func(context.Context) (*apply.Plan, error)) {
	chosen := x.chosen
	x.plan, x.err, x.typed, x.Stale, x.Top = nil, nil, "", true, 0
	x.host.Async(func(ctx context.Context) func() {
		p, err := plan(ctx)
		return func() {
			if x.chosen == chosen && x.plan == nil { // a plan on screen is never swapped for another
				x.plan, x.err, x.shown, x.Stale = p, err, time.Now(), true
			}
		}
	})
}

// locked reports whether the name has yet to be typed.
func (x *Plan) locked() bool {
	return x.plan != nil && x.plan.Blocked == "" && len(x.plan.Guards) > 0 && !x.plan.Accepts(x.typed)
}

// press takes every key but those that scroll, go back or quit.
func (x *Plan) press(this, before term.Key) bool {
	key := this.Name
	switch {
	case slices.Contains(strings.Fields("up down pgup pgdn home end ctrl-c !"), key):
		return false
	case x.outcome != nil:
		return !slices.Contains(strings.Fields("esc q U J j k ? :"), key)
	case x.cancel != nil && key == "esc" && !x.progress.Written:
		x.cancel()
	case x.cancel != nil:
		return key != "esc" && key != "j" && key != "k"
	case key == "esc":
		return false
	case (key == "tab" || key == "shift-tab") && len(x.choices) > 1:
		x.choose(x.chosen + words.Either(key == "tab", 1, -1))
	case x.locked(), x.typed != "" && strings.HasPrefix(x.plan.Phrase, x.typed+key): // past the short form
		x.take(key)
	case key == "a" && x.plan != nil && len(x.plan.Drains) > 1 && !x.plan.Forecast.Paced():
		x.plan.AtOnce, x.Stale = !x.plan.AtOnce, true
	case key == "y" && x.plan != nil && x.plan.Blocked == "":
		x.confirm(this, before)
	case key == "C" && x.plan != nil:
		x.host.Copy(slices.Clone(x.plan.Commands)...)
	case key == "n":
		x.host.Pop()
	default:
		return !slices.Contains(strings.Fields("j k g G q : ?"), key)
	}
	return true
}

func (x *Plan) take(key string) {
	switch {
	case key == "backspace":
		_, size := utf8.DecodeLastRuneInString(x.typed)
		x.typed = x.typed[:len(x.typed)-size]
	case key == "space":
		x.typed += " "
	case utf8.RuneCountInString(key) == 1:
		x.typed += key
	}
}

func (x *Plan) confirm(this, before term.Key) {
	plan := x.plan
	if since := this.At.Sub(before.At); this.At.Sub(x.shown) < readFirst || since < aloneBefore ||
		before.Name == "y" && since < repeatDelay {
		x.host.Say("That y came too quickly to be accepted. Wait a second, then press it once.")
		return
	}
	x.host.Async(func(context.Context) func() {
		time.Sleep(aloneAfter)
		return func() {
			if x.host.IsNewestKey(this) && x.host.Top() == &x.Page && x.plan == plan && x.cancel == nil {
				x.apply()
			}
		}
	})
}

func (x *Plan) apply() {
	plan, confirmed, isDrain := x.plan, x.plan.Accepts(x.typed), len(x.plan.Drains) > 0
	x.Title, x.progress, x.Stale, x.Top = "Applying", apply.Progress{Text: "Reading the objects again"}, true, 0
	following := &x.Page
	if isDrain { // it may take an hour, so it has a page that can be left
		following = Drains(x.host)
		x.host.Pop()
		x.host.Push(following)
	}
	x.cancel = x.host.StartWrite(x, isDrain, func(ctx context.Context) string {
		out := x.session.Apply(ctx, plan, confirmed, func(progress apply.Progress) {
			x.host.Post(func() { x.progress, x.Stale = progress, true })
		})
		result := fmt.Sprintf("%s, on %s. %s", plan.Title, plan.Context, out.Text)
		notice := words.Either(out.Verified, term.Good, term.Bad).Text("%s", result)
		x.host.Post(func() {
			x.Title, x.outcome, x.Stale = "Result", &out, true
			x.UndoTarget = func() string { return out.ID }
			if top := x.host.Top(); top == nil || top != following && (!isDrain || top.Title != following.Title) {
				x.host.ShowNotice(notice)
			}
		})
		if out.Undoable {
			result += ". " + report.UndoHint(x.session.Latest().Server, out.ID)
		}
		return result
	})
}
