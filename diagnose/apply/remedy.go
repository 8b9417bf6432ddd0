// Package apply is the only code that writes to a cluster.
//
// Every fix takes the same road. [Fixer.Plan] reads the objects and turns offers
// into a [Plan]: steps bound to UIDs, with what they will do in words.
// From the steps it forecasts what the plan leaves. [Fixer.Apply] refuses if the
// trouble behind the plan has gone or changed, or that forecast has worsened. It
// carries out exactly those steps, reading each object again first, and noting
// each write in the [Journal] before it is sent. It then waits for the result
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
	Journal *Journal
	// ReadOnly only words the refusal: it is the transport that enforces it.
	ReadOnly bool
	// Production makes every plan ask for the name.
	Production bool

	// patience is how long a result may make no progress. Zero means a minute.
	patience time.Duration
}

// A Plan is a change that has been worked out and not yet made.
type Plan struct {
	Remedy, Title, Context string
	Diff                   []string
	Commands               []string
	// Effects is the blast radius.
	Effects  []string
	Warnings []string
	// Reversal says what an undo would restore, or that nothing can be.
	Reversal string
	// Guards are reasons why a key is not enough: Phrase must be typed.
	Guards []string
	Phrase string
	// Short is the least of Phrase that is enough: a part that no other node's name has.
	Short string
	// Blocked says why it cannot be applied at all.
	Blocked string

	// Forecast says what it would leave. It is made again when the plan is applied, and before each node of a drain.
	Forecast *drain.Forecast
	// Drains lists the nodes of a drain in their order. Each waits until the pods of the one before are
	// ready elsewhere, unless the caller sets AtOnce.
	Drains []string
	AtOnce bool

	server   watch.Server
	undoes   string
	restores []string
	offers   []finding.Offer
	facts    []fixes.Fact
	steps    []*step
	outlook  outlook
	promises []promise
	// slack is how long pods may take to stop, which shows no progress meanwhile.
	slack time.Duration
	// guards give, for the cluster as it is now, the reasons why a key is not enough. The preview has shown some.
	guards []func(*diagnose.Diagnosis) []risk
	shown  []risk
}

// Accepts reports whether typing that confirms the plan.
func (p *Plan) Accepts(typed string) bool { return typed == p.Phrase || typed == p.Short }

// InTurns reports whether a drain takes one node after another. Where room is short, it must.
func (p *Plan) InTurns() bool { return !p.AtOnce || p.Forecast.Paced() }

// Concerns names the objects that it writes to, and the nodes that lose pods.
func (p *Plan) Concerns() []watch.Ref {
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

// A promise reports whether a result has come, and the figures so far.
type promise func(*diagnose.Diagnosis) (kept bool, figures string)

// A planner builds one plan.
type planner struct {
	*Fixer
	*Plan
	api
	d *diagnose.Diagnosis
	// subjects names all that the plan is for.
	subjects []string
	draining []*unstructured.Unstructured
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
		if watch.NodeRef(r.newNode.Name) == object && len(r.lacks()) > 0 {
			return append([]finding.Offer{r.offer()}, offers...)
		} else if watch.NodeRef(r.newNode.Name) == object {
			return append(offers, r.offer()) // for its annotations, which we do not watch
		}
	}
	return offers
}

// Plan works out one plan for offers of one remedy. It writes nothing.
func (f *Fixer) Plan(ctx context.Context, offers ...finding.Offer) (*Plan, error) {
	// A drain is planned from the pods that we watch.
	for offers[0].ID == fixes.Drain && f.Latest().Loading(watch.Pods) {
		if !sleep(ctx, pollEvery) {
			return nil, errCancelled
		}
	}
	p, err := f.planner()
	if err != nil {
		return nil, err
	}
	for _, o := range offers {
		p.subjects = append(p.subjects, o.Subject.Name)
	}
	for _, o := range offers {
		if err := p.add(ctx, o); err != nil {
			return nil, err
		}
	}
	if len(p.draining) > 0 {
		if err := p.drain(); err != nil {
			return nil, err
		}
	}
	p.offers = offers
	if err := p.recheck(ctx, p.api, p.d); err != nil {
		return nil, fmt.Errorf("since this fix was offered, %w; look at the findings again", err)
	}
	p.Remedy, p.Title, p.Phrase = offers[0].ID, offers[0].Title, p.subjects[0]
	if len(offers) > 1 {
		p.Phrase = words.Count(len(offers), strings.ToLower(offers[0].Subject.Kind))
		const named = 6
		short, all := slices.Clone(p.subjects), p.d.NodeNames()
		for i := 0; i < min(len(short), named) && offers[i].Subject.Kind == watch.KindNode; i++ {
			short[i] = words.Telling(short[i], all)
		}
		p.Title = fmt.Sprintf("%s, and the same for %s", strings.Replace(p.Title, p.subjects[0], short[0], 1),
			words.List(short[1:], named-1))
	}
	return p.finish(ctx)
}

func (p *planner) effect(format string, args ...any) {
	p.Effects = once(p.Effects, fmt.Sprintf(format, args...))
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = once(p.Warnings, fmt.Sprintf(format, args...))
}

// once appends text unless it is there, since a plan for many objects would repeat itself.
func once(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

func (p *planner) finish(ctx context.Context) (*Plan, error) {
	if len(p.steps) == 0 {
		return nil, errors.New(strings.Join(append([]string{"there is nothing to change"}, p.Warnings...), "; "))
	}
	p.Short = words.Telling(p.Phrase, p.d.NodeNames())
	for _, s := range p.steps {
		p.Diff = append(p.Diff, s.diff()...)
	}
	p.Commands = withoutSecrets(p.Commands)
	p.lookAhead(ctx)
	p.Forecast = p.outlook.forecast(p.d, 0)
	for _, danger := range p.Forecast.Dangers {
		p.Guards = append(p.Guards, danger.Text)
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
		p.Guards = once(p.Guards, r.text)
	}
	if p.ReadOnly {
		p.Blocked = transport.ErrReadOnly.Error()
	} else {
		p.Blocked = words.Mask(p.preflight(ctx))
	}
	return p.Plan, nil
}
