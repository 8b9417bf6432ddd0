package ui

import (
	"kubevitals/watch"
)

// A page covers the panes, until esc.
type page struct {
	list
	title string
	build func(*frame, *sheet)
	// object and finding are what keys act on here.
	object  watch.Ref
	finding string
	// fixed pages are not built again for every frame.
	fixed bool
	// picker pages open with a search, whose enter takes the choice.
	picker bool
	// key, if set, gets keys first and reports whether it took one.
	key    func(name string, before keyPress) bool
	footer func() line
	// change, if set, names the journal entry that U undoes here.
	change func() string
	closed func()

	search string
	stale  bool
	built  int // at this width
}

func (d *dashboard) top() *page {
	if len(d.pages) == 0 {
		return nil
	}
	return d.pages[len(d.pages)-1]
}

func (d *dashboard) push(p *page) {
	d.pages, p.stale = append(d.pages, p), true
	if p.picker {
		d.askSearch()
	}
}

func (d *dashboard) pop() {
	p := d.top()
	d.pages = d.pages[:len(d.pages)-1]
	if p.closed != nil {
		p.closed()
	}
	if p := d.top(); p != nil {
		p.stale = true
	}
}

func (d *dashboard) popAll() {
	for d.top() != nil {
		d.pop()
	}
}

func (p *page) layout(f *frame, width int) {
	if !p.stale && width == p.built {
		return
	}
	s := &sheet{width: max(1, width-2), search: p.search}
	p.build(f, s)
	if len(s.rows) == 0 && p.search != "" {
		s.rows = []row{message(text(faint, "nothing matches /%s", p.search))}
	}
	p.stale, p.built, p.width = false, width, width
	p.set(listed(s.rows))
}
