package diagnose_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// story returns the findings above info that concern a scenario's pool.
func story(sc demo.Scenario, findings []*finding.Finding) []*finding.Finding {
	foreign := func(node string) bool { return !strings.HasPrefix(node, sc.Pool+"-") }
	return slices.DeleteFunc(slices.Clone(findings), func(f *finding.Finding) bool {
		outsidePoolNodes := len(f.Nodes) == 0 || slices.ContainsFunc(f.Nodes, foreign)
		ofOtherPool := f.Object.Namespace != sc.Pool && outsidePoolNodes
		return f.Severity == finding.Info || ofOtherPool
	})
}

// judge demands one story, headed by the scenario's cause.
func judge(sc demo.Scenario, story []*finding.Finding) error {
	var text strings.Builder
	var roots, rules []string
	for _, f := range story {
		fmt.Fprintf(&text, "\n  %s: %s (under %s)", f.ID, f.Summary, f.Cause)
		rules = append(rules, f.Rule)
		if f.Cause == "" {
			roots = append(roots, f.Rule)
		}
	}
	switch {
	case sc.Cause == "" && len(story) == 0:
		return nil
	case !slices.Equal(roots, []string{sc.Cause}) || !strings.Contains(story[0].Summary, sc.Says):
		return fmt.Errorf("%s: want one story, of %q, saying %q; got%s", sc.Pool, sc.Cause, sc.Says, &text)
	case slices.ContainsFunc(sc.Symptoms, func(rule string) bool { return !slices.Contains(rules, rule) }):
		return fmt.Errorf("%s: want the symptoms %v; got%s", sc.Pool, sc.Symptoms, &text)
	}
	return nil
}

// misleads returns an error for a finding that led a story, with some confidence, and is no part of the true one.
// A symptom may lead until its cause can be seen, if the history then hangs it beneath that.
func misleads(led map[string]*finding.Finding, truth, history []*finding.Finding) error {
	byID := map[string]*finding.Finding{}
	for _, f := range history {
		byID[f.ID] = f
	}
	for _, f := range led {
		root := cmp.Or(byID[f.ID], f)
		for byID[root.Cause] != nil {
			root = byID[root.Cause]
		}
		if !slices.ContainsFunc(truth, func(g *finding.Finding) bool { return g.Rule == f.Rule || g.Rule == root.Rule }) {
			return fmt.Errorf("for a moment, this was %s: %s: %s", f.Confidence, f.ID, f.Summary)
		}
	}
	return nil
}

// stageAll plays the scenarios side by side, and follows them with one engine from start to end. Each must come to
// its story with no wrong cause on the way, and the healthy ones never have one. It returns their findings.
func stageAll(t *testing.T, stage *fakenode.Stage, target login.Target, scenarios []demo.Scenario) []*finding.Finding {
	w := lab.Watch(t, target)
	scenarios = slices.DeleteFunc(scenarios, func(sc demo.Scenario) bool { return sc.Since > stage.Minor })
	// What only counts once it has lasted for minutes is also followed by an engine whose clock is that far ahead.
	engines := map[time.Duration]*diagnose.Engine{0: {}}
	led := map[string]map[string]*finding.Finding{}
	final := map[string][]*finding.Finding{}
	for _, sc := range scenarios {
		engines[sc.Lasting] = &diagnose.Engine{}
		led[sc.Pool] = map[string]*finding.Finding{}
		sc.Stage(stage)
	}
	lab.Await(t, func() error {
		judged := map[time.Duration][]*finding.Finding{}
		for lasting, engine := range engines {
			judged[lasting] = engine.Diagnose(w.Snapshot(lasting)).Findings
		}
		var errs []error
		for _, sc := range scenarios {
			for _, f := range story(sc, judged[0]) {
				namesNoCause := f.Rule == "heartbeat-late" || f.Rule == "node-silent"
				if f.Cause == "" && f.Confidence != finding.Possible && !namesNoCause {
					led[sc.Pool][f.ID] = f
				}
			}
			told := story(sc, judged[sc.Lasting])
			err := judge(sc, told)
			switch {
			case err == nil:
				final[sc.Pool] = told
			case sc.Cause == "":
				t.Fatal(err)
			case final[sc.Pool] == nil:
				errs = append(errs, err)
			}
		}
		if err := stage.Err(); err != nil {
			t.Fatal(err)
		}
		return errors.Join(errs...)
	})
	history := engines[0].Diagnose(w.Snapshot(0)).All()
	for _, sc := range scenarios {
		if err := misleads(led[sc.Pool], final[sc.Pool], history); err != nil {
			t.Errorf("%s: %v", sc.Pool, err)
		}
	}
	return slices.Concat(slices.Collect(maps.Values(final))...)
}

// pasteAdvice runs one of each kind of command that only reads.
func pasteAdvice(t *testing.T, p *lab.Plane, findings []*finding.Finding) {
	reads := regexp.MustCompile(`^kubectl (--context \S+ )?(get|describe|rollout history) `)
	tried := map[string]bool{}
	for _, f := range findings {
		for _, a := range f.Advice {
			// A played kubelet serves no profile.
			if reads.MatchString(a.Command) && !tried[f.Rule+a.Text] && !strings.Contains(a.Command, "/proxy/") {
				tried[f.Rule+a.Text] = true
				// A pod of a loop may be gone by now.
				if err := p.RunShell(a.Command); err != nil && !strings.Contains(err.Error(), "(NotFound): pods") {
					t.Error(err)
				}
			}
		}
	}
	if len(tried) < 4 {
		t.Errorf("only these were tried: %v", tried)
	}
}

func TestIncidentsInTheDemo(t *testing.T) {
	t.Parallel()
	for _, minor := range []int{9, 34} {
		t.Run(fmt.Sprint("1.", minor), func(t *testing.T) {
			t.Parallel()
			stage, target, err := demo.Empty(t.Context(), "test", minor)
			if err != nil {
				t.Fatal(err)
			}
			stageAll(t, stage, target, demo.Incidents())
		})
	}
}

func TestIncidentsAndFailuresOnRealControlPlanes(t *testing.T) {
	t.Parallel()
	lab.EachVersion(t, func(t *testing.T, p *lab.Plane) {
		target := p.Target(lab.Admin)
		if p.Version == lab.New { // it will not proxy to loopback nodes itself
			target = p.Front().Target(lab.Admin)
		}
		pasteAdvice(t, p, stageAll(t, p.Stage, target, slices.Concat(demo.Incidents(), lab.Failures())))
		pasteOutput(t, p)
		judgeEarly(t, p)
	}, lab.Old, lab.Middle, lab.New)
}
