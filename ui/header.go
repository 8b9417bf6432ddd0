package ui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/watch"
)

// header is the line about the cluster, then anything that limits what is shown.
func (d *dashboard) header(width int) []line {
	f := d.frame
	left, mode := text(bold, " %s", words.Clip(f.session.Title, max(12, width/3))), text(faint, "read-write ")
	if fixer := f.session.Fixer; fixer == nil {
		mode = nil
	} else if fixer.ReadOnly {
		mode = text(accent, "read-only ")
	}
	if fixer := f.session.Fixer; fixer != nil && fixer.Production {
		left = text(alarm, " PRODUCTION %s ", strings.TrimSpace(left.String()))
	}
	if d.hub.Demo {
		left = append(text(alarm, " DEMO "), left...)
	}
	state, banners := f.condition()
	left = slices.Concat(left, text(normal, "  "), state)
	for _, figure := range f.figures() {
		if left.width()+2+figure.width()+1+mode.width() <= width {
			left = slices.Concat(left, text(normal, "  "), figure)
		}
	}
	lines := []line{slices.Concat(left.and(normal, "%*s", max(1, width-left.width()-mode.width()), ""), mode)}
	for _, banner := range banners {
		lines = append(lines, banner.wrap(width, 1)...)
	}
	return lines
}

// condition is one word for how far the data can be trusted, and the reasons.
func (f *frame) condition() (state line, banners []line) {
	state = text(good, "live")
	stale, cut := f.InState(watch.Stale)
	failed, never := f.InState(watch.Failed)
	loading, waiting := f.InState(watch.Loading)
	switch {
	case cut:
		state = text(alarm, " STALE %s ", words.Duration(f.Now.Sub(stale.Since)))
		banners = append(banners, text(bad, " The %s are as of %s: %s", stale.Stream, clock(stale.Since), stale.Reason))
	case never && slices.Contains(session.Essential, failed.Stream):
		state = text(alarm, " NOT CONNECTED ")
		banners = append(banners, text(bad, " %s", failed.Reason))
	case waiting:
		state = text(warn, "loading %s", loading.Stream)
		if loading.Stream == watch.Pods {
			state = state.and(warn, " %d", f.PodCount)
		}
		if loading.Reason != "" {
			banners = append(banners, text(warn, " %s", loading.Reason))
		}
	}
	switch moment := f.Now.Local().Format("Mon 2 Jan 15:04:05 MST"); {
	case !f.at.IsZero():
		state = text(alarm, " PAST %s ", moment)
		banners = append([]line{text(warn, " %s [ ] step, { } findings, p %s, n now", either(f.playing, "Playing.", "Paused."), either(f.playing, "pause", "play"))}, banners...)
	case f.Server.Still:
		state = text(alarm, " DUMP, last stamp %s ", moment)
	case f.session.Conn == nil:
		state = text(alarm, " RECORDING, ends %s ", moment)
	}
	return state, append(banners, f.caveats()...)
}

func (f *frame) caveats() (banners []line) {
	var blind []string
	for _, s := range f.Blind() {
		if s.State == watch.Forbidden || s.State == watch.Missing || s.State == watch.Failed && f.Has(watch.Nodes) {
			blind = append(blind, strings.Replace(string(s.Stream), string(watch.CSRs), "CSRs", 1))
		}
	}
	if len(blind) > 0 {
		banners = append(banners, text(warn, " Blind to %s; :status says why", strings.Join(blind, ", ")))
	}
	if reached := f.Limits(); len(reached) > 0 {
		banners = append(banners, text(faint, " At a limit: %s", strings.Join(reached, "; ")))
	}
	if path := f.session.Kubeconfig; path != "" {
		banners = append(banners, text(faint, " Using this machine's %s", path))
	}
	if f.history != nil && f.Now.Sub(f.Resumed) < time.Minute {
		banners = append(banners, text(faint, " History is kept only in memory: %v", f.history))
	}
	if notes := f.session.Notes(); len(notes) > 0 {
		banners = append(banners, text(warn, " %s damaged; :status says where", words.Count(len(notes), "part")))
	}
	return banners
}

// figures are in order of importance: those that do not fit are left out.
func (f *frame) figures() (all []line) {
	count := func(name string, have, want int) {
		all = append(all, text(either(have < want, warn, normal), "%s %d/%d", name, have, want))
	}
	if f.muted > 0 {
		all = append(all, text(warn, "%d muted", f.muted))
	}
	if ns := cmp.Or(f.namespace, f.Streams[watch.DaemonSets].Namespace); ns != "" {
		all = append(all, text(accent, "ns:%s", ns))
	}
	if f.search != "" {
		all = append(all, text(accent, "/%s", f.search))
	}
	if f.faultsOnly {
		all = append(all, text(accent, "faults only"))
	}
	if ready, total := f.ReadyNodes(); f.Has(watch.Nodes) {
		count("nodes", ready, total)
	}
	if f.Has(watch.DaemonSets) && f.Has(watch.Pods) {
		well := 0
		for _, d := range f.DaemonSets {
			well += b2i(f.worst[d.Ref()] <= 1)
		}
		count("daemonsets", well, len(f.DaemonSets))
	}
	all = append(all, text(faint, "%s", words.Clip(f.Server.Version, 12)))
	if w := f.Traffic.All; f.Streams[watch.Pods].State == watch.Live && !f.Server.Still {
		all = append(all, text(faint, "pod writes %.0f/s", f.Traffic.Per(w.Creates+w.Updates+w.Deletes)))
	}
	return all
}

// footer is the latest notice, then the keys that do something here.
func (d *dashboard) footer(width int) (lines []line) {
	if d.notice != nil {
		lines = slices.Concat(text(normal, " "), d.notice).wrap(width, 1)
	}
	if d.prompt != nil {
		return append(lines, nil)
	}
	if p := d.top(); p != nil && p.footer != nil {
		return append(lines, p.footer().wrap(width, 1)...)
	}
	var hints line
	last := hint("?", "help").and(bold, "  q").and(normal, " quit")
	for _, b := range bindings() {
		if b.hint == "" || b.unavailable != nil && b.unavailable(d) != "" {
			continue
		}
		if next := hint(b.label(), b.hint); hints.width()+next.width()+last.width()+2 <= width {
			hints = slices.Concat(hints, next, text(normal, " "))
		}
	}
	return append(lines, append(hints, last...))
}

func hint(key, does string) line { return text(bold, " %s", key).and(normal, " %s", does) }
