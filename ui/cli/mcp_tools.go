package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/foresee"
	"kubevitals/diagnose/placement"
	"kubevitals/ui/report"
	"kubevitals/ui/roster"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/words"
)

// An answer keeps only the start of each list, so every tool puts the worst first.

func (g *agentServer) addTools() {
	addTool(g, "findings", "What is wrong with nodes and DaemonSets: each cause, with evidence and fixes.", findingsTool)
	addTool(g, "node", "One node: its state, machine, room and findings, and its pods with their use.", nodeTool)
	addTool(g, "past", "Incidents that are over, from events, nodes' journals and Prometheus.", pastTool)
	addTool(g, "why", "For each node, whether a DaemonSet runs there, or why not.", whyTool)
	addTool(g, "can_drain", "Whether draining nodes would finish, and what it would strand or lose.", canDrainTool)
	addTool(g, "can_apply", "What applying manifests would do to DaemonSets.", canApplyTool)
	addTool(g, "fix_plan", "The preview of a fix, and the command with which the user can make it.", fixPlanTool)
}

type findingsInput struct {
	ID string `json:"id,omitempty" jsonschema:"the ID of one finding, to get it with its symptoms"`
}

func findingsTool(_ context.Context, a *app, s *session.Session, in findingsInput) error {
	d := s.Latest()
	findings, muted := s.VisibleFindings(d.Findings, *a.Flags.Namespace)
	if in.ID == "" {
		return writeCauses(a, report.New(d, findings, muted))
	}
	for _, story := range report.Stories(d.AllWithPast()) {
		if i := slices.IndexFunc(story, func(f *finding.Finding) bool { return f.ID == in.ID }); i >= 0 {
			r := report.New(d, story, muted)
			r.Findings = slices.Concat(story[i:], story[:i])
			return r.Write(a.stdout, "json")
		}
	}
	return fmt.Errorf("there is no finding %q; leave out the id to list them", in.ID)
}

// writeCauses writes the report without the symptoms, which its incidents sum up.
func writeCauses(a *app, r *report.Report) error {
	r.Findings = slices.DeleteFunc(r.Findings, func(f *finding.Finding) bool { return f.Cause != "" })
	return r.Write(a.stdout, "json")
}

type nodeInput struct {
	Node string `json:"node" jsonschema:"the node's name"`
}

func nodeTool(ctx context.Context, a *app, s *session.Session, in nodeInput) error {
	d := s.Latest()
	name, err := findNode(d, in.Node)
	if err != nil {
		return err
	}
	n := d.Node(name)
	answer := map[string]any{
		"node":     roster.NodeJSON(d.Snapshot, roster.OneNode(d.Snapshot, n, facts.Window)),
		"findings": d.StoriesOn(name), "conditions": n.Node.Conditions,
	}
	var use watch.Use
	if s.IsLive() && n.Readiness() != watch.Unknown {
		const patience = 3 * time.Second
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if use, err = s.Use(ctx, n); err != nil {
			answer["useNotKnown"] = words.Mask(err.Error())
		}
	}
	answer["pods"] = roster.PodsJSON(roster.Pods(n, use))
	return report.WriteJSON(a.stdout, answer)
}

type pastInput struct {
	Hours float64 `json:"hours,omitempty" jsonschema:"how far to look back; 24 by default, and 168 at most"`
	Node  string  `json:"node,omitempty" jsonschema:"only the incidents of this node, which may be gone"`
}

func pastTool(ctx context.Context, a *app, s *session.Session, in pastInput) error {
	if in.Hours < 0 || in.Hours > watch.MaxLookBack.Hours() {
		return fmt.Errorf("hours must be from 0 to %g", watch.MaxLookBack.Hours())
	}
	lookBack := cmp.Or(time.Duration(in.Hours*float64(time.Hour)), session.UsualLookBack)
	s.LookBack(lookBack, 0)
	watchUntil(ctx, s, maxWaitForLoading, func(*diagnose.Diagnosis) bool { return !s.LookingBack() })
	const withPast = true
	d := s.Replay()
	r := a.reportOn(s, d, withPast)
	if err := r.OnlyDuring(d.Now.Add(-lookBack), time.Time{}); err != nil {
		return err
	}
	var node string
	if in.Node != "" {
		node, _ = findNode(d, in.Node) // One that is gone keeps the name as given.
	}
	stories := slices.DeleteFunc(report.Stories(r.Findings), func(story report.Story) bool {
		root := story.Root()
		return root.Active() || (in.Node != "" && !slices.Contains(root.Nodes, node) && root.Object.Name != node)
	})
	ended := report.New(d, slices.Concat(stories...), r.Muted)
	ended.From = r.From
	ended.Notes = r.Notes
	return writeCauses(a, ended)
}

type whyInput struct {
	DaemonSet string `json:"daemonSet" jsonschema:"NAMESPACE/NAME"`
	Node      string `json:"node,omitempty" jsonschema:"only this node"`
}

func whyTool(_ context.Context, a *app, s *session.Session, in whyInput) error {
	d := s.Latest()
	t, rows, err := placementRows(d, a.parseDaemonSet(in.DaemonSet), strings.Fields(in.Node))
	if err != nil {
		return err
	}
	// The nodes on which it runs are the least news.
	slices.SortStableFunc(rows, func(a, b placement.Row) int {
		return words.CompareBool(a.State == placement.Runs, b.State == placement.Runs)
	})
	return report.WritePlacement(a.stdout, d.Server.Context, t, rows, "json")
}

type canDrainInput struct {
	Nodes    []string `json:"nodes,omitempty" jsonschema:"the nodes; all of them by default"`
	Selector string   `json:"selector,omitempty" jsonschema:"only the nodes with these labels"`
	Together bool     `json:"together,omitempty" jsonschema:"the nodes stay cordoned, and none takes another's pods"`
}

func canDrainTool(ctx context.Context, a *app, s *session.Session, in canDrainInput) error {
	selector, err := parseSelector(in.Selector)
	if err != nil {
		return err
	}
	nodes, err := chooseNodes(s.Latest(), in.Nodes, selector)
	if err != nil {
		return err
	}
	forecast, err := forecastDrain(ctx, s, nodes, in.Together)
	if err != nil {
		return err
	}
	slices.SortStableFunc(forecast.Nodes, func(a, b drain.Node) int { return words.CompareBool(a.Clear(), b.Clear()) })
	return report.WriteForecast(a.stdout, s.Latest().Server, forecast, in.Together, "json")
}

type canApplyInput struct {
	Manifests string `json:"manifests" jsonschema:"the YAML or JSON that kubectl apply would get"`
	Namespace string `json:"namespace,omitempty" jsonschema:"for the objects that name none"`
}

func canApplyTool(ctx context.Context, a *app, s *session.Session, in canApplyInput) error {
	manifests, err := s.ReadManifests(proposal.Sources{
		Paths: []string{"-"}, Stdin: strings.NewReader(in.Manifests), Namespace: in.Namespace,
	})
	if err != nil {
		return err
	}
	forecast, err := s.CanApply(ctx, manifests)
	if err != nil {
		return err
	}
	slices.SortStableFunc(forecast.DaemonSets, func(a, b *foresee.DaemonSet) int {
		return len(b.Problems) - len(a.Problems)
	})
	for _, d := range forecast.DaemonSets {
		slices.SortStableFunc(d.Nodes, func(a, b foresee.Node) int {
			return slices.Index(foresee.Outcomes, a.Outcome) - slices.Index(foresee.Outcomes, b.Outcome)
		})
	}
	return report.WriteForesight(a.stdout, s.Latest().Server, forecast, "json")
}

type fixPlanInput struct {
	Object string `json:"object" jsonschema:"node/NAME, or a DaemonSet's NAMESPACE/NAME"`
	Remedy string `json:"remedy,omitempty" jsonschema:"such as cordon, drain or rollback; the best one by default"`
}

func fixPlanTool(ctx context.Context, a *app, s *session.Session, in fixPlanInput) error {
	if !s.IsLive() {
		return errors.New("a plan needs a live cluster; each finding of a file has its fixes' commands")
	}
	d := s.Latest()
	object, err := a.parseObject(in.Object)
	if err == nil {
		object, err = findObject(d, object)
	}
	if err != nil {
		return err
	}
	if best := bestFix(s, d, object); in.Remedy == "" && best.ID != "" {
		object = best.Subjects[0] // It may be the cause of the object's trouble.
	}
	picked := pickFrom(s, d, []watch.Ref{object}, in.Remedy)
	if !picked.complete() {
		return fmt.Errorf("%s does not apply to %s now; %s", cmp.Or(in.Remedy, "a best fix"), object,
			strings.TrimPrefix(picked.remedyChoices(), "--"))
	}
	plan, err := s.Fixer.Plan(ctx, picked.offers...)
	if err != nil {
		return err
	}
	plan.Blocked = "" // That only this session cannot write is no part of the plan.
	answer := report.PlanJSON(plan)
	answer["command"] = strings.TrimSpace(report.FixCommand(picked.offers[0], string(d.Server.KubectlFlags)))
	answer["notTried"] = "the user's rights, and a dry run; the command tries both"
	others := map[string]string{}
	for _, other := range picked.others {
		others[other.ID] = other.Cost
	}
	answer["otherRemedies"] = others
	return report.WriteJSON(a.stdout, answer)
}
