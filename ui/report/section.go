package report

// A Section is a titled part of a plan, or of a change in the undo log. The dashboard and the commands show the same
// sections.
type Section struct {
	Title string
	Kind  SectionKind
	Lines []string
}

// A SectionKind says what a section holds, which decides its colour on the dashboard.
type SectionKind int

// The kinds of section.
const (
	Prose SectionKind = iota
	// ContextName is the name of the cluster that would be changed.
	ContextName
	Danger
	Caution
	// Diff has lines that begin with + or -.
	Diff
	Commands
)
