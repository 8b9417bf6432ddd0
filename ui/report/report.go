// Package report puts findings, plans and forecasts into words, for scripts, terminals and tickets.
//
// Findings are told as stories. A [Story] is a cause with its symptoms, and an [Incident] sums up a story that is more
// than information. A [Report] holds all the stories of one cluster, and writes them as text, JSON or Markdown.
// A plan, and a change in the undo log, are laid out as a list of [Section] values. The dashboard draws the same
// stories and sections, so that it says what the commands say.
//
// Whatever came from a cluster or a file is cleaned on its way out, so that it stays plain text in every format.
package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Report holds the findings of the time that we watched. Scripts rely on its JSON form.
type Report struct {
	Schema    int                `json:"schema"`
	Context   string             `json:"context"`
	From      time.Time          `json:"from"`
	To        time.Time          `json:"to"`
	Blind     []Blind            `json:"blind"`
	Findings  []*finding.Finding `json:"findings"`
	Incidents []Incident         `json:"incidents"`
	Muted     int                `json:"muted"`
	// Notes says what limits the findings: damage, gaps, a quiet log.
	Notes   []string    `json:"notes"`
	Changes []watch.Fix `json:"changes"`
	// Error is why the context could not be diagnosed, in a report on several contexts.
	Error string `json:"error,omitzero"`

	// seenUntil is the end of what was seen, if OnlyDuring has moved To before it.
	seenUntil time.Time
	// title replaces Context in the text, where the context's name would mislead.
	title string
	// scope says what was looked at, such as "5 of 6 nodes Ready, 3 DaemonSets".
	scope string
	// onlyLogs is set if the report rests on logs, with no cluster.
	onlyLogs bool
	// undated is set if the report's times are right only relative to one another.
	undated bool
	// clusterFlags select this cluster in a command.
	clusterFlags string
}

// Blind is a stream that could not be read.
type Blind struct {
	Stream watch.Stream `json:"stream"`
	Reason string       `json:"reason"`
}

// Formats lists the values that Write takes.
func Formats() []string { return []string{"text", "json", "markdown"} }

// New makes a report of some findings of a diagnosis. Its lists are never nil, so that JSON shows them as empty.
func New(d *diagnose.Diagnosis, findings []*finding.Finding, muted int) *Report {
	isStill := !d.Covers().WatchedOverTime // A dump or a log shows one moment, with no change seen to arrive.
	hasCluster := d.Server.ID != ""
	r := &Report{
		Schema: Schema, Context: d.Server.Context, From: cmp.Or(d.Began, d.Now), To: d.Now, Muted: muted,
		Blind:     []Blind{},
		Findings:  append([]*finding.Finding{}, findings...),
		Incidents: incidentsOf(Stories(findings), d.View()),
		Notes:     notesOn(d),
		Changes:   append([]watch.Fix{}, d.Fixes...),

		title:        d.Server.Title,
		onlyLogs:     isStill && !hasCluster,
		undated:      isUndated(d.Snapshot),
		clusterFlags: string(d.Server.KubectlFlags),
	}
	if !d.Server.HoldsNoObjects() {
		for _, status := range d.BlindStreams() {
			r.Blind = append(r.Blind, Blind{status.Stream, status.Why()})
		}
	}
	if r.onlyLogs {
		r.scope = logScope(d.Snapshot)
	} else if d.HasData(watch.Nodes) {
		r.scope = clusterScope(d.Snapshot)
	}
	return r
}

// isUndated reports whether nothing in a file gives its date. A lead alone has none.
func isUndated(s *watch.Snapshot) bool {
	if dump := s.Server.Dump; dump != nil {
		return dump.Undated
	}
	return s.Server.Lead != nil && len(s.Nodes) == 0
}

// notesOn lists what limits a diagnosis.
func notesOn(d *diagnose.Diagnosis) []string {
	notes := []string{}
	wasWatched := d.Covers().WatchedOverTime // This holds for a live cluster or a recording, and not for a dump or a log.
	for _, gap := range d.Gaps {
		end := cmp.Or(gap.To, d.Now)
		notes = append(notes, fmt.Sprintf("nothing was seen from %s to %s", FormatTime(gap.From), FormatTime(end)))
	}
	notes = append(notes, d.Limits()...)
	if dump := d.Server.Dump; dump != nil {
		notes = append(notes, dump.Caveats...)
	} else if wasWatched && slices.ContainsFunc(d.Nodes, isSilentWithUnreadLog) {
		notes = append(notes, "the logs of some silent nodes have not been read; a longer --for may find their cause")
	}
	if lead := d.Server.Lead; lead != nil && lead.Weight == watch.NoError && len(d.Nodes) == 0 && d.Server.Dump == nil {
		notes = append(notes, "any errors in it are ones that healthy nodes have too; "+
			"if a node is in trouble, give its kubelet's log: journalctl -u kubelet --no-pager")
	}
	// EarlySigns lists the signs of trouble on single nodes, whether or not they are findings yet.
	for _, w := range facts.First(d.EarlySigns, 3) {
		if wasWatched && len(d.FindingsAbout(watch.NodeRef(w.Node))) == 0 {
			notes = append(notes, fmt.Sprintf("too soon to judge: on %s, %s", w.Node, w.What))
		}
	}
	if namespace := d.Streams[watch.DaemonSets].Namespace; namespace != "" {
		notes = append(notes, "your rights cover only the namespace "+namespace)
	}
	return notes
}

func isSilentWithUnreadLog(n *watch.NodeRecord) bool {
	return n.Readiness() == watch.Unknown && n.Log == nil
}

func clusterScope(s *watch.Snapshot) string {
	ready := s.ReadyCount()
	total := s.NodeCount()
	return fmt.Sprintf("%d of %s Ready, %s",
		ready, words.Count(total, "node"), words.Count(len(s.DaemonSets), "DaemonSet"))
}

func logScope(s *watch.Snapshot) string {
	var names []string
	lines := 0
	for _, n := range s.Nodes {
		names = append(names, n.Name)
		if n.Log != nil { // An exam may have come without a journal.
			lines += n.Log.Lines
		}
	}
	if lines == 0 {
		return words.List(names, 3)
	}
	return fmt.Sprintf("%s from %s, over %s",
		words.Count(lines, "line"), words.List(names, 3), words.Duration(s.Now.Sub(s.Began)))
}

// Write writes the report in one of Formats.
func (r *Report) Write(w io.Writer, format string) error {
	if format == "json" {
		return WriteJSON(w, r)
	}
	out := bufio.NewWriter(w)
	if format == "markdown" {
		r.writeMarkdown(out)
	} else {
		r.writeText(out)
	}
	return out.Flush()
}

// verdict is the one sentence to read first.
func (r *Report) verdict() string {
	if r.Error != "" {
		return "could not tell: " + r.Error
	}
	stories := Stories(r.Findings)
	problems := CountProblems(stories)
	var text string
	switch {
	case problems > 0:
		text = words.Count(problems, "problem")
	case len(stories) > 0 && (r.onlyLogs || slices.ContainsFunc(stories, quotesError)):
		text = "no sure fault, and " + words.Count(len(stories), "remark")
	case len(r.Blind) > 0:
		text = "no problem in what could be seen"
	default:
		text = "no problem found"
	}
	if r.Muted > 0 {
		text += fmt.Sprintf(", %d muted", r.Muted)
	}
	if r.scope != "" {
		text += " (" + r.scope + ")"
	}
	return text
}

// quotesError reports whether the story is an error that we could not weigh.
func quotesError(s Story) bool {
	return slices.Contains([]string{"quoted-error", "unknown-error", "failing-object"}, s[0].Rule)
}

// WriteFleet writes the reports on several contexts, in one of Formats.
func WriteFleet(w io.Writer, reports []*Report, format string) error {
	if format == "json" {
		return WriteJSON(w, map[string]any{"schema": Schema, "contexts": reports})
	}
	for _, r := range reports {
		if err := r.Write(w, format); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
	return nil
}
