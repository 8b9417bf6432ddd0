package past

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

const (
	// unknownLead is how far back a witness is asked about a trouble whose start is not on record.
	unknownLead = 30 * time.Minute
	// longTrouble is the length from which only a trouble's start and its end are asked about. A witness's answer is
	// bounded, and the lines of a long outage would crowd out those of its cause.
	longTrouble = 10 * time.Minute
	// onsetSpan is how much of a long trouble's start is asked about.
	onsetSpan = 3 * time.Minute
	// maxAskedNodes is how many of the nodes that failed together are asked about.
	maxAskedNodes = facts.MinTogether
)

// A Question is a span of one node's past about which a witness may know more.
type Question struct {
	Node string
	watch.Span
	// Faint is set if only a weak sign points to it.
	Faint bool
	// ofSign is set if the node's conditions were good all the while.
	ofSign bool
	// about is the moment that matters most.
	about time.Time
}

// IsAnswered reports whether the witness has already been asked about that time. An answer to another question counts
// only if it also has the minutes around that moment, in which the cause would show.
func (q Question) IsAnswered(s *watch.Snapshot, witness watch.Witness) bool {
	from := facts.Latest(q.From, q.about.Add(-facts.NearOnset))
	to := facts.Earliest(q.To, q.about.Add(facts.LeadTime), facts.Latest(q.about, s.Began))
	n := s.Node(q.Node)
	return n == nil || slices.ContainsFunc(n.Recollections, func(r *watch.Recollection) bool {
		return r.Witness == witness && r.Contains(from) && r.Contains(to)
	})
}

// Questions lists what is worth asking about the scenes: outages, then signs, then weak signs, and of each the
// latest first.
func Questions(scenes []*Scene) []Question {
	var questions []Question
	for _, s := range scenes {
		var asked []string
		for _, t := range slices.Backward(s.troubles) {
			if t.node == "" || (len(asked) == maxAskedNodes && !slices.Contains(asked, t.node)) {
				continue
			}
			if !slices.Contains(asked, t.node) {
				asked = append(asked, t.node)
			}
			questions = append(questions, questionsAbout(t)...)
		}
	}
	slices.SortStableFunc(questions, func(a, b Question) int {
		return cmp.Or(words.CompareBool(a.Faint, b.Faint), words.CompareBool(a.ofSign, b.ofSign), b.about.Compare(a.about))
	})
	return questions
}

func questionsAbout(t trouble) []Question {
	ask := func(about, from, to time.Time) Question {
		return Question{Node: t.node, Span: watch.Span{From: from, To: to}, Faint: t.faint, ofSign: t.isSign(), about: about}
	}
	end := t.To.Add(aftermath + t.resolution)
	switch {
	case t.startUnknown:
		return []Question{ask(t.To, t.To.Add(-unknownLead), end)}
	case t.endUnknown:
		return []Question{ask(t.From, t.From.Add(-lead), t.From.Add(longTrouble))}
	case t.Length() <= longTrouble:
		return []Question{ask(t.From, t.From.Add(-lead), end)}
	}
	return []Question{
		ask(t.From, t.From.Add(-lead), t.From.Add(onsetSpan+t.resolution)),
		ask(t.To, t.To.Add(-onsetSpan-t.resolution), end),
	}
}

// SpanToRead returns the part of a node's journal that tells most of a finding which is over.
func SpanToRead(f *finding.Finding) watch.Span {
	t := trouble{Span: watch.Span{From: f.Since, To: f.End()}}
	if how := f.Remembered; how != nil {
		t.startUnknown = how.StartUnknown
		t.endUnknown = how.EndUnknown
		t.resolution = time.Duration(how.ResolutionSeconds) * time.Second
	}
	return questionsAbout(t)[0].Span
}

// maxPatrolled is the size of a cluster whose journals can all be read.
const maxPatrolled = 5

// Patrol lists a question about the last hour of each node, if the cluster is small. A disk can starve for minutes, and
// leave no sign in the cluster.
func (m *Memory) Patrol(s *watch.Snapshot) []Question {
	if s.NodeCount() > maxPatrolled {
		return nil
	}
	var questions []Question
	for n := range s.Registered() {
		lastHour := watch.Span{From: facts.Latest(n.Node.Created, m.Arrived.Add(-time.Hour)), To: m.Arrived}
		if lastHour.Length() > facts.JoinPatience {
			questions = append(questions, Question{Node: n.Name, Span: lastHour, about: m.Arrived})
		}
	}
	return questions
}
