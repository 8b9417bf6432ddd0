// Package apply is the only code that writes to a cluster.
//
// Every fix takes the same road. [Fixer.Plan] reads the objects, asks each offer's fix which writes it wants, and
// turns those into a [Plan]: steps bound to UIDs, with what they will do in words.
// From the steps it forecasts what the plan leaves. [Fixer.Apply] refuses if the
// trouble behind the plan has gone or changed, or that forecast has worsened. It
// carries out exactly those steps, reading each object again first, and noting
// each write in the [UndoLog] before it is sent. It then waits for the result
// that the plan promised. An undo is one more plan.
package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"kubevitals/diagnose"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/words"
)

// A Fixer plans and applies fixes on one cluster.
type Fixer struct {
	Config  func() (*rest.Config, error)
	Latest  func() *diagnose.Diagnosis
	UndoLog *UndoLog
	// ReadOnly only gives the preview its reason for refusing. The HTTP transport is what enforces it.
	ReadOnly bool
	// Production makes the user type the object's name to confirm any plan.
	Production bool

	// patience is how long a result may make no progress. Zero means a minute.
	patience time.Duration
}

// A Plan is a change that has been worked out and not yet made.
type Plan struct {
	// Fix is the fix's ID, or "undo". Context names the cluster.
	Fix, Title, Context string
	Diff                []string
	// Commands are the kubectl equivalent.
	Commands []string
	// Effects say in sentences what the plan will do to the cluster.
	Effects  []string
	Warnings []string
	// Reversal says what an undo would restore, or that nothing can be.
	Reversal string
	// ReasonsToTypeName say why a key press is not enough to confirm the plan. If there are any, the user must type
	// Phrase, which is the object's name or a count such as "3 nodes".
	ReasonsToTypeName []string
	Phrase            string
	// ShortPhrase is the shortest text that the user may type to confirm: a part of Phrase that no other node's name has.
	ShortPhrase string
	// Blocked says why the plan cannot be applied at all.
	Blocked string

	// Forecast says what the plan would leave. It is made again on Apply, and before each node of a drain.
	Forecast *drain.Forecast
	// DrainedNodes lists the nodes of a drain in their order. Each waits until the pods of the one before are
	// ready elsewhere, unless the caller sets AtOnce.
	DrainedNodes []string
	AtOnce       bool
	// Scalable lists the Deployments whose budgets would let a drain through if they had one more replica. ScalesUp is
	// set if the plan gives them that.
	Scalable []watch.Ref
	ScalesUp bool
	// ExaminedNodes is set for a plan of debug pods, with the node in question first. DebugJobs holds each node's Job.
	ExaminedNodes []string
	DebugJobs     map[string]watch.Ref
	// ShellJob is set for the plan of a shell.
	ShellJob watch.Ref

	server watch.Server
	// undoes and restores become the Entry's Undoes and Restores.
	undoes   string
	restores []string
	offers   []finding.Offer
	// facts are the labels and annotations that the plan depends on, and does not write.
	facts []fixes.Fact
	steps []*step
	// outlook holds the pods that the steps remove and the objects that they edit, for the forecast.
	outlook outlook
	// results are what Apply waits for after the writes.
	results []fixes.Result
	// slack is extra time for the results, since nothing shows progress while pods are stopping.
	slack time.Duration
	// guards give, for the cluster as it is now, the reasons why the user must type the name to confirm.
	guards []func(*facts.View) []fixes.Risk
	// shown are the risks that the preview showed.
	shown []fixes.Risk
	// skips holds the nodes that the operator has taken out of a running drain.
	skips skips
}

// Accepts reports whether the typed text confirms the plan.
func (p *Plan) Accepts(typed string) bool { return typed == p.Phrase || typed == p.ShortPhrase }

// OneNodeAtATime reports whether a drain takes one node after another. Where room is short, it must.
func (p *Plan) OneNodeAtATime() bool { return !p.AtOnce || p.Forecast.Paced() }

// AffectedObjects names the objects that the plan writes to, and the nodes that lose pods.
func (p *Plan) AffectedObjects() []watch.Ref {
	all := sets.New[watch.Ref]()
	for _, o := range p.offers {
		all.Insert(o.Subject)
	}
	for _, s := range p.steps {
		if s.Object.Kind != watch.KindPod {
			all.Insert(s.Object)
		}
	}
	for _, node := range p.outlook.removal.Nodes {
		all.Insert(watch.NodeRef(node))
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b watch.Ref) int { return strings.Compare(a.String(), b.String()) })
}

// A planner builds one plan.
type planner struct {
	*Fixer
	*Plan
	api
	d *diagnose.Diagnosis
	// subjects names all that the plan is for.
	subjects []string
	// draining lists the Nodes to drain.
	draining []*unstructured.Unstructured
	// storedDaemonSets are those that the plan edits, as the server has them now.
	storedDaemonSets []*watch.DaemonSet
}

func (f *Fixer) planner() (*planner, error) {
	d := f.Latest()
	a, err := f.connect()
	return &planner{Fixer: f, Plan: &Plan{Context: d.Server.Name(), server: d.Server}, api: a, d: d}, err
}

// Offers lists what can be done about an object, best first.
func (f *Fixer) Offers(d *diagnose.Diagnosis, object watch.Ref) []finding.Offer {
	offers := d.Offers(object)
	for _, r := range f.replacements(d) {
		if watch.NodeRef(r.newNode.Name) != object {
			continue
		}
		if len(r.lacks()) > 0 {
			return append([]finding.Offer{r.offer()}, offers...)
		}
		return append(offers, r.offer()) // The Node may still lack annotations, which we do not watch.
	}
	return offers
}

// Plan works out one plan for offers of one fix. It writes nothing.
func (f *Fixer) Plan(ctx context.Context, offers ...finding.Offer) (*Plan, error) {
	for fixes.AwaitsPods(f.Latest().View(), offers) {
		if !sleep(ctx, pollEvery) {
			return nil, errCancelled
		}
	}
	return f.onCurrentView(ctx, func() (*Plan, error) { return f.planOffers(ctx, offers) })
}

func (f *Fixer) planOffers(ctx context.Context, offers []finding.Offer) (*Plan, error) {
	p, err := f.planner()
	if err != nil {
		return nil, err
	}
	for _, o := range offers {
		p.subjects = append(p.subjects, o.Subject.Name)
	}
	for _, o := range offers {
		if err := p.addOffer(ctx, o); err != nil {
			return nil, err
		}
	}
	if len(p.draining) > 0 {
		if err := p.addDrains(ctx); err != nil {
			return nil, err
		}
	}
	p.offers = offers
	if err := p.recheck(ctx, p.api, p.d); err != nil {
		return nil, fmt.Errorf("since this fix was offered, %w; look at the findings again", err)
	}
	p.Fix = offers[0].ID
	p.Title = offers[0].Title
	p.Phrase = p.subjects[0]
	if len(offers) > 1 {
		p.Title = p.titleForMany()
		p.Phrase = words.Count(len(offers), strings.ToLower(offers[0].Subject.Kind))
	}
	return p.finish(ctx)
}

// titleForMany extends the first offer's title to the other subjects, with nodes' names shortened.
func (p *planner) titleForMany() string {
	const maxNamed = 6
	names := slices.Clone(p.subjects)
	allNodes := p.d.NodeNames()
	for i, o := range facts.First(p.offers, maxNamed) {
		if o.Subject.Kind != watch.KindNode {
			break
		}
		names[i] = words.ShortestDistinct(names[i], allNodes)
	}
	first := strings.Replace(p.offers[0].Title, p.subjects[0], names[0], 1)
	return fmt.Sprintf("%s, and the same for %s", first, words.List(names[1:], maxNamed-1))
}

func (p *planner) effect(format string, args ...any) {
	p.Effects = appendOnce(p.Effects, fmt.Sprintf(format, args...))
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = appendOnce(p.Warnings, fmt.Sprintf(format, args...))
}

// appendOnce appends text unless it is there, since a plan for many objects would repeat itself.
func appendOnce(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// finish adds what every plan gets from its steps: the diff, the forecast, the guards and the preflight.
func (p *planner) finish(ctx context.Context) (*Plan, error) {
	if len(p.steps) == 0 {
		return nil, errors.New(strings.Join(append([]string{"there is nothing to change"}, p.Warnings...), "; "))
	}
	if err := p.checkView(); err != nil {
		return nil, err
	}
	p.ShortPhrase = words.ShortestDistinct(p.Phrase, p.d.NodeNames())
	for _, s := range p.steps {
		p.Diff = append(p.Diff, s.diff()...)
	}
	p.Commands = withoutSecrets(p.Commands)
	p.findRemovals(ctx)
	const nodesDone = 0
	p.Forecast = p.outlook.forecast(p.d, nodesDone)
	for _, danger := range p.Forecast.Dangers {
		p.ReasonsToTypeName = append(p.ReasonsToTypeName, danger.Text)
	}
	if doubts := p.Forecast.Doubts; len(doubts) > 0 && p.outlook.displacesServingPods(p.d) {
		p.guard("its pods may not run again, since we cannot check " + doubts[0])
	}
	if p.undoes != "" {
		p.planDaemonPods()
	}
	if p.Production {
		p.guard("the settings mark this cluster as production")
	}
	p.shown = p.risks(p.d)
	for _, r := range p.shown {
		p.ReasonsToTypeName = appendOnce(p.ReasonsToTypeName, r.Text)
	}
	if p.ReadOnly {
		p.Blocked = transport.ErrReadOnly.Error()
	} else {
		p.Blocked = words.Mask(p.preflight(ctx))
	}
	return p.Plan, nil
}
