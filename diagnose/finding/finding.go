// Package finding holds what the engine hands out: a [Finding], with its evidence, advice and offers.
package finding

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Severity is how much a finding matters.
type Severity string

const (
	// Info is for what is expected, or harmless for now.
	Info Severity = "info"
	// Warning is for trouble that does not yet take a node or a workload out of service.
	Warning Severity = "warning"
	// Critical is for trouble that does.
	Critical Severity = "critical"
)

// Rank orders severities, from 0 for Info. It is -1 for anything else.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Warning, Critical}, s) }

// Confidence is how far the evidence goes.
type Confidence string

const (
	// Possible is for a cause that fits, among others that do.
	Possible Confidence = "possible"
	// Likely is for the cause that fits best.
	Likely Confidence = "likely"
	// Certain is for when the data admit nothing else.
	Certain Confidence = "certain"
)

// Rank orders confidences, from 0 for Possible.
func (c Confidence) Rank() int { return slices.Index([]Confidence{Possible, Likely, Certain}, c) }

// A Finding is one thing that is wrong, for one stretch of time. Its JSON form is a contract.
type Finding struct {
	// ID is the rule and the object. Earlier episodes of the same have #1, #2 and so on after that.
	ID         string     `json:"id"`
	Rule       string     `json:"rule"`
	Severity   Severity   `json:"severity"`
	Object     watch.Ref  `json:"object"`
	Nodes      []string   `json:"nodes"`
	Summary    string     `json:"summary"`
	Confidence Confidence `json:"confidence"`
	Since      time.Time  `json:"since"`
	Until      time.Time  `json:"until,omitzero"`
	// Recovered is when the trouble itself ended, for a finding that stays on afterwards, as that of a reboot does.
	Recovered time.Time `json:"recovered,omitzero"`
	// Remembered is set if we did not see the trouble, and it was over before we came.
	Remembered *Remembered `json:"remembered,omitzero"`
	// Cause is the ID of the finding that this one is a symptom of.
	Cause        string             `json:"cause,omitzero"`
	Evidence     []Evidence         `json:"evidence"`
	Changes      []Change           `json:"changes,omitzero"`
	Checks       []Check            `json:"checks,omitzero"`
	RuledOut     []RuledOut         `json:"ruledOut,omitzero"`
	Differences  []Difference       `json:"differences,omitzero"`
	Alternatives []Alternative      `json:"alternatives,omitzero"`
	Fixes        []Offer            `json:"remedies"`
	Advice       []Advice           `json:"advice"`
	Figures      map[string]float64 `json:"figures,omitzero"`

	// LossesOverTime says what the trouble has cost each workload since it began.
	LossesOverTime []LossOverTime `json:"-"`
	// Key says which fault this is, whatever its figures and its wording.
	Key Key `json:"-"`
	// Vague marks a finding that says less than others on the same trouble.
	Vague bool `json:"-"`
}

// Active reports whether the finding still holds.
func (f *Finding) Active() bool { return f.Until.IsZero() }

// End is when the trouble was over, which may be before its finding was. It is zero while the trouble lasts.
func (f *Finding) End() time.Time { return cmp.Or(f.Recovered, f.Until) }

// Remembered says how a finding about the past is known.
type Remembered struct {
	Sources []watch.Witness `json:"sources"`
	// ResolutionSeconds is how far off its times may be.
	ResolutionSeconds float64 `json:"resolutionSeconds"`
	// StartUnknown and EndUnknown say that this end is not on record. The finding then has the other end's time for it.
	StartUnknown bool `json:"startUnknown,omitzero"`
	EndUnknown   bool `json:"endUnknown,omitzero"`
}

// HasLength reports whether both ends of the trouble are known. The receiver may be nil.
func (r *Remembered) HasLength() bool { return r == nil || (!r.StartUnknown && !r.EndUnknown) }

func (r *Remembered) String() string {
	var sources []string
	for _, source := range r.Sources {
		sources = append(sources, string(source))
	}
	resolution := time.Duration(r.ResolutionSeconds) * time.Second
	text := "remembered by " + words.List(sources, len(sources)) + ", to within " + words.Duration(resolution)
	switch {
	case r.StartUnknown:
		text += "; its start is not on record"
	case r.EndUnknown:
		text += "; its end is not on record"
	}
	return text
}

// Cluster is the object of findings about many nodes, or about the API server.
var Cluster = watch.Ref{Kind: watch.KindCluster, Name: "cluster"}

// Evidence is one fact behind a finding.
type Evidence struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// A Check is a possible cause that was looked into, and what that showed.
type Check struct {
	Name   string `json:"name"`
	Result string `json:"result"`
}

// A RuledOut is a cause that the evidence contradicts.
type RuledOut struct {
	Cause string `json:"cause"`
	By    string `json:"by"`
}

func (r RuledOut) String() string { return r.Cause + ": " + r.By }

// A Difference is a way in which a node is unlike its healthy siblings. It need not be the finding's cause.
type Difference struct {
	Text string `json:"text"`
	// Layer is the part of the node that it is in. It is empty if it is unlikely to harm any.
	Layer string `json:"layer,omitzero"`
	// Changed is when the node became so, if that is known.
	Changed time.Time `json:"changed,omitzero"`
	// MayBeNormal marks a kind that healthy nodes often have too, such as one more route or a file that was rewritten.
	MayBeNormal bool `json:"-"`
}

func (d Difference) String() string {
	if d.Changed.IsZero() {
		return d.Text
	}
	return d.Text + " (since " + d.Changed.UTC().Format(time.TimeOnly) + "Z)"
}

// A Change is one that came just before a finding began. It need not be the finding's cause.
type Change struct {
	Time time.Time `json:"time"`
	What string    `json:"what"`
	// By is the field manager that the API server has on record, if any.
	By string `json:"by,omitzero"`
}

func (c Change) String() string {
	if c.By == "" {
		return c.What
	}
	return c.What + ", by " + c.By
}

// Advice is a step that the API cannot take, or that must not be one key.
type Advice struct {
	Text    string `json:"text"`
	Command string `json:"command,omitzero"`
}

// An Alternative is another cause that fits the same evidence.
type Alternative struct {
	Cause string `json:"cause"`
	// Finding is the ID of that cause, if it is a finding of its own.
	Finding string `json:"finding,omitzero"`
	// ConfirmedIf completes "Confirmed if". Command, if set, shows whether that is so.
	ConfirmedIf string `json:"settle"`
	Command     string `json:"command,omitzero"`
}
