package frame

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Header is the top of the screen. Its first line says which cluster this is and how far its data can be trusted.
// Below come banners about whatever limits the data, and a line for each drain.
func Header(f *Frame, demo bool, width int) []term.Line {
	badge, banners := connectionState(f)
	if timeBadge := momentBadge(f); timeBadge != nil {
		badge = timeBadge
	}
	if f.InPast() {
		banners = slices.Insert(banners, 0, timeTravelBanner(f))
	}
	banners = append(banners, limitBanners(f)...)
	if story := f.Session.Narration(f.Now); story != "" && !f.InPast() {
		banners = append(banners, term.Accent.Text(" %s", story))
	}

	lines := []term.Line{firstLine(f, demo, badge, width)}
	const wrapIndent = 1
	for _, banner := range banners {
		lines = append(lines, banner.Wrap(width, wrapIndent)...)
	}
	for _, line := range drainLines(f) {
		lines = append(lines, line.Clip(width))
	}
	return lines
}

// firstLine has the cluster's name, the badge and the figures that fit on its left, and the write mode on its right.
func firstLine(f *Frame, demo bool, badge term.Line, width int) term.Line {
	const minPadding = 1 // between the left part and the right
	gap := term.Normal.Text("  ")
	left := slices.Concat(clusterName(f, demo, width), gap, badge)
	right := writeMode(f.Session)
	for _, figure := range headerFigures(f) {
		needed := left.Width() + gap.Width() + figure.Width() + minPadding + right.Width()
		if needed <= width {
			left = slices.Concat(left, gap, figure)
		}
	}
	padding := max(minPadding, width-left.Width()-right.Width())
	return slices.Concat(left.And(term.Normal, "%*s", padding, ""), right)
}

func clusterName(f *Frame, demo bool, width int) term.Line {
	const minNameWidth = 12
	name := term.Bold.Text(" %s", f.Session.ShortTitle(max(minNameWidth, width/3)))
	if fixer := f.Session.Fixer; fixer != nil && fixer.Production {
		name = term.Alarm.Text(" PRODUCTION %s ", strings.TrimSpace(name.String()))
	}
	if demo {
		return append(term.Alarm.Text(" DEMO "), name...)
	}
	return name
}

func writeMode(s *session.Session) term.Line {
	switch {
	case s.Fixer == nil: // The session shows a file.
		return nil
	case s.Fixer.ReadOnly:
		return term.Accent.Text("read-only ")
	}
	return term.Faint.Text("read-write ")
}

// connectionState returns a word or two for the state of the streams, and banners with the reason.
func connectionState(f *Frame) (badge term.Line, banners []term.Line) {
	if stale, found := f.InState(watch.Stale); found {
		badge = term.Alarm.Text(" STALE %s ", words.Duration(f.Now.Sub(stale.Since)))
		reason := term.Bad.Text(" The %s are as of %s: %s", stale.Stream, term.Clock(stale.Since), stale.Reason)
		return badge, []term.Line{reason}
	}
	if failed, found := f.InState(watch.Failed); found && slices.Contains(session.EssentialStreams, failed.Stream) {
		return term.Alarm.Text(" NOT CONNECTED "), []term.Line{term.Bad.Text(" %s", failed.Reason)}
	}
	if loading, found := f.InState(watch.Loading); found {
		badge = term.Warn.Text("%s", session.LoadProgress(f.Snapshot, loading.Stream))
		if loading.Reason == "" {
			return badge, nil
		}
		return badge, []term.Line{term.Warn.Text(" %s", loading.Reason)}
	}
	return term.Good.Text("live"), nil
}

// momentBadge says which moment is on screen. It is nil for the present of a live cluster.
func momentBadge(f *Frame) term.Line {
	moment := f.Now.Local().Format("Mon 2 Jan 15:04:05 MST")
	switch {
	case f.InPast():
		return term.Alarm.Text(" PAST %s ", moment)
	case f.Server.Undated():
		return term.Alarm.Text(" DUMP, with no date ")
	case !f.Covers().WatchedOverTime: // A dump or a log shows one moment, and no changes.
		return term.Alarm.Text(" DUMP, %s %s ", words.Either(f.Server.DateInDoubt(), "perhaps of", "of"), moment)
	case !f.Session.IsLive():
		return term.Alarm.Text(" RECORDING, ends %s ", moment)
	}
	return nil
}

func timeTravelBanner(f *Frame) term.Line {
	if f.Playing {
		return term.Warn.Text(" Playing. [ ] step, { } findings, p pause, n now")
	}
	return term.Warn.Text(" Paused. [ ] step, { } findings, p play, n now")
}

// headerFigures lists the filters in force and the cluster's main counts, the most important first.
func headerFigures(f *Frame) []term.Line {
	var figures []term.Line
	if f.Muted > 0 {
		figures = append(figures, term.Warn.Text("%d muted", f.Muted))
	}
	if namespace := cmp.Or(f.Namespace, f.Streams[watch.DaemonSets].Namespace); namespace != "" {
		figures = append(figures, term.Accent.Text("ns:%s", namespace))
	}
	if f.Search != "" {
		figures = append(figures, term.Accent.Text("/%s", f.Search))
	}
	if f.FaultsOnly {
		figures = append(figures, term.Accent.Text("faults only"))
	}
	if f.HasData(watch.Nodes) {
		ready := f.ReadyCount()
		total := f.NodeCount()
		figures = append(figures, countFigure("nodes %d/%d", ready, total))
	}
	if f.HasData(watch.DaemonSets) && f.HasData(watch.Pods) {
		// One that is only short of pods on nodes that are down is no more broken than all the others.
		broken := map[watch.Ref]bool{}
		for _, story := range f.Stories {
			if root := story.Root(); root.Object.Kind == watch.KindDaemonSet && root.Severity != finding.Info {
				broken[root.Object] = true
			}
		}
		healthy := max(0, len(f.DaemonSetRows)-len(broken))
		figures = append(figures, countFigure("daemonsets %d/%d ok", healthy, len(f.DaemonSetRows)))
	}
	const maxVersionLength = 12
	figures = append(figures, term.Faint.Text("%s", words.Clip(f.Server.Version, maxVersionLength)))
	if f.Streams[watch.Pods].State == watch.Live && f.Covers().WatchedOverTime {
		writes := f.Traffic.All
		perSecond := f.Traffic.PerSecond(writes.Creates + writes.Updates + writes.Deletes)
		figures = append(figures, term.Faint.Text("pod writes %.0f/s", perSecond))
	}
	return figures
}

// countFigure formats two counts, as a warning if the first falls short of the second.
func countFigure(format string, have, want int) term.Line {
	if have < want {
		return term.Warn.Text(format, have, want)
	}
	return term.Normal.Text(format, have, want)
}

// TerminalTitle is the title for the terminal's window or tab.
func TerminalTitle(f *Frame) string {
	const maxNameWidth = 40
	state := "all is well"
	_, stale := f.InState(watch.Stale)
	_, blind := session.MissingEssential(f.Snapshot)
	switch {
	case stale:
		state = "STALE"
	case f.Problems > 0:
		state = report.SeverityLabel(f.Stories[0].Root().Severity) + " " + words.Count(f.Problems, "problem")
	case blind:
		state = "cannot tell"
	}
	return words.Clean(fmt.Sprintf("%s: %s - kubevitals", f.Session.ShortTitle(maxNameWidth), state))
}
