package page

import (
	"context"
	"strings"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// useEvery is the time between two readings of a node's use. A kubelet has new figures about that often.
const useEvery = 15 * time.Second

// A useReader keeps reading what a node and its pods use, for as long as a page shows that.
type useReader struct {
	host Host
	node string

	asked   time.Time
	waiting bool
	use     watch.Use
	err     error
}

// latest returns the last reading, and asks for the next if it is time. That then comes with a later frame.
func (r *useReader) latest(f *frame.Frame) watch.Use {
	n := f.Node(r.node)
	if f.CannotChange() != "" || !n.IsRegistered() || n.Readiness() == watch.Unknown {
		return watch.Use{}
	}
	if !r.waiting && time.Since(r.asked) >= useEvery && !f.Loading(watch.Pods) {
		r.waiting = true
		r.host.Async(func(ctx context.Context) func() {
			use, err := f.Session.Use(ctx, n)
			return func() {
				r.use = use
				r.err = err
				r.asked = time.Now()
				r.waiting = false
				r.host.Refresh()
			}
		})
	}
	return r.use
}

// note says who measured the use, or why there is none.
func (r *useReader) note(f *frame.Frame) term.Line {
	switch {
	case r.latest(f).Source != "":
		return term.Faint.Text("Use is from %s.", r.use.Source)
	case r.err != nil:
		return term.Faint.Text("Use is not known: %s.", words.Mask(r.err.Error()))
	}
	return nil
}

// pods lists the node's pods that match the search.
func (r *useReader) pods(f *frame.Frame, search string) []*roster.Pod {
	n := f.Node(r.node)
	if n == nil {
		return nil
	}
	return roster.SearchPods(search, roster.Pods(n, r.latest(f)))
}

// podsPage is the table of a node's pods.
func podsPage(r *useReader) *Page {
	return newTablePage("", rowKind[*roster.Pod]{
		noun:      "Pods of " + strings.Split(r.node, ".")[0],
		stream:    watch.Pods,
		sortKey:   words.Either(r.use.Source == "", "mem-req", "mem"),
		groupKeys: roster.PodGroupKeys,
		columns:   func(f *frame.Frame) roster.Columns[*roster.Pod] { return roster.PodColumns(f.Now) },
		rows:      r.pods,
		total:     roster.PodTotal,
		state:     func(p *roster.Pod) string { return p.State },
		table:     frame.PodTable,
		object:    frame.PodRef,
	})
}
