//go:build linux

package main

import (
	"time"

	"kubevitals/watch/lab"
)

// pagesAlone measures the pages of a healthy cluster, and the previews that ask the server.
func (b *bench) pagesAlone() {
	m := b.start(b.binary)
	defer m.Close()
	m.Expect("All is well")
	b.pages(m, "")
	for _, preview := range []struct{ name, keys, shows string }{
		{"a drain's preview", "r", "Outlook"},
		{"a label's preview", ":label team=a\r", "y apply"},
		{"the page of can-apply", ":can-apply " + b.writeManifest() + "\r", "no problem foreseen"},
	} {
		b.openNode(m)
		began := time.Now()
		m.Type(preview.keys)
		m.Expect(preview.shows)
		show(preview.name, "%v", time.Since(began).Round(time.Millisecond))
		goHome(m)
	}
}

func (b *bench) openNode(m *lab.Terminal) {
	m.Type(":nodes " + nodeName(1) + "\r")
	m.Expect("▶ " + nodeName(1))
	m.Type("\r")
	m.Expect(`\[Node ` + nodeName(1))
}

func goHome(m *lab.Terminal) {
	m.Type(":ns all\r")
	m.Expect("1 Findings")
}

// pages times the keys that open each page from a node's page, and those that go back there. Each builds a page anew.
func (b *bench) pages(m *lab.Terminal, when string) {
	// Esc alone would be held back, in case it began a longer key. The key g, which goes to the top, settles that.
	const back = "\x1bg"
	b.openNode(m)
	var nodePage []time.Duration
	timeKeys := func(keys, shows string) time.Duration {
		time.Sleep(10 * time.Millisecond)
		began := time.Now()
		m.Type(keys)
		m.Expect(shows)
		return time.Since(began)
	}
	for _, page := range []struct{ name, keys, title string }{
		{"a node's pods", "t", `\[Pods of`},
		{"a comparison", "=", `\[Compare`},
		{"a shell's way in", "s", `\[Shell`},
		{"the past", "P", `\[Before you came`},
		{":upgrade", ":upgrade\r", `\[Upgrade`},
		{":status", ":status\r", `\[Status`},
	} {
		var times []time.Duration
		for range 100 {
			times = append(times, timeKeys(page.keys, page.title))
			nodePage = append(nodePage, timeKeys(back, `\[Node `))
		}
		show("key to screen, "+page.name+when, "%s", describeLatency(times))
	}
	show("key to screen, a node's page"+when, "%s", describeLatency(nodePage))
	goHome(m)
}
