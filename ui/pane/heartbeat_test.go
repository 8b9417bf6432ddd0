package pane

import "testing"

func TestASilentNodesLagFillsItsGraceAndIsMarkedAsAnEstimate(t *testing.T) {
	shows(t, heartbeatRows(recorded(t)), `app-1 +=+ ~15s, Unknown +#+\napp +=+ 1 silent +#+\nbatch +=+\.+ 1s`)
}
