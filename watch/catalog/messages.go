// Package catalog says what particular lines of a node's log mean, a row for each.
//
// A row only adds an explanation and a cure: an error that has none is still
// counted and quoted. Every row names what writes the message, and has a sample
// that a test reads. Its ID goes into recordings, so it stays.
package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"kubevitals/watch/words"
)

// A Part is the layer of a node that a message blames.
type Part int

// The parts, each of which may be the cause of those after it.
const (
	Machine  Part = iota // its kernel or its hardware
	Memory               // the kernel has run out of it
	Hang                 // tasks wait, which a slow disk or a lack of memory may explain
	Setup                // a program's flags, files or host, for which it will not start
	Control              // etcd or the API server
	Login                // the kubelet's way into the cluster
	Resource             // disk space, process IDs or files
	Runtime
	Pressure // what the kubelet also reports as a condition
	Network  // the network plugin is not ready
	Sandbox  // no pod can start, though the node may be Ready
	Sequel   // it only follows from some other trouble
	Workload // one pod's own affair
	Harmless
)

// InKernel reports whether the kernel writes such messages.
func (p Part) InKernel() bool { return p <= Hang }

// UntilReboot is the Holds of what only a reboot ends.
const UntilReboot = 100 * 365 * 24 * time.Hour

// A Row is one message, in any of its wordings.
type Row struct {
	ID   string
	Part Part
	// Any holds patterns, each of which begins with plain text. If set, With must match too, and Unless must not.
	Any          []string
	With, Unless string
	// Means may have $1 and $2 for what the pattern found, and {is|was} for the two tenses.
	Means, Cure string
	// Look is a shell command for the node that shows more.
	Look string
	// Needs is how long it must go on to matter. Holds is how long it still counts after its last line.
	Needs, Holds time.Duration
	// Stops is set if a program that logs it may exit because of it.
	Stops bool
	// Mild is set if the node goes on working.
	Mild bool
	// Shared is set for a limit or a trait of the machine, which any container may be the one to meet.
	Shared         bool
	Source, Sample string
}

// All returns the rows. A cause comes before its consequences, and the first row that fits a line decides.
var All = sync.OnceValue(func() []*Row {
	var all []*Row
	for _, table := range [][]Row{kernel, setup, cluster, node, noise} {
		for i := range table {
			all = append(all, &table[i])
		}
	}
	return all
})

// Rank is a row's place in All, or -1.
func Rank(id string) int { return slices.IndexFunc(All(), func(r *Row) bool { return r.ID == id }) }

// ByID returns nil for a row that a later release wrote into a recording.
func ByID(id string) *Row {
	if i := Rank(id); i >= 0 {
		return All()[i]
	}
	return nil
}

type matcher struct {
	row                   *Row
	cue                   string
	pattern, with, unless *regexp.Regexp
}

var matchers = sync.OnceValue(func() (all []matcher) {
	for _, row := range All() {
		with, unless := regexp.MustCompile(row.With), regexp.MustCompile(cmp.Or(row.Unless, `^\z`))
		for _, text := range row.Any {
			pattern := regexp.MustCompile(text)
			cue, _ := pattern.LiteralPrefix()
			all = append(all, matcher{row, cue, pattern, with, unless})
		}
	}
	return all
})

// Match returns the row for a message, and the details that its pattern found.
func Match(message string, fromKernel bool) (*Row, []string) {
	// Structured logs escape the quotes inside an error, sometimes twice.
	message = strings.ReplaceAll(message, `\`, "")
	for _, m := range matchers() {
		if m.row.Part != Harmless && m.row.Part.InKernel() != fromKernel || !strings.Contains(message, m.cue) {
			continue
		}
		found := m.pattern.FindStringSubmatch(message)
		if found != nil && m.with.MatchString(message) && !m.unless.MatchString(message) {
			details := make([]string, len(found)-1)
			for i, detail := range found[1:] {
				details[i] = strings.Clone(words.Clip(words.Mask(detail), 160))
			}
			return m.row, details
		}
	}
	return nil, nil
}

// Say fills in what the row means.
func (r *Row) Say(details []string, past bool) string {
	var pairs []string
	for i, detail := range details {
		pairs = append(pairs, "$"+strconv.Itoa(i+1), detail)
	}
	return strings.NewReplacer(pairs...).Replace(words.Tense(r.Means, past))
}

// SayOfNode is Say for a sentence that is about something else.
func (r *Row) SayOfNode(details []string) string {
	said := r.Say(details, false)
	if rest, found := strings.CutPrefix(said, "its "); found {
		return "the node's " + rest
	}
	if rest, found := strings.CutPrefix(said, "it "); found {
		return "the node " + rest
	}
	return said
}

func either(patterns ...string) []string { return patterns }
