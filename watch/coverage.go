package watch

// Coverage says what a source of observations can tell. Rules and panes check
// the field that they need, and do not ask what kind of source they have.
type Coverage struct {
	// WatchedOverTime means that objects were watched as they changed, so heartbeats, churn and transitions were seen.
	WatchedOverTime bool
	// AllObjects means that the lists are whole, so an object that we lack does not exist.
	AllObjects bool
	// Probes means that nodes can be asked about themselves.
	Probes bool
	// LogZones means that the time zone of each log is known, so its times can be compared with the cluster's.
	LogZones bool
	// Remembered means that it is a replay of the past, whose "now" is long over, and in which no heartbeat is seen.
	Remembered bool
}

// Covers returns what the snapshot's source can tell.
func (s *Snapshot) Covers() Coverage {
	if s.Server.Still {
		return Coverage{}
	}
	if s.Server.Remembered {
		return Coverage{WatchedOverTime: true, AllObjects: true, LogZones: true, Remembered: true}
	}
	return Coverage{WatchedOverTime: true, AllObjects: true, Probes: true, LogZones: true}
}
