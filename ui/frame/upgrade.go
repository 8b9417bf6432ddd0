package frame

import (
	"fmt"
	"time"

	"kubevitals/diagnose/upgrade"
	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

// UpgradeLine counts a pool's nodes by how far each has come.
func UpgradeLine(p *upgrade.Pool) term.Line {
	if p.Done() {
		return term.Good.Text("done: all %d are new", len(p.New))
	}
	line := term.Normal.Text("%d new, %d old", len(p.New), len(p.Old))
	if len(p.Joining) > 0 {
		line = line.And(term.Normal, ", %d joining", len(p.Joining))
	}
	if len(p.Draining) > 0 {
		line = line.And(term.Accent, ", %d draining", len(p.Draining))
	}
	if len(p.Stuck) > 0 {
		line = line.And(term.Warn, ", %d stuck", len(p.Stuck))
	}
	return line
}

// UpgradePace says how fast a pool's new nodes come, and how long the rest will take at that pace. It may be empty.
func UpgradePace(p *upgrade.Pool, now time.Time) string {
	if len(p.New) == 0 {
		return ""
	}
	text := "the last came " + words.Duration(now.Sub(p.Last)) + " ago"
	if p.Pace < time.Second {
		return text
	}
	text = fmt.Sprintf("one every %s; %s", words.Duration(p.Pace), text)
	const slowdown = 3
	isMoving := len(p.Stuck) == 0 && now.Sub(p.Last) < slowdown*p.Pace
	if isMoving && p.Left() > 0 {
		text += "; about " + words.Duration(time.Duration(p.Left())*p.Pace) + " to go"
	}
	return text
}
