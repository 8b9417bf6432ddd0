package prom

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/process"
)

// This file asks when each node existed, and when it was down or closed to pods.

// outageSeries holds the answers to the queries for outages.
type outageSeries struct {
	scraped, down, closed, created model.Matrix
	firstCreated, lastSeen         model.Vector
}

func (q *pastQuery) outages() {
	series, err := q.askForOutages()
	if err != nil {
		q.err = err
		return
	}
	q.noteScraped(series.scraped, q.period.step)
	q.addDowntimes(series.down)
	q.addClosures(series.closed)
	q.addCreations(series.created)
	q.addLives(series.firstCreated, series.lastSeen)
}

// askForOutages sends its queries side by side, since the first screen waits for them. An error ends them all.
func (q *pastQuery) askForOutages() (series outageSeries, err error) {
	queries, ctx := process.NewGroup(q.ctx, queriesAtOnce) // The queries start in this order.
	atEachStep := func(into *model.Matrix, query string, step time.Duration) {
		queries.Go(func() (err error) {
			*into, err = q.stepped(ctx, query, q.period.Span, step)
			return err
		})
	}
	atEnd := func(into *model.Vector, query string) {
		queries.Go(func() (err error) {
			*into, err = q.instant(ctx, query, q.period.To)
			return err
		})
	}
	down := q.ever(`kube_node_status_condition{condition="Ready",status=~"false|unknown"}`)
	atEachStep(&series.down, "max by (node, status) ("+down+")", q.period.step)
	atEachStep(&series.scraped, "count(kube_node_info{})", q.period.step)

	tainted := q.ever(fmt.Sprintf("kube_node_spec_taint{key=~%q}", watch.RemovalTaintPattern()+"|"+watch.ShutdownTaint))
	closed := fmt.Sprintf("max by (node, key, effect) (%s or %s)", q.ever("kube_node_spec_unschedulable{}"), tainted)
	atEachStep(&series.closed, closed, q.period.step)

	isNew := fmt.Sprintf("max by (node) (kube_node_created{}) > time() - %g", 2*q.coarseStep().Seconds())
	atEachStep(&series.created, isNew, q.coarseStep())

	length := duration(q.period.Length())
	atEnd(&series.firstCreated, "min by (node) (min_over_time(kube_node_created{}["+length+"]))")
	// Adding the time to a series gives the last step at which it was there.
	steps := fmt.Sprintf("[%s:%s]", length, duration(q.coarseStep()))
	atEnd(&series.lastSeen, "max by (node, internal_ip) (max_over_time((kube_node_info{} * 0 + time())"+steps+"))")
	err = queries.Wait()
	return series, err
}

func (q *pastQuery) addDowntimes(down model.Matrix) {
	for _, series := range down {
		state := watch.WasNotReady
		if series.Metric["status"] == "unknown" {
			state = watch.WasUnknown
		}
		q.addSpells(string(series.Metric["node"]), state, series.Values)
	}
}

func (q *pastQuery) addClosures(closed model.Matrix) {
	for _, series := range closed {
		taint := corev1.Taint{Key: string(series.Metric["key"]), Effect: corev1.TaintEffect(series.Metric["effect"])}
		switch {
		case taint.Key == watch.ShutdownTaint:
			q.addSpells(string(series.Metric["node"]), watch.WasStopped, series.Values)
		case taint.Key == "" || watch.AnnouncesRemoval(taint):
			q.addSpells(string(series.Metric["node"]), watch.WasClosed, series.Values)
		}
	}
}

// addCreations adds each time that a Node was created within the period.
func (q *pastQuery) addCreations(created model.Matrix) {
	for _, series := range created {
		for _, point := range series.Values {
			at := time.Unix(int64(point.Value), 0).UTC()
			moment := watch.Span{From: at, To: at}
			q.addSpell(watch.Spell{Node: string(series.Metric["node"]), State: watch.WasCreated, Span: moment})
		}
	}
}

// addLives adds when each node was created, and when it was last scraped.
func (q *pastQuery) addLives(firstCreated, lastSeen model.Vector) {
	created := map[model.LabelValue]time.Time{}
	for _, value := range firstCreated {
		created[value.Metric["node"]] = time.Unix(int64(value.Value), 0).UTC()
	}
	lives := map[string]watch.Life{}
	for _, value := range lastSeen {
		life := watch.Life{Node: string(value.Metric["node"]), Address: string(value.Metric["internal_ip"])}
		life.To = time.Unix(int64(value.Value), 0).UTC()
		if life.To.After(lives[life.Node].To) {
			lives[life.Node] = life
		}
	}
	for _, spell := range q.answer.Spells { // A node's spells have a finer step, and may reach further.
		if life := lives[spell.Node]; spell.To.After(life.To) {
			lives[spell.Node] = watch.Life{Node: spell.Node, Address: life.Address, Span: watch.Span{To: spell.To}}
		}
	}
	for name, life := range lives {
		life.From = q.period.From
		if at, known := created[model.LabelValue(name)]; known {
			life.From = at
		}
		// The live watch has a node that exists, so only one that is gone needs its address kept.
		if q.now.Node(name).IsRegistered() {
			life.Address = ""
		}
		q.answer.Lives = append(q.answer.Lives, life)
	}
}
