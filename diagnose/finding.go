package diagnose

import "kubevitals/diagnose/finding"

type (
	// A Finding is one thing that is wrong, for one stretch of time. Its JSON form is a contract.
	Finding = finding.Finding
	// Severity is how much a finding matters.
	Severity = finding.Severity
	// Confidence is how far the evidence goes.
	Confidence = finding.Confidence
	// Evidence is one fact behind a finding.
	Evidence = finding.Evidence
	// A Change is one that came just before a finding began. It need not be its cause.
	Change = finding.Change
	// A Check is a possible cause that was looked into, and what that showed.
	Check = finding.Check
	// An Alternative is another cause that fits the same evidence.
	Alternative = finding.Alternative
	// Advice is a step that the API cannot take, or that must not be one key.
	Advice = finding.Advice
	// An Offer is a remedy that would apply.
	Offer = finding.Offer
)

// Info is for what is expected, or harmless for now.
const (
	Info     = finding.Info
	Warning  = finding.Warning
	Critical = finding.Critical
)

// Certain is for when the data admit nothing else.
const (
	Possible = finding.Possible
	Likely   = finding.Likely
	Certain  = finding.Certain
)

// Order puts the worst story first, and each finding before its symptoms. A
// finding whose cause is not among them starts a story of its own.
func Order(findings []*Finding) []*Finding { return finding.Order(findings) }
