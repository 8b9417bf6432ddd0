//go:build linux

package main

import (
	"strings"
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

// A pageKey is the keys that open a page, and a pattern for its title.
type pageKey struct{ name, keys, title string }

// pages times the keys that open each page, and those that go back to a node's page. Each builds a page anew.
func (b *bench) pages(m *lab.Terminal, when string) {
	b.openNode(m)
	nodePage := timePages(m, when, `\[Node `,
		pageKey{"a node's pods", "t", `\[Pods of`}, pageKey{"a comparison", "=", `\[Compare`},
		pageKey{"a shell's way in", "s", `\[Shell`})
	show("key to screen, a node's page"+when, "%s", describeLatency(nodePage))
	goHome(m)
	timePages(m, when, "1 Findings",
		pageKey{"the past", "P", `\[Before you came`}, pageKey{":upgrade", ":upgrade\r", `\[Upgrade`},
		pageKey{":status", ":status\r", `\[Status`})
}

// timePages opens and closes each page 100 times, from the screen with that title. It returns the times to close.
func timePages(m *lab.Terminal, when, title string, pages ...pageKey) (closings []time.Duration) {
	// Esc alone would be held back, in case it began a longer key. The key g, which goes to the top, settles that.
	const back = "\x1bg"
	timeKeys := func(keys, shows string) time.Duration {
		if command, isCommand := strings.CutSuffix(keys, "\r"); isCommand { // Only its last key opens the page.
			m.Type(command)
			m.Expect(command)
			keys = "\r"
		}
		time.Sleep(10 * time.Millisecond)
		began := time.Now()
		m.Type(keys)
		m.Expect(shows)
		return time.Since(began)
	}
	for _, page := range pages {
		var openings []time.Duration
		for range 100 {
			openings = append(openings, timeKeys(page.keys, page.title))
			closings = append(closings, timeKeys(back, title))
		}
		show("key to screen, "+page.name+when, "%s", describeLatency(openings))
	}
	return closings
}
