package story

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// slack is how far apart two episodes may be and still count as at the same time.
// Evidence such as an OOM kill arrives only once the node is back.
const slack = 2 * time.Minute

// explains reports whether c can have the symptom's effect, and was there at the time.
func explains(c, symptom *item) bool {
	harmlessForHarmful := c.Severity == finding.Info && symptom.Severity != finding.Info
	return c.Causes.Any(symptom.Shows) && c.By != symptom.By && !harmlessForHarmful &&
		overlap(c, symptom, slack) && sameOutage(c, symptom) && !descends(c, symptom)
}

// descends reports whether it is the ancestor, or a symptom of it.
func descends(it, ancestor *item) bool {
	for ; it != nil; it = it.parent {
		if it == ancestor {
			return true
		}
	}
	return false
}

func overlap(a, b *item, slack time.Duration) bool {
	endsBefore := func(a, b *item) bool { return !a.Active() && b.Since.Sub(a.Until) > slack }
	return !endsBefore(a, b) && !endsBefore(b, a)
}

func sameOutage(c, symptom *item) bool {
	switch {
	case c.Outage == 0 || symptom.Outage == 0:
		// With nothing else to go by, a cause that was over before the symptom began is none.
		return c.Active() || c.Outage != 0 || !c.Until.Before(symptom.Since) ||
			c.Object.Kind != watch.KindNode || c.By.Revises
	case c.FirstOutage == 0:
		return symptom.Outage == c.Outage
	}
	return c.FirstOutage <= symptom.Outage && symptom.Outage <= c.Outage
}

// timely reports whether the cause acted near the start of an outage. A node
// that lived with it for a week has probably failed for another reason.
func timely(c, symptom *item) bool {
	const aftermath = effect.PodsCutOff | effect.PodsStuck | effect.PodsLinger
	if c.Object.Kind != watch.KindNode || !c.By.Standing || symptom.Shows.Any(aftermath) {
		return true
	}
	acted := slices.MaxFunc([]time.Time{c.Since, c.Acted}, time.Time.Compare)
	// A cause comes first. But news of it can be late, and much later from a node that is silent.
	delay := slack
	if !symptom.Shows.Any(effect.NotReady) {
		delay = facts.Window
	}
	return symptom.Since.Sub(acted) <= facts.Recent && c.Since.Sub(symptom.Since) <= delay
}

// nearer prefers the next link of a chain to its start, then the surer cause, then the later.
func nearer(a, b *item) bool {
	if aFollows, bFollows := b.Causes.Any(a.Shows), a.Causes.Any(b.Shows); aFollows != bFollows {
		return aFollows
	}
	return cmp.Or(finding.Certainty(a.Confidence)-finding.Certainty(b.Confidence), a.Since.Compare(b.Since)) > 0
}

// laterEnd is the later of two ends, of which zero is one that has yet to come.
func laterEnd(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && a.After(b) {
		return a
	}
	return b
}
