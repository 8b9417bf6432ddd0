package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestClusterTextStaysText(t *testing.T) {
	const hostile = "x\x1b]0;title\x07\x1b[2J\u009b\n# heading ![a](b) <img src=y> **bold** @team https://example.test/`"
	f := &finding.Finding{
		ID: "id", Severity: finding.Critical, Object: watch.NodeRef(hostile), Summary: hostile,
		Evidence: []finding.Evidence{{Text: hostile}},
		Advice:   []finding.Advice{{Text: hostile, Command: "echo\n```\nbreakout"}},
	}
	r := New(&diagnose.Diagnosis{Snapshot: &watch.Snapshot{Server: watch.Server{Context: hostile}}},
		[]*finding.Finding{f}, 0)
	for _, format := range Formats() {
		got := written(t, r, format)
		if strings.ContainsAny(got, "\x1b\x07\u009b") || strings.Contains(got, "\n# heading") {
			t.Errorf("%s:\n%q", format, got)
		}
	}
	codeAndEscapes := regexp.MustCompile("(?m)^      .*$|`[^`]*`|\\\\.")
	prose := codeAndEscapes.ReplaceAllString(written(t, r, "markdown"), "")
	if regexp.MustCompile("[<\\[@`]|://|\\*\\*bold").MatchString(prose) {
		t.Errorf("markup survives in:\n%s", prose)
	}
	var back Report
	err := json.Unmarshal([]byte(written(t, r, "json")), &back)
	if err != nil || back.Findings[0].Summary != hostile {
		t.Error("JSON does not give the text back")
	}
}

var night = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

// outage is a story of that many silent nodes, between two minutes of the night.
func outage(id string, nodes, from, to int) []*finding.Finding {
	cause := &finding.Finding{
		ID: id, Rule: "mass-silence", Severity: finding.Critical,
		Object:  watch.Ref{Kind: watch.KindCluster, Name: "cluster"},
		Summary: "they went silent", Advice: []finding.Advice{{Text: "Look"}},
		Since: night.Add(time.Duration(from) * time.Minute), Until: night.Add(time.Duration(to) * time.Minute),
	}
	story := []*finding.Finding{cause}
	for i := range nodes {
		silent := *cause
		silent.ID = fmt.Sprint(id, "/", i)
		silent.Rule = "node-silent"
		silent.Cause = id
		silent.Object = watch.NodeRef(fmt.Sprint("n", i))
		silent.Summary = "silent"
		story = append(story, &silent)
	}
	return story
}

func nightReport(stories ...[]*finding.Finding) *Report {
	fixes := []watch.Fix{{At: night.Add(21 * time.Minute), Title: "Cordon n1"}}
	s := &watch.Snapshot{Began: night, Now: night.Add(time.Hour), Fixes: fixes}
	s.Streams = map[watch.Stream]watch.Status{}
	for _, stream := range watch.Streams() {
		s.Streams[stream] = watch.Status{Stream: stream, State: watch.Live}
	}
	return New(&diagnose.Diagnosis{Snapshot: s}, slices.Concat(stories...), 0)
}

func written(t *testing.T, r *Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAReportOpensWithItsIncidentsAndStaysShortHoweverLargeTheyAre(t *testing.T) {
	got := written(t, nightReport(outage("b", 400, 20, 25), outage("a", 3, 1, 3)), "markdown")
	const table = `| Incident | Start | End | Lasted | Severity | Extent | Cause |
|---|---|---|---|---|---|---|
| 1 | 03:01:00 | 03:03:00 | 2m | critical | 3 nodes | mass-silence: they went silent |
| 2 | 03:20:00 | 03:25:00 | 5m | critical | 400 nodes | mass-silence: they went silent |
`
	if opening, _, _ := strings.Cut(got, "\n## "); !strings.HasSuffix(opening, table) {
		t.Errorf("it does not open with the table:\n%s", got)
	}
	if strings.Count(got, "\n") > 70 || strings.Count(got, "- Look") != 1 {
		t.Errorf("it is too long, or does not give the advice exactly once:\n%s", got)
	}
	if !strings.Contains(got, "03:21:00: done: Cordon n1, by kubevitals") {
		t.Errorf("the timeline lacks the change:\n%s", got)
	}
}

func TestALastingCauseGivesTheTimesOfEachOutage(t *testing.T) {
	story := outage("a", 2, 1, 50)
	story[0].Rule = "node-problem"
	story[0].Object = watch.NodeRef("n0")
	story[1].Until = night.Add(3 * time.Minute)
	story[2].Object = story[0].Object
	story[2].Since = night.Add(40 * time.Minute)
	got := written(t, nightReport(story), "markdown")
	if !strings.Contains(got, "03:01:00: node-silent, until 03:03:00") ||
		!strings.Contains(got, "03:40:00: node-silent, until 03:50:00") {
		t.Error(got)
	}
}

func TestAReportIsLimitedToAnIncidentOrASpan(t *testing.T) {
	at := func(minute int) time.Time { return night.Add(time.Duration(minute) * time.Minute) }
	for name, c := range map[string]struct {
		limit   func(*Report) error
		numbers []int // nil for an error
		changes int
	}{
		"the second":       {func(r *Report) error { return r.OnlyIncident(2) }, []int{2}, 1},
		"the fourth":       {func(r *Report) error { return r.OnlyIncident(4) }, nil, 0},
		"from within one":  {func(r *Report) error { return r.OnlyDuring(at(24), time.Time{}) }, []int{2, 3}, 0},
		"up to within one": {func(r *Report) error { return r.OnlyDuring(time.Time{}, at(22)) }, []int{1, 2}, 1},
		"between two":      {func(r *Report) error { return r.OnlyDuring(at(5), at(10)) }, []int{}, 0},
		"afterwards":       {func(r *Report) error { return r.OnlyDuring(at(61), time.Time{}) }, nil, 0},
		"backwards":        {func(r *Report) error { return r.OnlyDuring(at(10), at(5)) }, nil, 0},
	} {
		r := nightReport(outage("c", 3, 40, 45), outage("a", 3, 1, 3), outage("b", 3, 20, 25))
		err := c.limit(r)
		wantErr := c.numbers == nil
		if (err != nil) != wantErr {
			t.Errorf("%s: %v", name, err)
		}
		if err != nil || wantErr {
			continue
		}
		var numbers []int
		for _, in := range r.Incidents {
			numbers = append(numbers, in.Number)
		}
		if !slices.Equal(numbers, c.numbers) || len(r.Findings) != 4*len(numbers) || len(r.Changes) != c.changes {
			t.Errorf("%s: got the incidents %v, %d findings and %v", name, numbers, len(r.Findings), r.Changes)
		}
	}
}

func TestTextSaysEachSymptomOnce(t *testing.T) {
	story := outage("a", 3, 1, 3)
	story[1].Rule = story[0].Rule // The cause stands for a symptom of its own rule.
	got := written(t, nightReport(story), "text")
	if strings.Contains(got, "n0") || strings.Count(got, "effect    n") != 2 {
		t.Error(got)
	}
	got = written(t, nightReport(outage("a", 3, 1, 3)), "text")
	if !strings.Contains(got, "effect    node-silent on n0, n1, n2; on n0: silent\n") ||
		strings.Count(got, "effect ") != 1 {
		t.Error(got)
	}
}

func TestTheImpactKeepsAWorkloadThatRecoveredBeforeItsNode(t *testing.T) {
	w := ruletest.New()
	w.App("db", "n1")
	w.App("web", "n1")
	w.App("web", "n2")
	w.Silence("n1")
	w.Pass(2 * time.Minute)
	w.App("db", "n1", func(p *watch.Pod) { p.Deleting = true })
	w.App("db", "n3")
	w.Pass(3 * time.Minute)
	w.Revive("n1")
	w.Pass(time.Minute)

	r := New(w.Latest, w.Latest.All(), 0)
	var text strings.Builder
	if err := r.Write(&text, "markdown"); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"apps/db lost 1 pod for 2m, and had none ready for 2m", "apps/web lost 1 pod for 5m, and kept at least 1 ready",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q in\n%s", want, &text)
		}
	}
	chat := strings.Join(ForChat("prod", Stories(r.Findings)[0], w.Now), "\n")
	if !strings.Contains(chat, "CRIT n1 on prod: ") || !strings.Contains(chat, "apps/db lost") {
		t.Error(chat)
	}
}
