package diagnose_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose"
	"kubevitals/internal/play"
	"kubevitals/watch/cluster"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// story returns the findings above info that concern a scenario's pool.
func story(sc demo.Scenario, findings []*diagnose.Finding) []*diagnose.Finding {
	foreign := func(node string) bool { return !strings.HasPrefix(node, sc.Pool+"-") }
	return slices.DeleteFunc(slices.Clone(findings), func(f *diagnose.Finding) bool {
		return f.Severity == diagnose.Info || f.Object.Namespace != sc.Pool && (len(f.Nodes) == 0 || slices.ContainsFunc(f.Nodes, foreign))
	})
}

// judge demands one story, headed by the scenario's cause.
func judge(sc demo.Scenario, story []*diagnose.Finding) error {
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

// stageAll plays the scenarios side by side. Each must come to its story, and the healthy ones never have one.
func stageAll(t *testing.T, stage *play.Stage, target cluster.Target, scenarios []demo.Scenario) {
	w := lab.Watch(t, target)
	scenarios = slices.DeleteFunc(scenarios, func(sc demo.Scenario) bool { return sc.Since > stage.Minor })
	for _, sc := range scenarios {
		sc.Stage(stage)
	}
	lab.Await(t, func() error {
		var errs []error
		judged := map[time.Duration][]*diagnose.Finding{}
		scenarios = slices.DeleteFunc(scenarios, func(sc demo.Scenario) bool {
			if judged[sc.Lasting] == nil {
				judged[sc.Lasting] = new(diagnose.Engine).Diagnose(w.Snapshot(sc.Lasting)).Findings
			}
			err := judge(sc, story(sc, judged[sc.Lasting]))
			if err != nil && sc.Cause == "" {
				t.Fatal(err)
			}
			errs = append(errs, err)
			return err == nil && sc.Cause != ""
		})
		if err := stage.Err(); err != nil {
			t.Fatal(err)
		}
		return errors.Join(errs...)
	})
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
	lab.Each(t, func(t *testing.T, p *lab.Plane) {
		target := p.Target(lab.Admin)
		if p.Version == lab.New { // it will not proxy to loopback nodes itself
			target = p.Front().Target(lab.Admin)
		}
		stageAll(t, p.Stage, target, slices.Concat(demo.Incidents(), demo.Failures()))
	}, lab.Old, lab.Middle, lab.New)
}
