package page

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/kubectl/pkg/describe"
	"sigs.k8s.io/yaml"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/words"
)

// A text is a page that is shown at once, and filled when its content has been fetched.
type text struct {
	*Page
	host   Host
	closed bool
}

func newText(h Host, title string, object watch.Ref) *text {
	t := &text{Page: &Page{Title: title, Object: object, Static: true}, host: h}
	t.OnClose = func() { t.closed = true }
	t.wait()
	return t
}

func (t *text) wait() {
	t.Stale, t.HandleKey, t.Footer = true, nil, nil
	t.Build = func(_ *frame.Frame, s *Sheet) { s.Paragraph(term.Faint.Text("Reading. Esc goes back.")) }
}

func (t *text) fail(err error) {
	t.Stale, t.Build = true, func(_ *frame.Frame, s *Sheet) {
		if apierrors.IsNotFound(err) {
			s.Paragraph(term.Normal.Text("%s %s has been deleted. Esc goes back to what was seen of it.", t.Object.Kind, t.Object))
		} else {
			s.Paragraph(term.Bad.Text("Cannot read it: %v", err))
		}
	}
}

// show fills it with a log, whose marked lines count from 1, or else with a document.
func (t *text) show(content string, marked map[int]bool) {
	shift, lines := 0, strings.Split(strings.TrimRight(content, "\n"), "\n")
	t.Stale, t.Build = true, func(_ *frame.Frame, s *Sheet) { s.source(lines, marked, shift) }
	// Tables and YAML are unreadable when wrapped, so they scroll sideways.
	t.HandleKey = func(key, _ term.Key) bool {
		step := map[string]int{"left": -20, "right": 20}[key.Name]
		shift, t.Stale = max(0, shift+step), t.Stale || step != 0
		return step != 0
	}
	switch {
	case marked == nil || t.closed:
	case len(marked) == 0:
		t.afterLayout = t.End
		t.host.Say("No line here points to a cause.")
	default:
		// The last of them goes at the bottom, so that what led to it shows.
		t.afterLayout = func() { t.End(); t.Top = t.TopWhenLast(t.Cursor) }
		t.host.Say("%s marked with !; j and k move, / searches.", words.Count(len(marked), "key line"))
	}
}

func document(h Host, title string, object watch.Ref, fetch func(context.Context) (string, error)) *Page {
	t := newText(h, title, object)
	h.Async(func(ctx context.Context) func() {
		content, err := fetch(ctx)
		return words.Either(err == nil, func() { t.show(content, nil) }, func() { t.fail(err) })
	})
	return t.Page
}

// source adds the lines of a log, wrapped, or of a document, from a column on.
func (s *Sheet) source(lines []string, marked map[int]bool, shift int) {
	for i, content := range lines {
		if s.search != "" && !strings.Contains(strings.ToLower(content), strings.ToLower(s.search)) {
			continue
		}
		r, l := widget.Row{}, func() term.Line { return term.Normal.Text("%s", words.Clip(content, 1000)) }
		if marked[i+1] {
			r.ID, r.Command, l = strconv.Itoa(i), content, func() term.Line {
				return term.Warn.Text("! %s", words.Clip(content, 1000))
			}
		}
		r.Lines = func(width int, _ bool) []term.Line { return l().Wrap(width, 4) }
		if marked == nil {
			r.Lines = func(width int, _ bool) []term.Line {
				hidden, _ := term.FitPrefix(l().String(), shift)
				_, rest := l().Cut(hidden)
				return []term.Line{rest.Clip(width)}
			}
		}
		s.rows = append(s.rows, r)
	}
}

// Describe is kubectl describe.
func Describe(h Host, f *frame.Frame, object watch.Ref) *Page {
	return document(h, "Describe "+object.String(), object, func(context.Context) (string, error) {
		config, err := f.Session.Conn.DisplayConfig()
		if err != nil {
			return "", err
		}
		describer, ok := describe.DescriberFor(schema.GroupKind{Group: object.Resource().Group, Kind: object.Kind}, config)
		if !ok {
			return "", fmt.Errorf("a %s cannot be described", object.Kind)
		}
		return describer.Describe(object.Namespace, object.Name, describe.DescriberSettings{ShowEvents: true, ChunkSize: 500})
	})
}

// YAML shows the object as it is stored, but for its secrets.
func YAML(h Host, f *frame.Frame, object watch.Ref) *Page {
	return document(h, "YAML of "+object.String(), object, func(ctx context.Context) (string, error) {
		stored, err := get(ctx, f.Session.Conn, object)
		if err != nil {
			return "", err
		}
		stored.SetManagedFields(nil)
		content, err := yaml.Marshal(stored.Object)
		return string(content), err
	})
}

func get(ctx context.Context, conn *cluster.Conn, object watch.Ref) (*unstructured.Unstructured, error) {
	config, err := conn.DisplayConfig()
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client.Resource(object.Resource()).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
}
