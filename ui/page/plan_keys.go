package page

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"kubevitals/ui/term"
)

// A plan's page has three stages: the operator reads the plan, it is being applied, and its outcome is shown. handleKey
// reports whether the page took the key. A risky plan is locked until the operator has typed its phrase, such as the
// node's name. Only then does y apply it.

// The keys that a plan's page leaves to the dashboard. It swallows all others, so that no stray key acts on the
// cluster.
var (
	passedAlways        = strings.Fields("up down pgup pgdn home end ctrl-c !")
	passedWhileReading  = strings.Fields("j k g G q : ?")
	passedWhileApplying = strings.Fields("esc j k")
	passedAfterOutcome  = strings.Fields("esc q U J j k ? :")
)

func (p *Plan) handleKey(key, previous term.Key) bool {
	switch {
	case slices.Contains(passedAlways, key.Name):
		return false
	case p.outcome != nil:
		return !slices.Contains(passedAfterOutcome, key.Name)
	case p.HasWritesLeft() && key.Name == "esc":
		p.cancel()
		return true
	case p.started():
		return !slices.Contains(passedWhileApplying, key.Name)
	}
	return p.handleKeyWhileReading(key, previous)
}

// handleKeyWhileReading handles a key before the plan has been confirmed.
func (p *Plan) handleKeyWhileReading(key, previous term.Key) bool {
	name := key.Name
	isTab := name == "tab" || name == "shift-tab"
	// A short form of the phrase unlocks the plan, but the operator may go on to type the whole phrase.
	continuesPhrase := p.typed != "" && strings.HasPrefix(p.plan.Phrase, p.typed+name)
	switch {
	case name == "esc":
		return false
	case isTab && len(p.remedies) > 1:
		p.choose(cycle(p.chosen, tabStep(name), len(p.remedies)))
	case p.locked() || continuesPhrase:
		p.typeKey(name)
	case name == "a" && p.canDrainAtOnce():
		p.plan.AtOnce = !p.plan.AtOnce
		p.NeedsRebuild = true // so that the page is built again
	case name == "s" && p.canScaleUp():
		p.toggleScaleUp()
	case name == "y" && p.applicable():
		p.confirm(key, previous)
	case name == "C" && p.plan != nil:
		p.host.Copy(p.plan.Commands...)
	case name == "n":
		p.host.Pop()
	default:
		return !slices.Contains(passedWhileReading, name)
	}
	return true
}

// typeKey edits the text that the operator must type to confirm a risky plan.
func (p *Plan) typeKey(key string) {
	switch {
	case key == "backspace":
		_, size := utf8.DecodeLastRuneInString(p.typed)
		p.typed = p.typed[:len(p.typed)-size]
	case key == "space":
		p.typed += " "
	case utf8.RuneCountInString(key) == 1:
		p.typed += key
	}
}

// The key y confirms a plan only if it stands alone, with no other key just before or after it. A held key, or a paste
// on a terminal that does not bracket pastes, never looks like that.
const (
	// minReadingTime is how long the plan must have been on screen.
	minReadingTime = 250 * time.Millisecond
	// No other key may come within quietBefore and quietAfter of the y.
	quietBefore = 150 * time.Millisecond
	quietAfter  = 120 * time.Millisecond
	// keyRepeatDelay is the longest time from a held key's first stroke to its second.
	keyRepeatDelay = time.Second
)

// confirm applies the plan if the y stands alone.
func (p *Plan) confirm(y, previous term.Key) {
	sincePrevious := y.At.Sub(previous.At)
	shownTooBriefly := y.At.Sub(p.shownAt) < minReadingTime
	mayBeHeld := previous.Name == "y" && sincePrevious < keyRepeatDelay
	if shownTooBriefly || mayBeHeld || sincePrevious < quietBefore {
		p.host.Say("That y came too quickly to be accepted. Wait a second, then press it once.")
		return
	}
	// Wait in the background, and then apply the plan only if no other key has followed the y.
	confirmedPlan := p.plan
	p.host.Async(func(context.Context) func() {
		time.Sleep(quietAfter)
		return func() {
			stillOnScreen := p.host.Top() == &p.Page && p.plan == confirmedPlan
			if p.host.IsNewestKey(y) && stillOnScreen && !p.started() {
				p.apply()
			}
		}
	})
}
