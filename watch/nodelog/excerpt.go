package nodelog

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Part is some text that was fetched from a node.
type Part struct {
	Name string
	Text []byte
	// Written is when its last line was, if the node said so. That gives its time zone.
	Written time.Time
	// Limit says what it lacks, if anything.
	Limit string
}

// An Excerpt is the end of a node's log, fit to be shown.
type Excerpt struct {
	Text string
	// Telling holds the numbers of the lines that matter, counted from 1.
	Telling map[int]bool
	Facts   *watch.Log
}

// Facts sums up what was fetched from one node.
func Facts(node string, parts []Part, now time.Time) (*watch.Log, error) {
	return readParts(&Reader{Node: node, Now: now}, parts, func(p Part) []byte { return p.Text })
}

// Show is Facts with the text, of which it keeps only our programs' lines, with their secrets masked.
func Show(node string, parts []Part, now time.Time) (Excerpt, error) {
	out := Excerpt{Telling: map[int]bool{}}
	before := 0
	r := &Reader{Node: node, Now: now, Telling: func(line int) { out.Telling[before+line] = true }}
	var err error
	out.Facts, err = readParts(r, parts, func(p Part) []byte {
		before = strings.Count(out.Text, "\n")
		text := private(p.Text)
		out.Text += text
		return []byte(text)
	})
	return out, err
}

func readParts(r *Reader, parts []Part, text func(Part) []byte) (*watch.Log, error) {
	r.fetched = true
	var limits []string
	for _, p := range parts {
		err := r.read(p.Name, bytes.NewReader(text(p)), zoneOf(p.Text, p.Written))
		if err != nil && !errors.Is(err, ErrNoLines) {
			return nil, err
		}
		if p.Limit != "" {
			limits = append(limits, p.Name+": "+p.Limit)
		}
	}
	logs := r.Logs()
	if len(logs) == 0 {
		return nil, ErrNoLines
	}
	logs[0].Read, logs[0].Limits = r.Now, append(logs[0].Limits, limits...)
	return logs[0], nil
}

// private drops the lines of other programs, and masks the rest.
func private(text []byte) string {
	var out strings.Builder
	keep, kubelets := true, map[string]bool{}
	for line := range bytes.Lines(bytes.ToValidUTF8(text, []byte("?"))) {
		if p, _ := nextPrefix(line, true); p.unit != nil {
			process := string(p.unit) + string(p.pid)
			if h, ok := findHeader(line); ok && kubeletFile(h.file) {
				kubelets[process] = true
			}
			keep = programOf(p.unit) != "" || kubelets[process]
		}
		if keep || begins(line, "-- ") {
			out.Write(line)
		}
	}
	return words.MaskLines(out.String())
}
