package prom

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"kubevitals/watch"
)

// This file asks about the whole cluster's past. Each query returns only the moments at which something was wrong, so
// the answer on a healthy day is small at any size.

// A Period is a span of the past that is asked about at once.
type Period struct {
	watch.Span
	step time.Duration
}

// Periods cuts the time before end into periods, the latest first, until they reach that far back. The last hour has
// the finest step, and no period is longer than a day.
func Periods(end time.Time, lookBack time.Duration) []Period {
	const day = 24 * time.Hour
	periods := []Period{{watch.Span{From: end.Add(-time.Hour), To: end}, 15 * time.Second}}
	if lookBack > time.Hour {
		periods = append(periods, Period{watch.Span{From: end.Add(-day), To: end.Add(-time.Hour)}, time.Minute})
	}
	for back := day; back < min(lookBack, watch.MaxLookBack); back += day {
		periods = append(periods, Period{watch.Span{From: end.Add(-back - day), To: end.Add(-back)}, 5 * time.Minute})
	}
	return periods
}

// Has reports whether the server has the series for a topic.
func (s *Server) Has(topic watch.Topic) bool {
	return s.HasObjects || (topic == watch.PastStrains && s.HasMachines)
}

// Past asks about one topic. The snapshot tells which node an address is.
func (s *Server) Past(ctx context.Context, topic watch.Topic, p Period, now *watch.Snapshot) (*watch.Past, error) {
	q := &pastQuery{
		Server: s, ctx: ctx, period: p, now: now,
		answer: &watch.Past{Topic: topic, Span: p.Span, Resolution: max(p.step, s.interval)},
	}
	switch topic {
	case watch.PastOutages:
		q.outages()
	case watch.PastStrains:
		q.strains()
	case watch.PastLags:
		q.lags()
	case watch.PastChurn:
		q.churn()
	}
	return q.answer, q.err
}

// A pastQuery gathers one answer. After an error it sends no more queries.
type pastQuery struct {
	*Server
	ctx    context.Context
	period Period
	now    *watch.Snapshot

	answer *watch.Past
	err    error
}

func (q *pastQuery) atEachStep(query string, step time.Duration) model.Matrix {
	var series model.Matrix
	if q.err == nil {
		series, q.err = q.stepped(q.ctx, query, q.period.Span, step)
	}
	return series
}

// ever returns a query for the steps in which a gauge of 0 or 1 was 1 at any scrape.
func (q *pastQuery) ever(selector string) string {
	if q.period.step <= q.interval {
		return selector + " == 1"
	}
	return fmt.Sprintf("max_over_time(%s[%s]) == 1", selector, duration(q.period.step))
}

// coarseStep is for what need not be exact.
func (q *pastQuery) coarseStep() time.Duration { return 5 * q.period.step }

// noteScraped finds the parts of the period that were scraped, from a count of series at each step.
func (q *pastQuery) noteScraped(counts model.Matrix, step time.Duration) {
	for _, series := range counts {
		for _, run := range runsOf(series.Values, step) {
			// The first step is no earlier than a step into the period.
			if run.From.Sub(q.period.From) <= step {
				run.From = q.period.From
			}
			q.answer.Scraped = append(q.answer.Scraped, run)
		}
	}
}

// These are the shares of the time for which tasks must wait, for a node to be worth a closer look.
const (
	strainedDiskShare   = 0.4
	strainedMemoryShare = 0.1
)

// rateSpan is the span of a rate that is taken at each step. It holds two scrapes at least.
func (s *Server) rateSpan(step time.Duration) string {
	return duration(max(step, time.Minute) + s.interval)
}

// strainQuery returns a query for the machines whose tasks wait for a disk or for memory. Kernels without those figures
// show at least the length of a disk's queue.
func (s *Server) strainQuery(step time.Duration) string {
	const longQueue = 8
	span := s.rateSpan(step)
	return fmt.Sprintf(`max by (instance) (rate(node_pressure_io_waiting_seconds_total{}[%[1]s]) > %[2]g`+
		` or rate(node_pressure_memory_waiting_seconds_total{}[%[1]s]) > %[3]g`+
		` or rate(node_disk_io_time_weighted_seconds_total{}[%[1]s]) > %[4]d)`,
		span, strainedDiskShare, strainedMemoryShare, longQueue)
}

func (q *pastQuery) strains() {
	step := 2 * q.period.step
	if q.HasObjects {
		pressure := q.ever(`kube_node_status_condition{condition=~"(Memory|Disk|PID)Pressure",status="true"}`)
		for _, series := range q.atEachStep("max by (node, condition) ("+pressure+")", q.period.step) {
			q.addSpells(string(series.Metric["node"]), watch.NodeState(series.Metric["condition"]), series.Values)
		}
	}
	if !q.HasMachines {
		return
	}
	hosts := nodesByHost(q.now)
	kills := fmt.Sprintf("max by (instance) (increase(node_vmstat_oom_kill{}[%s]) > 0)", q.rateSpan(step))
	for state, query := range map[watch.NodeState]string{watch.WasStrained: q.strainQuery(step), watch.HadKill: kills} {
		for _, series := range q.atEachStep(query, step) {
			for _, run := range runsOf(series.Values, step) {
				run.From = run.From.Add(-max(step, time.Minute)) // A rate tells of the time before its step.
				q.addSpell(watch.Spell{Node: hosts.nodeAt(series.Metric, run.To), State: state, Span: run})
			}
		}
	}
}

// lateLag is the age from which a heartbeat is late. A kubelet sends one every 10 s.
const lateLag = 15 * time.Second

func (q *pastQuery) lags() {
	const lease = `kube_lease_renew_time{namespace="kube-node-lease"}`
	// A silent node's lag would be a point at every step, and says no more than its readiness does.
	const silent = 5 * time.Minute
	const fewNodes = 50
	step := q.answer.Resolution
	isLate := func(selector string) string {
		scrapedAt := "timestamp(" + selector + ")"
		if q.now.NodeCount() > fewNodes {
			// timestamp() of many series takes minutes. Of many heartbeats, the freshest are as good a clock.
			scrapedAt = "scalar(quantile(0.9, " + selector + "))"
		}
		return fmt.Sprintf("max by (lease) (%s - %s > %g < %g)", scrapedAt, selector, lateLag.Seconds(), silent.Seconds())
	}
	// A clock that is behind makes every heartbeat look old, and so also that of a while before.
	for _, series := range q.atEachStep(isLate(lease)+" unless "+isLate(lease+" offset 10m"), step) {
		for _, point := range series.Values {
			at := timeOf(point.Timestamp)
			lag := time.Duration(point.Value) * time.Second
			span := watch.Span{From: at.Add(-min(lag, step)), To: at}
			q.addSpell(watch.Spell{Node: string(series.Metric["lease"]), State: watch.WasLagging, Span: span, Lag: lag})
		}
	}
	q.noteScraped(q.atEachStep("count("+lease+")", q.coarseStep()), q.coarseStep())
}

// churn counts the daemon pods that were scraped within each step, and had not been there at the step before.
func (q *pastQuery) churn() {
	const pods = `kube_pod_info{created_by_kind="DaemonSet"}`
	step := max(q.interval, q.period.Length()/60).Round(q.period.step)
	// After a gap in the scrapes, every pod would look new.
	query := fmt.Sprintf("count by (namespace, created_by_name) (max by (namespace, created_by_name, pod) "+
		"(count_over_time(%[1]s[%[2]s])) unless on (namespace, pod) %[1]s offset %[2]s) "+
		"and on () count(kube_node_info{} offset %[2]s)", pods, duration(step))
	for _, series := range q.atEachStep(query, step) {
		owner := watch.Ref{
			Kind: watch.KindDaemonSet, Namespace: string(series.Metric["namespace"]),
			Name: string(series.Metric["created_by_name"]),
		}
		for _, point := range series.Values {
			at := timeOf(point.Timestamp)
			span := watch.Span{From: at.Add(-step), To: at}
			q.answer.Pods = append(q.answer.Pods, watch.PodsBatch{DaemonSet: owner, Span: span, Created: int(point.Value)})
		}
	}
	q.answer.Resolution = step
	q.answer.Scraped = q.now.Scraped(watch.PastOutages)
}

// addSpells adds a spell for each run of the points. A change came between two steps, so it is put in the middle.
func (q *pastQuery) addSpells(node string, state watch.NodeState, points []model.SamplePair) {
	// A window of one step may miss a scrape that came a little late, so a single missing point ends no spell.
	pause := q.period.step
	if q.period.step > q.interval && q.period.step < 2*q.interval {
		pause *= 2
	}
	for _, run := range runsOf(points, pause) {
		q.addSpell(q.acrossGaps(watch.Spell{Node: node, State: state, Span: run.Widened(q.period.step / 2)}))
	}
}

// acrossGaps moves each end of the spell that meets a gap in the scrapes to the middle of that gap. So the two parts of
// a spell with a gap in it are joined. There is often one, since the failing node may be that of kube-state-metrics.
func (q *pastQuery) acrossGaps(spell watch.Spell) watch.Spell {
	for i := 1; i < len(q.answer.Scraped); i++ {
		gap := watch.Span{From: q.answer.Scraped[i-1].To, To: q.answer.Scraped[i].From}
		if gap.Contains(spell.From) || gap.Contains(spell.To) {
			middle := gap.From.Add(gap.Length() / 2)
			spell.Span = spell.Union(watch.Span{From: middle, To: middle})
			spell.Gap = max(spell.Gap, gap.Length())
		}
	}
	return spell
}

func (q *pastQuery) addSpell(spell watch.Spell) {
	if spell.Node != "" {
		spell.Resolution = max(q.period.step, q.interval)
		q.answer.Spells = append(q.answer.Spells, spell)
	}
}

// runsOf returns the span of each run of points that are no further apart than the pause.
func runsOf(points []model.SamplePair, pause time.Duration) []watch.Span {
	var runs []watch.Span
	for _, point := range points {
		at := timeOf(point.Timestamp)
		if last := len(runs) - 1; last >= 0 && at.Sub(runs[last].To) <= pause {
			runs[last].To = at
		} else {
			runs = append(runs, watch.Span{From: at, To: at})
		}
	}
	return runs
}
