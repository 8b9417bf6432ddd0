package alert

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

var start = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

func about(node, rule string, severity finding.Severity) *finding.Finding {
	return &finding.Finding{ID: rule + "/" + node, Rule: rule, Object: watch.NodeRef(node), Severity: severity}
}

func dead(node string) *finding.Finding { return about(node, "node-silent", finding.Critical) }

func zoneOf(nodes ...string) report.Story {
	story := report.Story{{ID: "zone", Object: watch.Ref{Kind: watch.KindCluster}, Severity: finding.Critical}}
	for _, node := range nodes {
		story = append(story, dead(node))
	}
	return story
}

func daemonSet(name string, nodes ...string) *finding.Finding {
	object := watch.Ref{Kind: watch.KindDaemonSet, Name: name}
	return &finding.Finding{ID: name, Object: object, Nodes: nodes, Severity: finding.Critical}
}

func never(*finding.Finding) bool { return false }

// deliverAll gives every change that is due to a command that works.
func deliverAll(l *ledger) (events []Event) {
	for c, due := l.nextDue(); due; c, due = l.nextDue() {
		e := l.event(c)
		l.markDelivered(c, e)
		events = append(events, e)
	}
	return events
}

func TestWhatIsOneAlert(t *testing.T) {
	late := about("n1", "late", finding.Warning)
	n1 := dead("n1")
	n2 := dead("n2")
	type moments = [][]report.Story // ten seconds apart
	for name, c := range map[string]struct {
		moments moments
		muted   bool
		want    string
	}{
		"a diagnosis that sharpens": {
			moments: moments{{{late}}, {{n1}}, {{about("n1", "off", finding.Critical), n1}}, nil, nil},
			want:    "begin late/n1, worsen late/n1, end late/n1",
		},
		"a flicker": {moments: moments{{{late}}, nil, {{late}}, nil, nil}, want: "begin late/n1, end late/n1"},
		"a relapse": {
			moments: moments{{{late}}, nil, nil, {{late}}}, want: "begin late/n1, end late/n1, begin late/n1",
		},
		"two nodes": {moments: moments{{{n1}}, {{n1}, {n2}}}, want: "begin node-silent/n1, begin node-silent/n2"},
		"a zone whose nodes return in turn": {
			moments: moments{{zoneOf("n1", "n2")}, {{n2}}, {{n2}}, {{n2}}, nil, nil}, want: "begin zone, end zone",
		},
		"more nodes fail, and the first recover": {
			moments: moments{{{n1}, {n2}}, {zoneOf("n1", "n2", "n3", "n4")}, {zoneOf("n3", "n4")}, {zoneOf("n3", "n4")}},
			want:    "begin node-silent/n1, begin node-silent/n2, begin zone, end node-silent/n1, end node-silent/n2",
		},
		"an outage that spreads is told again, but not for each node": {
			moments: moments{{zoneOf("n1")}, {zoneOf("n1", "n2")}, {zoneOf("n1", "n2", "n3")}, {zoneOf("n1", "n2", "n3")}},
			want:    "begin zone, worsen zone",
		},
		"a node of an outage that fails again": {
			moments: moments{{zoneOf("n1", "n2")}, {{n2}}, {{n2}}, {{n1}, {n2}}}, want: "begin zone, begin node-silent/n1",
		},
		"DaemonSets that outlast their node's outage": {
			moments: moments{{{n1, daemonSet("a", "n1")}}, {{daemonSet("a", "n1")}}, {{daemonSet("b", "n1")}}, nil},
			want:    "begin node-silent/n1, end node-silent/n1",
		},
		"a DaemonSet that fails elsewhere meanwhile": {
			moments: moments{{{n1, daemonSet("a", "n1")}}, {{n1}, {daemonSet("a", "n1", "n2")}}},
			want:    "begin node-silent/n1, begin a",
		},
		"information":   {moments: moments{{{about("n1", "skew", finding.Info)}}, nil, nil}},
		"what is muted": {moments: moments{{{n1}}, nil, nil}, muted: true},
	} {
		l := newLedger("prod", nil)
		var got []string
		for i, stories := range c.moments {
			now := start.Add(time.Duration(i) * 10 * time.Second)
			l.update(View{Now: now, Stories: stories, Muted: func(*finding.Finding) bool { return c.muted }})
			for _, e := range deliverAll(l) {
				got = append(got, fmt.Sprint(e.Kind, " ", e.Alert))
				if e.Existing != (i == 0) {
					t.Errorf("%s: at moment %d, existing is %v", name, i, e.Existing)
				}
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestADaemonSetThatStaysBrokenAfterAnOutageIsTold(t *testing.T) {
	l := newLedger("prod", nil)
	l.update(View{Now: start, Stories: []report.Story{{dead("n1")}}, Muted: never})
	var last Event
	for now := start; now.Sub(start) < aftermathTime+time.Minute; now = now.Add(time.Second) {
		l.update(View{Now: now, Stories: []report.Story{{daemonSet("a", "n1")}}, Muted: never})
		if events := deliverAll(l); len(events) > 0 {
			last = events[len(events)-1]
		}
	}
	if last.Kind != Begin || last.Alert != "a" {
		t.Errorf("the last event is %+v", last)
	}
}

func TestOnlyTheAlertsThatCanBeSeenEnd(t *testing.T) {
	l := newLedger("prod", nil)
	now := time.Unix(1e9, 0)
	l.update(View{Now: now, Muted: never, Stories: []report.Story{{dead("n1")}, {daemonSet("agent")}}})
	deliverAll(l)
	l = newLedger("prod", l.deliveries())
	for range 3 {
		now = now.Add(time.Minute)
		l.update(View{Now: now, Muted: never, NodesHidden: true})
	}
	if got := deliverAll(l); len(got) != 1 || got[0].Alert != "agent" {
		t.Errorf("after a restart without the right to see nodes: %+v", got)
	}
}
