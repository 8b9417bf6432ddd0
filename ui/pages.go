package ui

import "kubevitals/ui/page"

func (d *dashboard) Top() *page.Page {
	if len(d.pages) == 0 {
		return nil
	}
	return d.pages[len(d.pages)-1]
}

func (d *dashboard) Push(p *page.Page) {
	d.pages, p.Stale = append(d.pages, p), true
	if p.IsPicker {
		d.askSearch()
	}
}

func (d *dashboard) Pop() {
	p := d.Top()
	d.pages = d.pages[:len(d.pages)-1]
	if p.OnClose != nil {
		p.OnClose()
	}
	if p := d.Top(); p != nil {
		p.Stale = true
	}
}

func (d *dashboard) popAll() {
	for d.Top() != nil {
		d.Pop()
	}
}
