// Package kubelet turns what a kubelet says of itself, its log and its
// statistics, into observations.
package kubelet

import "kubevitals/watch/nodelog"

// A Reader gathers facts from one or more logs.
type Reader = nodelog.Reader

// ErrNoLines means that the text is not a node's log.
var ErrNoLines = nodelog.ErrNoLines
