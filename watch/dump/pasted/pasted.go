// Package pasted reads what kubectl and oc print for people: describe, and the tables of get.
//
// A paste may have lost its alignment and its indentation, and have prompts and prose anywhere. So nothing here
// counts columns: a table's heading gives the shape of each cell, and a description is read by its keys.
// What comes out are API objects, with only those fields that the text holds.
package pasted

import (
	"iter"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
)

// An Object is an API object, as far as the text tells of it. Its namespace is empty if nothing names one.
type Object struct {
	metav1.Object
	Stream watch.Stream
	Form   watch.Form
}

// A Paste collects the objects of any number of texts. The zero value is ready.
type Paste struct {
	// Unread lists the lines that stand in a table, or begin a description, and gave no object.
	Unread []string

	entries []entry
	command command
	table   *layout
	// adjacent is set while no other line has come between the table's heading and this one.
	adjacent bool
	open     *description
}

// An entry is a row or a description. Its objects wait for the date, from which their ages count back.
type entry interface {
	objects(now time.Time) []Object
}

// Len counts the rows and descriptions so far.
func (p *Paste) Len() int { return len(p.entries) }

// Describing reports whether a description has begun, and not ended.
func (p *Paste) Describing() bool { return p.open != nil }

// Line takes the next one, and reports whether it is a part of a table or a description.
func (p *Paste) Line(line string) bool {
	text := strings.TrimSpace(line)
	if text == "" || len(text) > maxLine {
		p.adjacent = false
		return false
	}
	if c, ok := readCommand(text); ok {
		p.End()
		p.command = c
		return false
	}
	if l, ok := readHeading(text, p.command); ok {
		p.close()
		p.table, p.adjacent = l, true
		return true
	}
	return p.describe(line, text) || p.tabulate(text)
}

// maxLine is well above the longest event, or row with labels.
const maxLine = 16 << 10

// Break is for the edge of a code block. A command in one block may have its output in the next.
func (p *Paste) Break() {
	p.close()
	p.table = nil
}

// End is for the end of a text.
func (p *Paste) End() {
	p.Break()
	p.command = command{}
}

// Objects yields them in the order of the text, with any repeats.
func (p *Paste) Objects(now time.Time) iter.Seq[Object] {
	p.locateDaemonSets()
	return func(yield func(Object) bool) {
		for _, e := range p.entries {
			for _, o := range e.objects(now) {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// A command is what a prompt line says of the output below it.
type command struct {
	verb, kind, name, namespace string
}

var (
	commandLine = regexp.MustCompile(
		`^(?:.*?[$#%>❯➜λ)\]] ?|➜ +\S+ +)? *(?:(?:sudo|watch|k3s|k0s|microk8s|minikube)[ .])*` +
			`(?:\S*/)?(?:kubectl|oc|k|kc)(?:\.exe)? +(\S.*)$`)
	kinds = map[string]string{
		"no": watch.KindNode, "node": watch.KindNode, "po": watch.KindPod, "pod": watch.KindPod,
		"ds": watch.KindDaemonSet, "daemonset": watch.KindDaemonSet,
	}
)

// kindCalled reads any of the ways to write one, such as ds or daemonsets.apps. It is empty for others than ours.
func kindCalled(word string) string {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	if kind := kinds[word]; kind != "" {
		return kind
	}
	return kinds[strings.TrimSuffix(word, "s")]
}

func readCommand(text string) (c command, ok bool) {
	if !strings.Contains(text, "kubectl") && !strings.Contains(text, "get ") && !strings.Contains(text, "describe ") {
		return c, false
	}
	m := commandLine.FindStringSubmatch(text)
	if m == nil {
		return c, false
	}
	arguments, _, _ := strings.Cut(m[1], "|")
	var plain []string
	for words := strings.Fields(arguments); len(words) > 0; words = words[1:] {
		flag, value, joined := strings.Cut(words[0], "=")
		if !joined && len(words) > 1 && takesValue(flag) {
			value, words = words[1], words[1:]
		}
		switch {
		case flag == "-n" || flag == "--namespace":
			c.namespace = strings.Trim(value, `"'`)
		case strings.HasPrefix(flag, "-n"):
			c.namespace = flag[2:]
		case !strings.HasPrefix(flag, "-"):
			plain = append(plain, strings.Split(flag, "/")...)
		}
	}
	plain = append(plain, "", "", "")
	c.verb, c.kind, c.name = plain[0], kindCalled(plain[1]), named(plain[2])
	c.namespace = named(c.namespace)
	return c, true
}

func takesValue(flag string) bool {
	switch flag {
	case "-n", "--namespace", "-o", "--output", "-l", "--selector", "--context", "--kubeconfig", "--field-selector":
		return true
	}
	return false
}
