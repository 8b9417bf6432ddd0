package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/past"
	"kubevitals/watch"
	"kubevitals/watch/cluster/prom"
	"kubevitals/watch/process"
)

// This file finds out what happened before we came. The cluster's own memory costs nothing, and is always used. A
// metrics server and the nodes' journals are asked only after LookBack, and only once the present has loaded.

// UsualLookBack is how far back the dashboard looks for incidents, unless its window is longer.
const UsualLookBack = 24 * time.Hour

// These bound the questions that are asked unprompted, each time that the look goes further back.
const (
	maxJournalQuestions = 5
	maxMetricsQuestions = 12
	// maxFaintJournalQuestions is how many of them may be about mere weak signs.
	maxFaintJournalQuestions = 2
)

// A reach says how far back to look: for incidents, and for the figures that only the panes' plots show.
type reach struct{ incidents, plots time.Duration }

// A lookout holds a session's state of looking back.
type lookout struct {
	// further signals that more is wanted.
	further chan struct{}

	mu           sync.Mutex // guards the fields of this group
	wanted, done reach

	recalling sync.Mutex // guards recaller
	recaller  diagnose.Recaller
}

// LookBack asks for the incidents of that much time before we came, and for the plots of a window that long.
// It returns at once.
func (s *Session) LookBack(incidents, plots time.Duration) {
	s.lookout.mu.Lock()
	defer s.lookout.mu.Unlock()
	wanted := reach{max(s.lookout.wanted.incidents, incidents), max(s.lookout.wanted.plots, plots)}
	if s.IsLive() && wanted != s.lookout.wanted {
		s.lookout.wanted = wanted
		signal(s.lookout.further)
	}
}

// LookingBack reports whether witnesses are still being asked.
func (s *Session) LookingBack() bool {
	s.lookout.mu.Lock()
	defer s.lookout.mu.Unlock()
	return s.lookout.done != s.lookout.wanted
}

// recall works out the past from all that is known now, and has the next diagnosis carry it.
func (s *Session) recall() *diagnose.Past {
	s.lookout.recalling.Lock()
	defer s.lookout.recalling.Unlock()
	before := s.lookout.recaller.Recall(s.snapshot())
	s.diagnosing.Lock()
	defer s.diagnosing.Unlock()
	if s.engine.Past != before {
		s.engine.Past = before
		signal(s.urgent)
	}
	return before
}

// snapshot returns the history's state, with all that has been observed so far.
func (s *Session) snapshot() *watch.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history.Snapshot(s.conn.Now())
}

// tell stores what a witness has told, unless the session was paused meanwhile.
func (s *Session) tell(ctx context.Context, o watch.Observation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		o.At = s.conn.Now()
		s.observe(o)
	}
}

// consultWitnesses waits until the present has loaded, and then asks about the past and the present until ctx is done.
func (s *Session) consultWitnesses(ctx context.Context) {
	for {
		d := s.Latest()
		if _, loading := d.InState(watch.Loading); !loading && d.HasData(watch.Nodes) && s.recall() != nil {
			break
		}
		if !pause(ctx, 5*loadPollInterval) {
			return
		}
	}
	metrics := &metricsSource{tried: make(chan struct{})}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(process.Guard(func() { s.followMetrics(ctx, metrics) }))
	for {
		s.lookBackAsWanted(ctx, metrics)
		select {
		case <-ctx.Done():
			return
		case <-s.lookout.further:
		}
	}
}

// pause waits for that long, and reports whether ctx still runs.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// lookBackAsWanted asks every witness what it has not yet told. A slow metrics server holds up no journal.
func (s *Session) lookBackAsWanted(ctx context.Context, metrics *metricsSource) {
	s.lookout.mu.Lock()
	wanted := s.lookout.wanted
	s.lookout.mu.Unlock()
	if wanted == (reach{}) {
		return
	}
	journals := &journalBudget{}
	var asking sync.WaitGroup
	asking.Go(process.Guard(func() { s.askJournals(ctx, wanted.incidents, journals) }))
	if server := metrics.await(ctx); server != nil {
		s.askMetrics(ctx, server, wanted)
	}
	asking.Wait()
	s.askJournals(ctx, wanted.incidents, journals) // The metrics server may have told of more incidents.
	if ctx.Err() != nil {
		return
	}
	s.lookout.mu.Lock()
	s.lookout.done = wanted
	s.lookout.mu.Unlock()
	signal(s.urgent)
}

// nextQuestion returns the most important question within reach that the witness has not had, and that passes the test.
func (s *Session) nextQuestion(
	witness watch.Witness, lookBack time.Duration, test func(past.Question, *watch.NodeRecord) bool,
) (q past.Question, n *watch.NodeRecord) {
	before := s.recall()
	now := s.snapshot()
	questions := before.Questions
	if witness == watch.FromJournal {
		questions = slices.Concat(questions, before.Patrol)
	}
	for _, q := range questions {
		isInReach := before.To.Sub(q.To) < lookBack
		if isInReach && !q.IsAnswered(now, witness) && test(q, now.Node(q.Node)) {
			if q.To.After(now.Now) {
				q.To = now.Now
			}
			return q, now.Node(q.Node)
		}
	}
	return past.Question{}, nil
}

// A journalBudget counts the journals that have been read in one look back.
type journalBudget struct{ all, faint int }

// askJournals reads the journals of the latest few incidents.
func (s *Session) askJournals(ctx context.Context, lookBack time.Duration, spent *journalBudget) {
	canRead := func(q past.Question, n *watch.NodeRecord) bool {
		isSameMachine := n.IsRegistered() && n.Node.Created.Before(q.To)
		isAffordable := !q.Faint || spent.faint < maxFaintJournalQuestions
		return isSameMachine && isAffordable && n.Readiness() != watch.Unknown
	}
	for ctx.Err() == nil && spent.all < maxJournalQuestions && !s.Latest().ProxyDenied {
		q, n := s.nextQuestion(watch.FromJournal, lookBack, canRead)
		if n == nil {
			break
		}
		spent.all++
		if q.Faint {
			spent.faint++
		}
		const byOperator = false
		log, err := s.conn.PastLog(ctx, q.Node, q.Span, byOperator)
		s.tell(ctx, watch.Observation{Recollection: recollectionOf(q.Node, q.Span, log.Facts, err)})
	}
	s.recall()
}

func recollectionOf(node string, span watch.Span, log *watch.Log, err error) *watch.Recollection {
	r := &watch.Recollection{Node: node, Witness: watch.FromJournal, Span: span, Log: log}
	if err != nil {
		r.Err = err.Error()
	}
	return r
}

// askMetrics asks for outages first, then for their causes, and last for what only the plots show.
func (s *Session) askMetrics(ctx context.Context, server *prom.Server, wanted reach) {
	arrived := s.recall().To
	periods := prom.Periods(arrived, wanted.incidents)
	asked := 0
	anyQuestion := func(past.Question, *watch.NodeRecord) bool { return true }
	askForCauses := func(budget int) {
		for ; ctx.Err() == nil && asked < budget; asked++ {
			q, n := s.nextQuestion(watch.FromMetrics, wanted.incidents, anyQuestion)
			if n == nil {
				break
			}
			s.tell(ctx, watch.Observation{Recollection: server.Recollect(ctx, n, q.Span)})
		}
		s.recall()
	}
	s.askPeriods(ctx, server, watch.PastOutages, periods)
	askForCauses(maxMetricsQuestions * 2 / 3)
	s.askPeriods(ctx, server, watch.PastStrains, periods)
	askForCauses(maxMetricsQuestions)
	if wanted.plots > 0 {
		s.askPeriods(ctx, server, watch.PastLags, prom.Periods(arrived, wanted.plots))
		s.askPeriods(ctx, server, watch.PastChurn, prom.Periods(arrived, wanted.plots))
	}
}

// askPeriods asks about one topic, back in time. It stops at a failure, so as to leave a struggling server alone.
func (s *Session) askPeriods(ctx context.Context, server *prom.Server, topic watch.Topic, periods []prom.Period) {
	for _, period := range periods {
		now := s.snapshot()
		isItsAnswer := func(p *watch.Past) bool { return p.Topic == topic && p.Span == period.Span }
		if slices.ContainsFunc(now.Past, isItsAnswer) || !server.Has(topic) {
			continue
		}
		answer, err := server.Past(ctx, topic, period, now)
		s.reportMetrics(ctx, server, "the past "+string(topic), err)
		if err != nil {
			return
		}
		s.tell(ctx, watch.Observation{Past: answer})
		s.recall()
	}
}
