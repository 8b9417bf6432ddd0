package facts

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

// A Crash is why a pod's container ended, in its own words.
type Crash struct {
	// Cure is set if it met a limit of its node.
	Cure string
	At   time.Time
	// Summary is to be added to one. It is empty unless the line is surely the reason.
	Summary, Evidence string
}

// CrashOf returns nil if neither its log nor its termination message has told anything.
func CrashOf(v *View, p *watch.Pod, container string) *Crash {
	i := slices.IndexFunc(p.Detail().Containers, func(c watch.Container) bool { return c.Name == container })
	if i < 0 {
		return nil
	}
	c := p.Detail().Containers[i]
	quote := func(where, line string, sure bool) *Crash {
		crash := &Crash{At: c.ExitedAt, Evidence: fmt.Sprintf("the %s of %s in pod %s: %s", where, c.Name, p.Name, line)}
		if sure {
			crash.Summary = ": " + words.Gist(line)
		}
		if row, details := catalog.Match(line, false); sure && row != nil && row.Shared {
			crash.Summary, crash.Cure = crash.Summary+"; "+row.SayOfNode(details), row.Cure
		}
		return crash
	}
	switch logged := v.Crashes[p.UID]; {
	case c.ExitMessage != "":
		return quote("termination message", c.ExitMessage, true)
	case logged == nil || logged.Container != c.Name:
	case logged.Sure:
		return quote("previous log", logged.Line, true)
	case logged.Line != "":
		return quote("last line in the previous log", logged.Line, false)
	case logged.Err != "":
		return &Crash{At: c.ExitedAt, Evidence: "its previous log was not read: " + logged.Err}
	}
	return nil
}
