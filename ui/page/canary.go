package page

import (
	"context"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

const (
	// canaryLogEvery is the time between two readings of the canaries' logs, of which there are at most maxCanaryLogs.
	canaryLogEvery = 20 * time.Second
	maxCanaryLogs  = 5
	// maxNewErrors bounds the errors that are listed for one node.
	maxNewErrors = 2
)

// A canaryPage is the state of the page that Canary returns.
type canaryPage struct {
	Page
	host Host
	// logsRead is when the logs were last asked for, and logErrors holds why a node's could not be read.
	logsRead  time.Time
	logErrors map[string]error
}

// Canary shows the nodes that have a DaemonSet's new template beside those that do not.
func Canary(h Host, daemonSet watch.Ref) *Page {
	p := &canaryPage{host: h, logErrors: map[string]error{}}
	p.Page = Page{
		Title: "Canary of " + daemonSet.String(), Object: daemonSet, Build: p.build, HandleKey: p.handleKey,
		Footer: func() term.Line {
			return slices.Concat(term.Hint("u", "go on "), term.Hint("w", "widen "), term.Hint("b", "roll back "),
				term.Hint("enter", "drill in "), term.Hint("esc", "back"))
		},
	}
	return &p.Page
}

func (p *canaryPage) handleKey(key, _ term.Key) bool {
	remedy := map[string]string{"w": fixes.Canary, "b": fixes.Rollback}[key.Name]
	if remedy != "" {
		p.host.OpenPlan([]watch.Ref{p.Object}, remedy)
	}
	return remedy != ""
}

func (p *canaryPage) build(f *frame.Frame, s *Sheet) {
	table := f.PlacementTable(p.Object)
	if table == nil || !table.OnDelete {
		s.Paragraph(term.Normal.Text("Its rollout is not paused, so it has no canary now."))
		return
	}
	trial := facts.TrialOf(f.Diagnosis.View(), table)
	p.readLogs(f, trial.Canaries)
	s.Paragraph(canaryVerdict(f, trial))
	isProblem := func(g *finding.Finding) bool { return g.Severity != finding.Info }
	s.findings("Findings", facts.Filter(f.FindingsAbout(p.Object), isProblem), p.Object)
	s.Heading("New template, on %s", words.Count(len(trial.Canaries), "node"))
	for _, canary := range trial.Canaries {
		addTried(s, f, canary)
		p.addNewErrors(s, canary)
	}
	troubled := facts.Filter(trial.Rest, func(old facts.Tried) bool { return old.Trouble() != "" })
	s.Heading("Old template, on %s: %d well", words.Count(len(trial.Rest), "node"), len(trial.Rest)-len(troubled))
	for _, old := range troubled {
		addTried(s, f, old)
	}
}

func canaryVerdict(f *frame.Frame, trial facts.Trial) term.Line {
	var failing []string
	youngest := time.Time{}
	for _, canary := range trial.Canaries {
		if canary.Trouble() != "" {
			failing = append(failing, canary.Node.Name)
		}
		youngest = facts.Latest(youngest, canary.Pod.ReadyChanged)
	}
	switch {
	case len(failing) > 0:
		return term.Bad.Text("The canary fails on %s. b rolls it back.", words.List(failing, 3))
	case len(trial.Canaries) == 0:
		return term.Normal.Text("No node has the new template yet.")
	case slices.ContainsFunc(trial.Canaries, func(c facts.Tried) bool { return !c.Pod.Ready }):
		return term.Normal.Text("The new pods are starting.")
	}
	return term.Good.Text("The canary has been well for %s.", words.Duration(f.Now.Sub(youngest)))
}

// addTried adds a line on a pod and its node.
func addTried(s *Sheet, f *frame.Frame, tried facts.Tried) {
	line := term.Bold.Text("%s  ", tried.Node.Name)
	switch {
	case tried.PodTrouble != "":
		line = line.And(term.Bad, "%s", tried.PodTrouble)
	case tried.Pod.Ready:
		line = line.And(term.Good, "pod ready for %s", words.Duration(f.Now.Sub(tried.Pod.ReadyChanged)))
	default:
		line = line.And(term.Warn, "pod not ready")
	}
	if tried.NodeTrouble == "" {
		line = line.And(term.Good, "; node Ready")
	} else {
		line = line.And(term.Bad, "; node %s", tried.NodeTrouble)
	}
	s.link(widget.Row{ID: tried.Node.Name, Object: tried.Pod.Ref()}, 2, line)
}

func (p *canaryPage) addNewErrors(s *Sheet, canary facts.Tried) {
	const indent = 4
	log := canary.Node.Log
	fresh := facts.NewErrors(canary.Node, canary.Pod.Created)
	for _, signal := range facts.First(fresh, maxNewErrors) {
		s.hanging(indent, term.Warn.Text("  new in its log, %dx: ", signal.Count).
			And(term.Normal, "%s", words.Gist(signal.Example)))
	}
	switch err := p.logErrors[canary.Node.Name]; {
	case len(fresh) > 0:
	case err != nil:
		s.hanging(indent, term.Faint.Text("  its log cannot be read: %s", words.Gist(err.Error())))
	case log != nil && log.Read.After(canary.Pod.Created):
		s.hanging(indent, term.Faint.Text("  no new error in its log"))
	}
}

// readLogs has the canaries' logs read again, if it is time for that. Their errors then come with a later frame.
func (p *canaryPage) readLogs(f *frame.Frame, canaries []facts.Tried) {
	if f.CannotChange() != "" || len(canaries) == 0 || time.Since(p.logsRead) < canaryLogEvery {
		return
	}
	p.logsRead = time.Now()
	for _, canary := range facts.First(canaries, maxCanaryLogs) {
		if kubeletIsUnreachable(f, canary.Node.Name) {
			continue
		}
		p.host.Async(func(ctx context.Context) func() {
			_, err := f.Session.NodeLog(ctx, canary.Node.Name, watch.Span{})
			return func() { p.logErrors[canary.Node.Name] = err }
		})
	}
}
