// Package report writes findings for scripts, terminals and tickets.
//
// Whatever came from a cluster or a file is cleaned on its way out, so that it
// stays text in each of them.
package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Report is what held while we watched. Its JSON form is a contract.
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
	// Error is why the context could not be judged, in a report on several.
	Error string `json:"error,omitzero"`

	end    time.Time // of what was seen, if To is earlier
	title  string    // if Context would mislead
	scope  string
	ofLogs bool
	// undated is set if its times are right only from one to another.
	undated bool
	flags   string // that select this cluster
}

// Blind is a stream that could not be read.
type Blind struct {
	Stream watch.Stream `json:"stream"`
	Reason string       `json:"reason"`
}

// Formats lists the values that Write takes.
func Formats() []string { return []string{"text", "json", "markdown"} }

// New reports these findings of a diagnosis.
func New(d *diagnose.Diagnosis, findings []*finding.Finding, muted int) *Report {
	r := &Report{
		Schema: Schema, Context: d.Server.Context, From: cmp.Or(d.Began, d.Now), To: d.Now, Muted: muted,
		title: d.Server.Title, flags: string(d.Server.Kubectl),
		Blind: []Blind{}, Notes: []string{}, Findings: append([]*finding.Finding{}, findings...),
		Changes: append([]watch.Fix{}, d.Fixes...),
	}
	r.Incidents = incidentsOf(Stories(r.Findings))
	for _, status := range d.Blind() {
		r.Blind = append(r.Blind, Blind{status.Stream, status.Why()})
	}
	for _, gap := range d.Gaps {
		r.Notes = append(r.Notes,
			fmt.Sprintf("nothing was seen from %s to %s", FormatTime(gap.From), FormatTime(cmp.Or(gap.To, d.Now))))
	}
	r.Notes = append(r.Notes, d.Limits()...)
	if dump := d.Server.Dump; dump != nil {
		r.Notes, r.undated = append(r.Notes, dump.Caveats...), dump.Undated
	} else if slices.ContainsFunc(d.Nodes, func(n *watch.NodeRecord) bool {
		return n.Readiness() == watch.Unknown && n.Log == nil
	}) && d.Covers().Changes {
		r.Notes = append(r.Notes, "the logs of some silent nodes have not been read; a longer --for may find their cause")
	}
	if only := d.Streams[watch.DaemonSets].Namespace; only != "" {
		r.Notes = append(r.Notes, "your rights cover only the namespace "+only)
	}
	if ready, all := d.ReadyNodes(); d.Has(watch.Nodes) {
		r.scope = fmt.Sprintf("%d of %s Ready, %s", ready, words.Count(all, "node"),
			words.Count(len(d.DaemonSets), "DaemonSet"))
	}
	if d.Server.ID == "" && !d.Covers().Changes {
		r.scope, r.ofLogs = logScope(d.Snapshot), true
	}
	return r
}

func logScope(s *watch.Snapshot) string {
	var names []string
	var lines int
	for _, n := range s.Nodes {
		names, lines = append(names, n.Name), lines+n.Log.Lines
	}
	return fmt.Sprintf("%s from %s, over %s", words.Count(lines, "line"), words.List(names, 3),
		words.Duration(s.Now.Sub(s.Began)))
}

// Write writes the report in one of Formats.
func (r *Report) Write(w io.Writer, format string) error {
	if format == "json" {
		return WriteJSON(w, r)
	}
	out := bufio.NewWriter(w)
	if format == "markdown" {
		r.markdown(out)
	} else {
		r.text(out)
	}
	return out.Flush()
}

// verdict is the one sentence to read first.
func (r *Report) verdict() string {
	problems := CountProblems(Stories(r.Findings))
	text := words.Count(problems, "problem")
	switch {
	case r.Error != "":
		return "could not tell: " + r.Error
	case problems == 0 && len(r.Blind) > 0:
		text = "no problem in what could be seen"
	case problems == 0 && r.ofLogs && len(r.Findings) > 0:
		text = "no problem at the end of the log, and " + words.Count(len(Stories(r.Findings)), "remark")
	case problems == 0:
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
