package report

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"kubevitals/diagnose"
	"kubevitals/watch"
)

func TestClusterTextStaysText(t *testing.T) {
	const hostile = "x\x1b]0;title\x07\x1b[2J\u009b\n# heading ![a](b) <img src=y> **bold** @team https://example.test/`"
	f := &diagnose.Finding{
		ID: "id", Severity: diagnose.Critical, Object: watch.NodeRef(hostile), Summary: hostile,
		Evidence: []diagnose.Evidence{{Text: hostile}}, Advice: []diagnose.Advice{{Text: hostile, Command: "echo\n```\nbreakout"}},
	}
	r := New(&diagnose.Diagnosis{Snapshot: &watch.Snapshot{Server: watch.Server{Context: hostile}}}, []*diagnose.Finding{f}, 0)
	for _, format := range Formats() {
		var out strings.Builder
		if err := r.Write(&out, format); err != nil || strings.ContainsAny(out.String(), "\x1b\x07\u009b") || strings.Contains(out.String(), "\n# heading") {
			t.Errorf("%s: %v\n%q", format, err, &out)
		}
		prose := regexp.MustCompile("(?m)^      .*$|`[^`]*`|\\\\.").ReplaceAllString(out.String(), "")
		if format == "markdown" && regexp.MustCompile("[<\\[@`]|://|\\*\\*bold").MatchString(prose) {
			t.Errorf("markup survives in:\n%s", prose)
		}
		var back Report
		if format == "json" && (json.Unmarshal([]byte(out.String()), &back) != nil || back.Findings[0].Summary != hostile) {
			t.Error("JSON does not give the text back")
		}
	}
}

func TestTextSaysEachSymptomOnce(t *testing.T) {
	finding := func(name, cause string) *diagnose.Finding {
		return &diagnose.Finding{ID: name, Cause: cause, Severity: diagnose.Warning, Object: watch.NodeRef(name), Summary: "silent"}
	}
	all := []*diagnose.Finding{finding("root", ""), finding("cited", "root"), finding("parent", "root"), finding("child", "parent"), finding("other", "root")}
	all[0].Evidence = []diagnose.Evidence{{Text: "cited: silent"}, {Text: "parent: silent"}}
	var out strings.Builder
	if err := New(&diagnose.Diagnosis{Snapshot: &watch.Snapshot{}}, all, 0).Write(&out, "text"); err != nil {
		t.Fatal(err)
	}
	const want = "  parent: silent\n     so: parent: silent\n       so: child: silent\n     so: other: silent\n"
	if !strings.HasSuffix(out.String(), want) || strings.Count(out.String(), "cited") != 1 {
		t.Error(&out)
	}
}
