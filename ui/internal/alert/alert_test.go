package alert

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

var start = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

func about(node, rule string, severity diagnose.Severity) *diagnose.Finding {
	return &diagnose.Finding{ID: rule + "/" + node, Rule: rule, Object: watch.NodeRef(node), Severity: severity}
}

func never(*diagnose.Finding) bool { return false }

func TestWhatIsOneAlert(t *testing.T) {
	late, silent := about("n1", "late", diagnose.Warning), about("n1", "silent", diagnose.Critical)
	other := about("n2", "silent", diagnose.Critical)
	zone := &diagnose.Finding{
		ID: "zone", Object: watch.Ref{Kind: watch.KindCluster}, Severity: diagnose.Critical, Nodes: []string{"n1", "n2"},
	}
	type moments = [][]report.Story // ten seconds apart
	for name, c := range map[string]struct {
		moments moments
		muted   bool
		want    string
	}{
		"a diagnosis that sharpens": {
			moments: moments{{{late}}, {{silent}}, {{about("n1", "off", diagnose.Critical)}}, nil, nil},
			want:    "begin late/n1, worsen late/n1, end late/n1",
		},
		"a flicker": {moments: moments{{{late}}, nil, {{late}}, nil, nil}, want: "begin late/n1, end late/n1"},
		"a relapse": {
			moments: moments{{{late}}, nil, nil, {{late}}}, want: "begin late/n1, end late/n1, begin late/n1",
		},
		"two nodes": {moments: moments{{{silent}}, {{silent}, {other}}}, want: "begin silent/n1, begin silent/n2"},
		"a zone whose nodes return in turn": {
			moments: moments{{{zone, silent, other}}, {{other}}, {{other}}, {{other}}, nil, nil}, want: "begin zone, end zone",
		},
		"information":   {moments: moments{{{about("n1", "skew", diagnose.Info)}}, nil, nil}},
		"what is muted": {moments: moments{{{silent}}, nil, nil}, muted: true},
	} {
		var tracker Tracker
		var got []string
		for i, stories := range c.moments {
			now := start.Add(time.Duration(i) * 10 * time.Second)
			for _, e := range tracker.Follow("prod", now, stories, func(*diagnose.Finding) bool { return c.muted }) {
				if got = append(got, fmt.Sprint(e.Kind, " ", e.Alert)); e.Existing != (i == 0) {
					t.Errorf("%s: at moment %d, existing is %v", name, i, e.Existing)
				}
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestEveryAlertBeginsOnceAndEndsOnce(t *testing.T) {
	for seed := range uint64(200) {
		random, open, now := rand.New(rand.NewPCG(seed, 0)), map[string]bool{}, start
		var tracker Tracker
		for step := range 40 {
			var stories []report.Story
			for _, node := range []string{"n1", "n2", "n3"} {
				if severity := random.IntN(4); severity < 2 && step < 39 {
					level := []diagnose.Severity{diagnose.Warning, diagnose.Critical}[severity]
					stories = append(stories, report.Story{about(node, string(level), level)})
				}
			}
			if now = now.Add(time.Duration(random.IntN(20)) * time.Second); step == 39 {
				now = now.Add(settle)
			}
			for _, e := range tracker.Follow("prod", now, stories, never) {
				if open[e.Alert] == (e.Kind == Begin) {
					t.Fatalf("seed %d: %s of %s out of turn", seed, e.Kind, e.Alert)
				}
				open[e.Alert] = e.Kind != End
			}
		}
		for id, still := range open {
			if still {
				t.Fatalf("seed %d: %s never ended", seed, id)
			}
		}
	}
}
