package watch

// A Form is how much we were told of an object. Only a dump has any but Whole.
type Form int

// Each tells less than the one before.
const (
	Whole Form = iota
	// Described is the output of describe, which has no affinity, no UID, and few times.
	Described
	// Tabled is a row of get, which has no reasons, no taints and no times but an age.
	Tabled
	// Implied is a DaemonSet that we know only from its pods or its events.
	Implied
)

// A Dump tells how far a still picture can be trusted.
type Dump struct {
	// Doubtful means that its date may be well off, so that no trouble in it is known to be brief, or old.
	Doubtful bool
	// Undated means that it holds only ages, so that its times are right only from one to another.
	Undated bool
	// Caveats say how it was dated, what it cannot tell, and which command would.
	Caveats []string
}

// DateInDoubt reports whether it is a dump whose date is.
func (s Server) DateInDoubt() bool { return s.Dump != nil && s.Dump.Doubtful }

// Undated reports whether it is a dump with no date.
func (s Server) Undated() bool { return s.Dump != nil && s.Dump.Undated }

// Tabled reports whether all that we have of its Node is a row of a table.
func (n *NodeRecord) Tabled() bool { return n.Node != nil && n.Node.Form == Tabled }
