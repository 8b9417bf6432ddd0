package ui

import (
	"cmp"
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"kubevitals/diagnose"
	"kubevitals/diagnose/remedy"
	"kubevitals/internal/crash"
)

// A y confirms only if it stands alone: the preview has been up for readFirst,
// no key came just before it, and none follows. Held keys, and pastes on a
// terminal that does not bracket them, never look like that.
const (
	readFirst   = 250 * time.Millisecond
	aloneBefore = 150 * time.Millisecond
	aloneAfter  = 120 * time.Millisecond
	repeatDelay = time.Second // from a held key's first stroke to its second
)

// A fix is the page that previews a plan, and then follows it.
type fix struct {
	page
	// choices holds, for each remedy, its offer for every subject.
	choices [][]diagnose.Offer
	chosen  int

	plan  *remedy.Plan
	err   error
	shown time.Time
	typed string

	cancel   context.CancelFunc // set once it is being applied
	progress remedy.Progress
	outcome  *remedy.Outcome
}

func (d *dashboard) previewUndo() {
	id, fixer, cluster := "", d.session.Fixer, d.frame.Server.ID
	if p := d.top(); p != nil && p.change != nil {
		id = p.change()
		if id == "" {
			d.say("There is nothing to undo here.")
			return
		}
	}
	if x := d.openFix(); x != nil {
		d.makePlan(x, func(ctx context.Context) (*remedy.Plan, error) {
			return fixer.Undo(ctx, cmp.Or(id, fixer.Journal.Last(cluster)))
		})
	}
}

func (d *dashboard) openFix() *fix {
	if d.fix != nil && d.fix.outcome == nil && !d.fix.progress.Written {
		d.say("Another change is still being made.")
		return nil
	}
	x := &fix{}
	x.page = page{title: "Preview: nothing has been changed yet", fixed: true, build: func(_ *frame, s *sheet) { x.sheet(s) }, footer: x.keys}
	x.key = func(name string, before keyPress) bool { return d.fixKey(x, name, before) }
	d.push(&x.page)
	return x
}

func (d *dashboard) choose(x *fix, i int) {
	x.chosen = (i + len(x.choices)) % len(x.choices)
	fixer, offers := d.session.Fixer, x.choices[x.chosen]
	d.makePlan(x, func(ctx context.Context) (*remedy.Plan, error) { return fixer.Plan(ctx, offers...) })
}

func (d *dashboard) makePlan(x *fix, plan func(context.Context) (*remedy.Plan, error)) {
	chosen := x.chosen
	x.plan, x.err, x.typed, x.stale, x.top = nil, nil, "", true, 0
	d.async(func(ctx context.Context) func() {
		p, err := plan(ctx)
		return func() {
			if x.chosen == chosen && x.plan == nil { // a plan on screen is never swapped for another
				x.plan, x.err, x.shown, x.stale = p, err, time.Now(), true
			}
		}
	})
}

// locked reports whether the name has yet to be typed.
func (x *fix) locked() bool {
	return x.plan != nil && x.plan.Blocked == "" && len(x.plan.Guards) > 0 && x.typed != x.plan.Phrase
}

// fixKey takes every key but those that scroll, go back or quit.
func (d *dashboard) fixKey(x *fix, key string, before keyPress) bool {
	switch {
	case slices.Contains(keys("up down pgup pgdn home end ctrl-c"), key):
		return false
	case x.outcome != nil:
		return !slices.Contains(keys("esc q U J j k ? :"), key)
	case x.cancel != nil && key == "esc" && !x.progress.Written:
		x.cancel()
	case x.cancel != nil:
		return key != "esc" && key != "j" && key != "k"
	case key == "esc":
		return false
	case (key == "tab" || key == "shift-tab") && len(x.choices) > 1:
		d.choose(x, x.chosen+either(key == "tab", 1, -1))
	case x.locked():
		x.take(key)
	case key == "y" && x.plan != nil && x.plan.Blocked == "":
		d.confirm(x, before)
	case key == "C" && x.plan != nil:
		d.copy(slices.Clone(x.plan.Commands)...)
	case key == "n":
		d.pop()
	default:
		return !slices.Contains(keys("j k g G q : ?"), key)
	}
	return true
}

func (x *fix) take(key string) {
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

func (d *dashboard) confirm(x *fix, before keyPress) {
	this, plan := d.lastKey, x.plan
	if since := this.at.Sub(before.at); this.at.Sub(x.shown) < readFirst || since < aloneBefore || before.name == "y" && since < repeatDelay {
		d.say("That y came too quickly to be meant. Wait a second, then press it once.")
		return
	}
	d.async(func(context.Context) func() {
		time.Sleep(aloneAfter)
		return func() {
			if d.screen.newest.Load() == this.event && d.top() == &x.page && x.plan == plan && x.cancel == nil {
				d.apply(x)
			}
		}
	})
}

func (d *dashboard) apply(x *fix) {
	ctx, cancel := context.WithCancel(d.visit)
	s, plan, confirmed := d.session, x.plan, x.typed == x.plan.Phrase
	d.fix, d.marks = x, nil
	x.title, x.cancel, x.progress, x.stale, x.top = "Applying", cancel, remedy.Progress{Text: "Reading the objects again"}, true, 0
	d.writes.Go(crash.Guard(func() {
		defer cancel()
		out := s.Apply(ctx, plan, confirmed, func(progress remedy.Progress) { d.post(func() { x.progress, x.stale = progress, true }) })
		d.post(func() {
			x.title, x.outcome, x.stale = "Result", &out, true
			x.change = func() string { return out.ID }
			if d.top() != &x.page {
				d.notice = text(either(out.Verified, good, bad), "%s, on %s. %s", plan.Title, plan.Context, out.Text)
			}
		})
	}))
}
