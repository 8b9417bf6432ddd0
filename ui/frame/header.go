package frame

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file says which cluster this is, and how far what is shown of it can be trusted.

// Header is the line about the cluster, then anything that limits what is shown.
func Header(f *Frame, demo bool, width int) []term.Line {
	left, mode := term.Bold.Text(" %s", f.Session.ShortTitle(max(12, width/3))), term.Faint.Text("read-write ")
	if fixer := f.Session.Fixer; fixer == nil {
		mode = nil
	} else if fixer.ReadOnly {
		mode = term.Accent.Text("read-only ")
	}
	if fixer := f.Session.Fixer; fixer != nil && fixer.Production {
		left = term.Alarm.Text(" PRODUCTION %s ", strings.TrimSpace(left.String()))
	}
	if demo {
		left = append(term.Alarm.Text(" DEMO "), left...)
	}
	state, banners := condition(f)
	left = slices.Concat(left, term.Normal.Text("  "), state)
	for _, figure := range figures(f) {
		if left.Width()+2+figure.Width()+1+mode.Width() <= width {
			left = slices.Concat(left, term.Normal.Text("  "), figure)
		}
	}
	lines := []term.Line{slices.Concat(left.And(term.Normal, "%*s", max(1, width-left.Width()-mode.Width()), ""), mode)}
	for _, banner := range banners {
		lines = append(lines, banner.Wrap(width, 1)...)
	}
	for _, l := range drains(f) {
		lines = append(lines, l.Clip(width))
	}
	return lines
}

// condition is one word for how far the data can be trusted, and the reasons.
func condition(f *Frame) (state term.Line, banners []term.Line) {
	state = term.Good.Text("live")
	stale, cut := f.InState(watch.Stale)
	failed, never := f.InState(watch.Failed)
	loading, waiting := f.InState(watch.Loading)
	switch {
	case cut:
		state = term.Alarm.Text(" STALE %s ", words.Duration(f.Now.Sub(stale.Since)))
		banners = append(banners,
			term.Bad.Text(" The %s are as of %s: %s", stale.Stream, term.Clock(stale.Since), stale.Reason))
	case never && slices.Contains(session.EssentialStreams, failed.Stream):
		state = term.Alarm.Text(" NOT CONNECTED ")
		banners = append(banners, term.Bad.Text(" %s", failed.Reason))
	case waiting:
		state = term.Warn.Text("%s", session.LoadProgress(f.Snapshot, loading.Stream))
		if loading.Reason != "" {
			banners = append(banners, term.Warn.Text(" %s", loading.Reason))
		}
	}
	switch moment := f.Now.Local().Format("Mon 2 Jan 15:04:05 MST"); {
	case !f.At.IsZero():
		state = term.Alarm.Text(" PAST %s ", moment)
		banners = append([]term.Line{
			term.Warn.Text(" %s [ ] step, { } findings, p %s, n now", words.Either(f.Playing, "Playing.", "Paused."),
				words.Either(f.Playing, "pause", "play")),
		}, banners...)
	case f.Server.Undated():
		state = term.Alarm.Text(" DUMP, with no date ")
	case !f.Covers().Changes:
		state = term.Alarm.Text(" DUMP, %s %s ", words.Either(f.Server.DateInDoubt(), "perhaps of", "of"), moment)
	case f.Session.Conn == nil:
		state = term.Alarm.Text(" RECORDING, ends %s ", moment)
	}
	return state, append(banners, caveats(f)...)
}

func caveats(f *Frame) (banners []term.Line) {
	var blind []string
	for _, s := range f.Blind() {
		if s.State == watch.Forbidden || s.State == watch.Missing || s.State == watch.Failed && f.Has(watch.Nodes) {
			blind = append(blind, strings.Replace(string(s.Stream), string(watch.CSRs), "CSRs", 1))
		}
	}
	if len(blind) > 0 {
		banners = append(banners, term.Warn.Text(" Cannot see %s; :status says why", strings.Join(blind, ", ")))
	}
	if f.Backlog > 5*time.Second && !f.Frozen() {
		banners = append(banners, term.Warn.Text(" Slow link: what you see is %s old", words.Duration(f.Backlog)))
	}
	for _, leftover := range f.Leftovers {
		banners = append(banners, term.Warn.Text(" %s", leftover))
	}
	if reached := f.Limits(); len(reached) > 0 {
		banners = append(banners, term.Faint.Text(" At a limit: %s", strings.Join(reached, "; ")))
	}
	if path := f.Session.Kubeconfig; path != "" {
		banners = append(banners, term.Faint.Text(" Using this machine's %s", path))
	}
	if f.HistoryErr != nil && (f.Now.Sub(f.Resumed) < time.Minute || f.Session.WriteErr() != nil) {
		banners = append(banners, term.Faint.Text(" History is kept only in memory: %v", f.HistoryErr))
	}
	if err := f.Session.PagerErr(); err != nil {
		banners = append(banners, term.Warn.Text(" %v", err))
	}
	if notes := f.Session.DamageNotes(); len(notes) > 0 {
		banners = append(banners, term.Warn.Text(" %s damaged; :status says where", words.Count(len(notes), "part")))
	}
	return banners
}

// figures are in order of importance: those that do not fit are left out.
func figures(f *Frame) (all []term.Line) {
	count := func(format string, have, want int) {
		all = append(all, words.Either(have < want, term.Warn, term.Normal).Text(format, have, want))
	}
	if f.Muted > 0 {
		all = append(all, term.Warn.Text("%d muted", f.Muted))
	}
	if ns := cmp.Or(f.Namespace, f.Streams[watch.DaemonSets].Namespace); ns != "" {
		all = append(all, term.Accent.Text("ns:%s", ns))
	}
	if f.Search != "" {
		all = append(all, term.Accent.Text("/%s", f.Search))
	}
	if f.FaultsOnly {
		all = append(all, term.Accent.Text("faults only"))
	}
	if ready, total := f.ReadyNodes(); f.Has(watch.Nodes) {
		count("nodes %d/%d", ready, total)
	}
	if f.Has(watch.DaemonSets) && f.Has(watch.Pods) {
		well := 0
		for _, d := range f.DaemonSets {
			well += words.Bit(f.Worst[d.Ref()] <= 1)
		}
		count("daemonsets %d/%d ok", well, len(f.DaemonSets))
	}
	all = append(all, term.Faint.Text("%s", words.Clip(f.Server.Version, 12)))
	if w := f.Traffic.All; f.Streams[watch.Pods].State == watch.Live && f.Covers().Changes {
		all = append(all, term.Faint.Text("pod writes %.0f/s", f.Traffic.Per(w.Creates+w.Updates+w.Deletes)))
	}
	return all
}

// TerminalTitle is for the terminal's window, or its tab.
func TerminalTitle(f *Frame) string {
	state := "all is well"
	_, stale := f.InState(watch.Stale)
	switch {
	case stale:
		state = "STALE"
	case f.Problems > 0:
		state = report.SeverityLabel(f.Stories[0][0].Severity) + " " + words.Count(f.Problems, "problem")
	case slices.ContainsFunc(session.EssentialStreams, func(s watch.Stream) bool { return !f.Has(s) }):
		state = "cannot tell"
	}
	return words.Clean(fmt.Sprintf("%s: %s - kubevitals", f.Session.ShortTitle(40), state))
}
