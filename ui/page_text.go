package ui

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/kubectl/pkg/describe"
	"sigs.k8s.io/yaml"

	"kubevitals/internal/words"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
)

// showText opens a page at once, and fills it when fetch returns. Marked lines count from 1.
func (d *dashboard) showText(title string, object watch.Ref, hint line, fetch func(context.Context, *cluster.Conn) (string, map[int]bool, error)) {
	p := &page{title: title, object: object, fixed: true, build: func(_ *frame, s *sheet) { s.para(text(faint, "Reading. Esc goes back.")) }}
	d.push(p)
	conn := d.session.Conn
	d.async(func(ctx context.Context) func() {
		content, marked, err := fetch(ctx, conn)
		shift, lines := 0, strings.Split(strings.TrimRight(content, "\n"), "\n")
		return func() {
			p.stale, p.build = true, func(_ *frame, s *sheet) {
				if apierrors.IsNotFound(err) {
					s.para(text(normal, "%s %s has been deleted. Esc goes back to what was seen of it.", object.Kind, object))
					return
				}
				if err != nil {
					s.para(text(bad, "Cannot read it: %v", err))
					s.para(hint)
					return
				}
				s.source(lines, marked, shift)
			}
			// Tables and YAML are unreadable when wrapped, so they scroll sideways.
			p.key = func(name string, _ keyPress) bool {
				step := map[string]int{"left": -20, "right": 20}[name]
				shift, p.stale = max(0, shift+step), p.stale || step != 0
				return step != 0
			}
			if marked != nil && d.top() == p {
				l := d.current()
				l.end()
				if len(marked) > 0 { // the last of them at the bottom, so that what led to it shows
					l.top = l.topFor(l.cursor)
				}
				d.say("No line here is a telling one.")
				if len(marked) > 0 {
					d.say("%s marked with !; j and k move, / searches.", words.Count(len(marked), "telling line"))
				}
			}
		}
	})
}

// source adds the lines of a log, wrapped, or of a document, from a column on.
func (s *sheet) source(lines []string, marked map[int]bool, shift int) {
	for i, content := range lines {
		if s.search != "" && !strings.Contains(strings.ToLower(content), strings.ToLower(s.search)) {
			continue
		}
		r, l := row{}, func() line { return text(normal, "%s", words.Clip(content, 1000)) }
		if marked[i+1] {
			r.id, r.command, l = strconv.Itoa(i), content, func() line { return text(warn, "! %s", words.Clip(content, 1000)) }
		}
		r.lines = func(width int, _ bool) []line { return l().wrap(width, 4) }
		if marked == nil {
			r.lines = func(width int, _ bool) []line {
				hidden, _ := fitting(l().String(), shift)
				_, rest := l().cut(hidden)
				return []line{rest.clip(width)}
			}
		}
		s.rows = append(s.rows, r)
	}
}

func (d *dashboard) showLog() {
	node, _ := d.subject(watch.KindNode)
	d.showText("Kubelet log of "+node.Name, node, text(normal, "Read it on the node instead: %s", d.frame.LogCommand(node.Name)),
		func(ctx context.Context, conn *cluster.Conn) (string, map[int]bool, error) {
			log, err := conn.Log(ctx, node.Name)
			return log.Text, log.Telling, err
		})
}

func (d *dashboard) describe() {
	object, _ := d.subject()
	d.showText("Describe "+object.String(), object, nil, func(_ context.Context, conn *cluster.Conn) (string, map[int]bool, error) {
		config, err := conn.Config()
		if err != nil {
			return "", nil, err
		}
		describer, ok := describe.DescriberFor(schema.GroupKind{Group: object.Resource().Group, Kind: object.Kind}, config)
		if !ok {
			return "", nil, fmt.Errorf("a %s cannot be described", object.Kind)
		}
		content, err := describer.Describe(object.Namespace, object.Name, describe.DescriberSettings{ShowEvents: true, ChunkSize: 500})
		return content, nil, err
	})
}

func (d *dashboard) showYAML() {
	object, _ := d.subject()
	d.showText("YAML of "+object.String(), object, nil, func(ctx context.Context, conn *cluster.Conn) (string, map[int]bool, error) {
		config, err := conn.Config()
		if err != nil {
			return "", nil, err
		}
		client, err := dynamic.NewForConfig(config)
		if err != nil {
			return "", nil, err
		}
		obj, err := client.Resource(object.Resource()).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
		if err != nil {
			return "", nil, err
		}
		obj.SetManagedFields(nil)
		content, err := yaml.Marshal(obj.Object)
		return string(content), nil, err
	})
}
