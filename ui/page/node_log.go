package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/words"
)

// NodeLog shows the end of a node's log. If its kubelet does not serve that, it offers to run a command that does.
func NodeLog(h Host, f *frame.Frame, node watch.Ref) *Page {
	session := f.Session
	t := newText(h, "Log of "+node.Name, node)
	show := func(log nodelog.Excerpt) {
		t.show(log.Text, log.Telling)
		if limits := log.Facts.Limits; len(limits) > 0 {
			h.Say("%s.", limits[0])
		}
	}
	var offer func(why error)
	run := func(command []string) {
		t.wait()
		h.Async(func(ctx context.Context) func() {
			log, err := nodelog.Excerpt{}, context.Canceled
			h.LendTerminal("reading the log of "+node.Name+" with "+command[0], func() {
				log, err = session.RunLogCommand(ctx, node.Name, command, os.Stdin, os.Stderr)
			})
			return words.Either(err == nil, func() { show(log) }, func() { offer(err) })
		})
	}
	offer = func(why error) {
		command, err := session.LogCommand(node.Name)
		t.offer(why, command, err, func() { run(command) })
	}
	// A dead machine would keep us waiting for nothing.
	if n := f.Node(node.Name); n != nil && f.Verdict(n) != nil && f.Verdict(n).Outcome != watch.Answered &&
		f.Verdict(n).Outcome != watch.Denied {
		offer(errors.New("its kubelet does not answer"))
		return t.Page
	}
	h.Async(func(ctx context.Context) func() {
		log, err := session.NodeLog(ctx, node.Name)
		return words.Either(err == nil, func() { show(log) }, func() { offer(err) })
	})
	return t.Page
}

// offer says why there is no log, and asks whether to run the command.
func (t *text) offer(why error, command []string, unusable error, run func()) {
	t.Stale, t.Build = true, func(f *frame.Frame, s *Sheet) {
		s.Paragraph(term.Bad.Text("Cannot read it: %v", why))
		s.Paragraph(nil)
		if unusable != nil {
			s.Paragraph(term.Normal.Text("No command can read it either: %v.", unusable))
			return
		}
		s.Paragraph(term.Normal.Text("Run this here, to read it on the machine? It gets the terminal for any prompt."))
		s.Paragraph(nil)
		s.link(widget.Row{ID: "command", Command: words.Command(command...)}, 2,
			term.Accent.Text("%s", words.Command(command...)))
		s.Paragraph(nil)
		s.Paragraph(term.Faint.Text("For a jump host, another user or another tool, set logCommand in the settings."))
	}
	if unusable != nil {
		return
	}
	t.Footer = func() term.Line {
		return slices.Concat(term.Hint("y", "run it "), term.Hint("C", "copy it "), term.Hint("esc", "back"))
	}
	t.HandleKey = func(key, _ term.Key) bool {
		if key.Name == "y" {
			run()
		}
		return key.Name == "y"
	}
}

// containerLines is how much of a container's log is shown.
const containerLines = 2000

// ContainerLog shows the log of a pod's container, or of the worst pod of a DaemonSet.
// It opens on the previous run of one that crashes.
func ContainerLog(h Host, f *frame.Frame, object watch.Ref) *Page {
	t := newText(h, "Log of "+object.String(), object)
	pod := podOf(f, object)
	if pod == nil {
		t.fail(errors.New("there is no pod"))
		return t.Page
	}
	var names []string
	conn, failing := f.Session.Conn, cmp.Or(pod.Failing(), &watch.Container{}).Name
	name, previous := failing, failing != ""
	var load func()
	keys := func(key string) bool {
		switch {
		case key == "p":
			previous = !previous
		case key == "tab" && len(names) > 1:
			name = names[(slices.Index(names, name)+1)%len(names)]
		default:
			return false
		}
		load()
		return true
	}
	load = func() {
		t.wait()
		all, wanted, earlier := names, name, previous
		h.Async(func(ctx context.Context) func() {
			var content string
			var err error
			which := words.Either(earlier, "Previous log", "Log")
			if all == nil {
				all, err = containersOf(ctx, conn, pod.Ref())
			}
			if err == nil {
				wanted = cmp.Or(wanted, all[0])
				content, err = conn.ContainerLog(ctx, pod.Ref(), wanted, earlier, containerLines)
			}
			// When a container has only just ended again, its node has dropped the run before.
			if err != nil && earlier && wanted == failing {
				if last, again := conn.ContainerLog(ctx, pod.Ref(), wanted, false, containerLines); again == nil {
					which, content, err = "Last log", last, nil
				}
			}
			return func() {
				names, name = all, wanted
				t.Title = fmt.Sprintf("%s of %s in %s", which, wanted, pod.Ref())
				if err != nil {
					t.fail(err)
				} else {
					t.show(cmp.Or(content, "It is empty."), tellingLines(content, earlier))
				}
				t.HandleKey = func(key, _ term.Key) bool { return keys(key.Name) }
				t.Footer = func() term.Line {
					return slices.Concat(term.Hint("p", words.Either(earlier, "current run ", "previous run ")),
						words.Either(len(all) > 1, term.Hint("tab", "next container "), nil), term.Hint("/", "search "),
						term.Hint("esc", "back"))
				}
			}
		})
	}
	load()
	return t.Page
}

func podOf(f *frame.Frame, object watch.Ref) *watch.Pod {
	d := f.DaemonSet(object)
	if d == nil || len(d.Pods) == 0 {
		pod, _ := f.FindPod(object)
		return pod
	}
	health := func(p *watch.Pod) int { return words.Bit(p.Failing() == nil) + words.Bit(p.Ready) }
	return slices.MinFunc(d.Pods, func(a, b *watch.Pod) int {
		return cmp.Or(health(a)-health(b), strings.Compare(a.Node, b.Node))
	})
}

// containersOf names them with kubectl's default first.
func containersOf(ctx context.Context, conn *cluster.Conn, ref watch.Ref) (names []string, err error) {
	object, err := get(ctx, conn, ref)
	if err != nil {
		return nil, err
	}
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pod); err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		first := c.Name == pod.Annotations["kubectl.kubernetes.io/default-container"]
		names = slices.Insert(names, words.Either(first, 0, len(names)), c.Name)
	}
	if len(names) == 0 {
		return nil, errors.New("it has no container")
	}
	return names, nil
}

// tellingLines marks the line that says why a run ended.
func tellingLines(content string, ended bool) map[int]bool {
	marked, lines := map[int]bool{}, strings.Split(content, "\n")
	from := max(0, len(lines)-words.TailLines)
	if line, sure := words.TellingLine(strings.Join(lines[from:], "\n")); ended && sure {
		for i := from; i < len(lines); i++ {
			if own, _ := words.TellingLine(lines[i]); own == line {
				marked = map[int]bool{i + 1: true}
			}
		}
	}
	return marked
}
