package page

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/polymorphichelpers"

	"kubevitals/diagnose/workload"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

// revisionDiff shows what changed between two revisions. Tab moves the other through the rest.
func revisionDiff(r revisionList, chosen, other workload.Revision) *Page {
	t := newText(r.host, "Diff of "+r.ref.String(), r.ref)
	pair := func() (older, newer workload.Revision) {
		if chosen.Number < other.Number {
			return chosen, other
		}
		return other, chosen
	}
	show := func(templates map[int64]runtime.Object) {
		t.Stale, t.Build = true, func(_ *frame.Frame, s *Sheet) {
			older, newer := pair()
			s.hanging(6, append(term.Bad.Text("- "), r.describe(older, false)...))
			s.hanging(6, append(term.Good.Text("+ "), r.describe(newer, newer.Name == r.history[0].Name)...))
			s.Paragraph(nil)
			diffLines(s, templates[older.Number], templates[newer.Number])
		}
		t.HandleKey = func(key, _ term.Key) bool {
			switch older, _ := pair(); key.Name {
			case "f":
				r.rollBack(older)
			case "tab", "shift-tab":
				rest := slices.DeleteFunc(slices.Clone(r.history), func(v workload.Revision) bool { return v.Name == chosen.Name })
				at := slices.IndexFunc(rest, func(v workload.Revision) bool { return v.Name == other.Name })
				other, t.Stale = rest[(at+words.Either(key.Name == "tab", 1, len(rest)-1))%len(rest)], true
			default:
				return false
			}
			return true
		}
		t.Footer = func() term.Line {
			older, _ := pair()
			return slices.Concat(term.Hint("f", fmt.Sprintf("roll back to %d ", older.Number)),
				words.Either(len(r.history) > 2, term.Hint("tab", fmt.Sprintf("set %d against another ", chosen.Number)), nil),
				term.Hint("l", "log "), term.Hint("esc", "back"))
		}
	}
	r.host.Async(func(context.Context) func() {
		templates, err := readHistory(r.frame.Session.Conn, r.ref)
		return words.Either(err == nil, func() { show(templates) }, func() { t.fail(err) })
	})
	return t.Page
}

// readHistory gives the DaemonSet as it was at each revision.
func readHistory(conn *cluster.Conn, ref watch.Ref) (map[int64]runtime.Object, error) {
	config, err := conn.Config()
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	viewer, err := polymorphichelpers.HistoryViewerFor(schema.GroupKind{Group: appsv1.GroupName, Kind: ref.Kind}, client)
	if err != nil {
		return nil, err
	}
	return viewer.GetHistory(ref.Namespace, ref.Name)
}

func diffLines(s *Sheet, older, newer runtime.Object) {
	before, _ := older.(*appsv1.DaemonSet)
	after, _ := newer.(*appsv1.DaemonSet)
	if before == nil || after == nil {
		s.Paragraph(term.Warn.Text("Its revisions have changed meanwhile. Esc goes back to them."))
		return
	}
	for _, line := range manifest.Diff(before.Spec.Template, after.Spec.Template) {
		s.hanging(4, diffStyle(line).Text("%s", line))
	}
}
