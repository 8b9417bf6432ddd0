package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/words"
)

// These limits keep an incident to about a page, and a bad night readable. JSON has everything.
const (
	maxEvidence          = 12
	maxDetailedIncidents = 20
	maxSummaryInTable    = 120
)

// writeMarkdown writes the incident report: a table of the incidents, and then the details of the worst.
func (r *Report) writeMarkdown(w io.Writer) {
	fmt.Fprintf(w, "# Incident report: %s\n\n", escapeMarkdown(cmp.Or(r.title, r.Context)))
	fmt.Fprintf(w, "From %s to %s: %s.\n", FormatTime(r.From), FormatTime(r.To), escapeMarkdown(r.verdict()))
	incidents := r.incidentStories()
	r.writeMarkdownTable(w, incidents)
	writeBullets(w, "## Limits of this report", r.limitLines(len(incidents)))
	detailed := worstIncidents(incidents)
	for i, in := range detailed {
		r.writeIncident(w, in, detailed[:i])
	}
	writeBullets(w, "## Expected, or harmless", truncateList(r.infoLines(), maxSymptoms))
	writeBullets(w, "## What was changed", r.changeLines())
}

func (r *Report) writeMarkdownTable(w io.Writer, incidents []incidentStory) {
	if len(incidents) == 0 {
		return
	}
	fmt.Fprint(w, "\n| Incident | Start | End | Lasted | Severity | Extent | Cause |\n|---|---|---|---|---|---|---|\n")
	for _, in := range incidents {
		root := in.story.Root()
		cells := []string{
			strconv.Itoa(in.Number), in.startText(r.To), in.endText(r.To), Lasted(root, cmp.Or(r.seenUntil, r.To)),
			string(in.Severity), in.extent(), root.Rule + ": " + words.Clip(root.Summary, maxSummaryInTable),
		}
		for _, cell := range cells {
			fmt.Fprintf(w, "| %s ", escapeMarkdown(cell))
		}
		fmt.Fprintln(w, "|")
	}
}

// limitLines says what the report leaves out.
func (r *Report) limitLines(incidentCount int) []string {
	var lines []string
	for _, b := range r.Blind {
		lines = append(lines, fmt.Sprintf("Not seen: %s, %s", b.Stream, b.Reason))
	}
	for _, note := range r.Notes {
		lines = append(lines, "Note: "+note)
	}
	if incidentCount > maxDetailedIncidents {
		lines = append(lines,
			fmt.Sprintf("Note: only the %d worst incidents are told in full; --incident shows another", maxDetailedIncidents))
	}
	return lines
}

// infoLines gives a line to each story that is only information.
func (r *Report) infoLines() []string {
	var lines []string
	for _, story := range Stories(r.Findings) {
		if !story.IsProblem() {
			lines = append(lines, oneLine(story.Root()))
		}
	}
	return lines
}

func (r *Report) changeLines() []string {
	if len(r.Changes) == 0 {
		return []string{"Nothing, through this kubevitals"}
	}
	var lines []string
	for _, c := range r.Changes {
		lines = append(lines, fmt.Sprintf("%s: %s. %s", FormatTime(c.At), c.Title, c.Outcome))
	}
	return lines
}

// worstIncidents picks the incidents that are told in detail, and returns them in the order of their numbers.
func worstIncidents(incidents []incidentStory) []incidentStory {
	worst := slices.Clone(incidents)
	slices.SortStableFunc(worst, func(a, b incidentStory) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), len(b.Nodes)-len(a.Nodes))
	})
	worst = worst[:min(len(worst), maxDetailedIncidents)]
	slices.SortFunc(worst, func(a, b incidentStory) int { return a.Number - b.Number })
	return worst
}

// truncateList keeps the first lines, and adds one that counts the rest.
func truncateList(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("And %d more; -o json lists them", len(lines)-limit))
}

// writeIncident tells one incident in detail. It does not repeat the advice of an earlier incident.
func (r *Report) writeIncident(w io.Writer, in incidentStory, earlier []incidentStory) {
	root := in.story.Root()
	fmt.Fprintf(w, "\n## Incident %d: %s on %s\n\n", in.Number, root.Rule, escapeMarkdown(in.extent()))
	fmt.Fprintf(w, "**%s**: %s. This is %s.\n",
		escapeMarkdown(root.Object.String()), escapeMarkdown(root.Summary), root.Confidence)
	impact := truncateList(texts(in.Impact), maxImpacts)
	if root.Remembered != nil {
		fmt.Fprintf(w, "It was not seen, and is %s.\n", root.Remembered)
		if len(impact) > 0 {
			impact = append(impact, "Pods that have been deleted since may be missing from these counts")
		}
	}
	writeBullets(w, "### Impact", impact)
	writeBullets(w, "### Timeline", r.timeline(in))

	var checks []string
	for _, c := range root.Checks {
		checks = append(checks, c.Name+": "+c.Result)
	}
	writeBullets(w, "### What was checked", checks)
	writeBullets(w, "### Ruled out", texts(root.RuledOut))
	writeBullets(w, "### Unlike its healthy siblings", truncateList(texts(root.Differences), maxDifferences))

	var effects []string
	for _, e := range effectsOf(in.story) {
		effects = append(effects, e.String())
	}
	writeBullets(w, "### Effects", truncateList(effects, maxSymptoms))

	if number, found := sameAdviceIn(earlier, root); found {
		fmt.Fprintf(w, "\nThe other causes that fit, and the advice, are those of incident %d.\n", number)
		return
	}
	var alternatives []finding.Advice
	for _, a := range root.Alternatives {
		text := a.Cause + "; confirmed if " + a.ConfirmedIf
		alternatives = append(alternatives, finding.Advice{Text: text, Command: a.Command})
	}
	writeSteps(w, "### Other causes that fit", alternatives)

	var steps []finding.Advice
	for _, o := range remediesOf(root) {
		steps = append(steps, finding.Advice{Text: o.Title + " (" + o.Cost + ")", Command: o.Command})
	}
	writeSteps(w, "### What can be done", append(steps, root.Advice...))
}

// sameAdviceIn returns the number of the first incident that has the same advice and alternatives as f. A finding with
// fixes matches none, since its fixes name its own objects.
func sameAdviceIn(incidents []incidentStory, f *finding.Finding) (number int, found bool) {
	if len(f.Advice) == 0 || len(remediesOf(f)) > 0 {
		return 0, false
	}
	for _, in := range incidents {
		other := in.story.Root()
		if slices.Equal(other.Advice, f.Advice) && slices.Equal(other.Alternatives, f.Alternatives) {
			return in.Number, true
		}
	}
	return 0, false
}

// timeline sorts the incident's start and end, its evidence, and the changes that were made before and during it.
func (r *Report) timeline(in incidentStory) []string {
	root := in.story.Root()
	var entries []finding.Evidence
	if root.Remembered == nil || !root.Remembered.StartUnknown {
		entries = append(entries, finding.Evidence{Time: in.Start, Text: "it began"})
	}
	entries = append(entries, root.Evidence[:min(len(root.Evidence), maxEvidence)]...)
	for _, c := range root.Changes {
		entries = append(entries, finding.Evidence{Time: c.Time, Text: "changed: " + c.String()})
	}
	if more := len(root.Evidence) - maxEvidence; more > 0 {
		firstLeftOut := root.Evidence[maxEvidence]
		entries = append(entries, finding.Evidence{Time: firstLeftOut.Time, Text: fmt.Sprintf("and %d more", more)})
	}
	outages := endedOutages(in.story)
	for _, outage := range outages[:min(len(outages), maxEvidence)] {
		text := fmt.Sprintf("%s, until %s", outage.Rule, shortTime(outage.Until, outage.Since))
		entries = append(entries, finding.Evidence{Time: outage.Since, Text: text})
	}
	for _, action := range in.Actions {
		entries = append(entries, finding.Evidence{Time: action.Time, Text: "done: " + action.String()})
	}
	if !in.End.IsZero() && (root.Remembered == nil || !root.Remembered.EndUnknown) {
		entries = append(entries, finding.Evidence{Time: in.End, Text: "it ended"})
	}
	slices.SortStableFunc(entries, func(a, b finding.Evidence) int { return a.Time.Compare(b.Time) })
	var lines []string
	for _, e := range entries {
		lines = append(lines, shortTime(e.Time, r.To)+": "+e.Text)
	}
	return lines
}

// endedOutages lists the critical symptoms that the root caused on its own object, and that are over.
// A lasting cause may have brought several outages, each with its own times.
func endedOutages(story Story) []*finding.Finding {
	root := story.Root()
	var outages []*finding.Finding
	for _, f := range story.Symptoms() {
		direct := f.Cause == root.ID && f.Object == root.Object
		if direct && f.Severity == finding.Critical && !f.Active() && f.Remembered.HasLength() {
			outages = append(outages, f)
		}
	}
	return outages
}
