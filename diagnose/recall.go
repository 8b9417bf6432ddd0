package diagnose

import (
	"slices"
	"sync"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/past"
	"kubevitals/watch"
)

// A Past is what happened before we came. It never changes.
type Past struct {
	// Span reaches from the earliest moment of which anything is known, to our arrival.
	watch.Span
	// Incidents has the latest first. Cut is set if there were more than are kept.
	Incidents []past.Incident
	Cut       bool
	// Questions lists what witnesses could add, and Patrol what a journal may show though nothing points to it.
	Questions, Patrol []past.Question

	byID map[string]*finding.Finding
}

// IncidentOf returns the incident that has the finding with that ID, or nil. The receiver may be nil.
func (p *Past) IncidentOf(id string) past.Incident {
	if p == nil || p.byID[id] == nil {
		return nil
	}
	i := slices.IndexFunc(p.Incidents, func(in past.Incident) bool { return slices.Contains(in, p.byID[id]) })
	return p.Incidents[i]
}

// Within returns the incidents that ended no longer than that before we came. The receiver may be nil.
func (p *Past) Within(age time.Duration) []past.Incident {
	if p == nil {
		return nil
	}
	tooOld := slices.IndexFunc(p.Incidents, func(in past.Incident) bool { return p.To.Sub(in.Root().Until) > age })
	if tooOld < 0 {
		return p.Incidents
	}
	return p.Incidents[:tooOld]
}

// twinOf returns the incident that tells of the same trouble as a finding of the live rules, or nil.
func (p *Past) twinOf(live *finding.Finding) past.Incident {
	if live.End().IsZero() || live.End().After(p.To) {
		return nil
	}
	trouble := watch.Span{From: live.Since, To: live.End()}.Widened(facts.LeadTime)
	isSame := func(f *finding.Finding) bool { return f.Rule == live.Rule && f.Object == live.Object }
	for _, incident := range p.Incidents {
		if trouble.Overlaps(incident.Span()) && slices.ContainsFunc(incident, isSame) {
			return incident
		}
	}
	return nil
}

// A Recaller works out one cluster's past, from its snapshots in order. The zero value is ready.
type Recaller struct {
	memory *past.Memory
	// played holds the incidents of each scene, by its key.
	played map[string][]past.Incident
	// last is the result for the snapshots whose PastVersion is version.
	last    *Past
	version uint64
}

// Recall returns the past as far as the snapshot knows it. That is nil until the cluster has loaded, and for a dump
// whose date is in doubt.
func (r *Recaller) Recall(s *watch.Snapshot) *Past {
	if r.memory == nil {
		if _, loading := s.InState(watch.Loading); loading || !s.HasData(watch.Nodes) || s.Server.DateInDoubt() {
			return nil
		}
		r.memory = past.Remember(s)
	}
	if r.last == nil || r.version != s.PastVersion {
		r.last = r.recall(s)
		r.version = s.PastVersion
	}
	return r.last
}

// recall plays the scenes that are new or have changed.
func (r *Recaller) recall(s *watch.Snapshot) *Past {
	scenes, cut := r.memory.Scenes(s)
	p := &Past{
		Span: watch.Span{From: r.memory.From, To: r.memory.Arrived}, Cut: cut, Questions: past.Questions(scenes),
		Patrol: r.memory.Patrol(s), byID: map[string]*finding.Finding{},
	}
	for _, span := range s.Scraped(watch.PastOutages) {
		p.From = facts.Earliest(p.From, span.From)
	}
	census := sync.OnceValue(func() past.Census { return past.TakeCensus(s) })
	played := make(map[string][]past.Incident, len(scenes))
	for _, scene := range scenes {
		incidents, known := r.played[scene.Key]
		if !known {
			incidents = play(scene)
			for _, incident := range incidents {
				scene.AddLosses(incident, census)
			}
		}
		played[scene.Key] = incidents
		p.Incidents = append(p.Incidents, incidents...)
	}
	r.played = played
	slices.SortStableFunc(p.Incidents, func(a, b past.Incident) int { return b.Root().Until.Compare(a.Root().Until) })
	for _, incident := range p.Incidents {
		p.From = facts.Earliest(p.From, incident.Root().Since)
		for _, f := range incident {
			p.byID[f.ID] = f
		}
	}
	return p
}

// play runs the rules over a scene's script, just as they run over a cluster.
func play(scene *past.Scene) []past.Incident {
	history := watch.NewHistory()
	var engine Engine
	var first, last *Diagnosis
	for o := range scene.Script {
		history.Apply(o)
		if o.Judged == "" {
			continue
		}
		last = engine.Diagnose(history.Snapshot(o.At))
		if first == nil {
			first = last
		}
	}
	return scene.Incidents(last.All(), first.Findings)
}
