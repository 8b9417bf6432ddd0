// Package diagnose says what is wrong in a snapshot, and why.
//
// An [Engine] takes one cluster's snapshots in order, and gives a [Diagnosis] of each:
//
//	snapshot - facts - rules - candidates - story - findings - offers
//
// Nothing here does I/O or reads a clock. Only package apply, which turns an offer into a change, talks to a cluster.
package diagnose
