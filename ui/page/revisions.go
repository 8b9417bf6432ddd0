package page

import (
	"cmp"
	"fmt"
	"slices"

	"kubevitals/diagnose/workload"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// fewRevisions is how many the DaemonSet's own page lists, beside any that still have pods.
const fewRevisions = 3

// revisionList lists a DaemonSet's on a page, and serves the keys that act on them.
type revisionList struct {
	host Host
	ref  watch.Ref

	frame     *frame.Frame
	daemonSet *watch.DaemonSetRecord
	history   workload.Rollout
}

func (r *revisionList) read(f *frame.Frame) {
	if r.frame, r.daemonSet, r.history = f, f.DaemonSet(r.ref), nil; r.daemonSet != nil {
		r.history = workload.RolloutOf(f.Snapshot, r.daemonSet)
	}
}

func (r *revisionList) list(s *Sheet, most int) {
	if status := source.Revisions.Status(r.frame.Snapshot); status.State == watch.Forbidden {
		s.Heading("Revisions")
		s.Paragraph(term.Faint.Text("%s", status.Why()))
	}
	if len(r.history) == 0 {
		return
	}
	s.Heading("Revisions%s", words.Either(len(r.history) > 1, "; enter on one shows its diff", ""))
	good, _ := r.history.LastGood()
	hidden := 0
	for i, revision := range r.history {
		if i >= most && revision.Pods == 0 && revision.Name != good.Name {
			hidden++
			continue
		}
		s.link(widget.Row{ID: revision.Name, Open: func() { r.compare(revision) }}, 4, r.line(revision, i == 0))
	}
	if hidden > 0 {
		s.link(widget.Row{ID: "older", Open: r.openAll}, 0, term.Accent.Text("%d older", hidden))
	}
}

func (r *revisionList) line(revision workload.Revision, current bool) term.Line {
	look := words.Either(revision.Present.Failing > 0 || revision.Fails(), term.Bad, term.Normal)
	l := term.Bold.Text("%-3d ", revision.Number).And(term.Bold, "%s", words.Either(current, "current: ", "")).
		And(look, "%s", revision.Record()).And(term.Faint, "; %s ago", words.Duration(r.frame.Now.Sub(revision.At)))
	if revision.By != "" {
		l = l.And(term.Faint, " by %s", revision.By)
	}
	l = l.And(term.Normal, "; %s", words.List(revision.Images, 2))
	if revision.Cause != "" {
		l = l.And(term.Faint, "; %q", words.Clip(revision.Cause, 200))
	}
	return l
}

func (r *revisionList) openAll() {
	all := &revisionList{host: r.host, ref: r.ref}
	p := &Page{Title: "DaemonSet " + r.ref.String(), Object: r.ref, Build: func(f *frame.Frame, s *Sheet) {
		all.read(f)
		all.list(s, len(all.history))
	}}
	r.host.Push(all.serve(p))
}

// serve lets f on an earlier revision roll back to that one, and shows the keys for the rollout.
func (r *revisionList) serve(p *Page) *Page {
	earlier := func() (workload.Revision, bool) {
		i := slices.IndexFunc(r.history, func(revision workload.Revision) bool { return revision.Name == p.Selected().ID })
		if i < 1 {
			return workload.Revision{}, false
		}
		return r.history[i], true
	}
	p.HandleKey = func(key, _ term.Key) bool {
		revision, selected := earlier()
		if selected = selected && key.Name == "f"; selected {
			r.rollBack(revision)
		}
		return selected
	}
	p.Hints = func() (hints []term.Line) {
		ds := r.daemonSet
		if ds == nil || r.frame.CannotChange() != "" {
			return nil
		}
		if revision, selected := earlier(); selected {
			hints = append(hints, term.Hint("f", fmt.Sprint("back to ", revision.Number)))
		}
		switch {
		case ds.Paused:
			hints = append(hints, term.Hint("u", "resume"))
		case ds.OnDelete:
		case ds.Updated < ds.Desired:
			hints = append(hints, term.Hint("c", "pause"))
		default:
			hints = append(hints, term.Hint("r", "restart"))
		}
		return append(hints, term.Hint("v", "map"))
	}
	return p
}

func (r *revisionList) rollBack(to workload.Revision) {
	if why := r.frame.CannotFix(); why != "" {
		r.host.Say("No rollback: %s.", why)
	} else if o, ok := r.frame.RollbackTo(r.ref, to.Number); ok {
		r.host.OpenPlanForOffer(o)
	} else {
		r.host.Say("No rollback to revision %d, as the DaemonSet is now.", to.Number)
	}
}

// compare sets the current revision against the last good one, and any other against the current.
func (r *revisionList) compare(chosen workload.Revision) {
	if why := r.frame.CannotChange(); why != "" || len(r.history) < 2 {
		r.host.Say("No diff: %s.", cmp.Or(why, "it has only one revision"))
		return
	}
	other := r.history[0]
	if good, ok := r.history.LastGood(); chosen.Name == other.Name {
		other = words.Either(ok, good, r.history[1])
	}
	r.host.Push(revisionDiff(*r, chosen, other))
}
