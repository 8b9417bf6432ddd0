package pane

import (
	"testing"

	"kubevitals/ui/frame/frametest"
)

func TestASilentNodesLagFillsItsGraceAndIsMarkedAsAnEstimate(t *testing.T) {
	golden(t, "heartbeat", 3, frametest.Frame(t, frametest.StaleNode), narrow)
	golden(t, "heartbeat-ascii", 3, frametest.Frame(t, frametest.StaleNode, frametest.ASCII), narrow)
}

func TestZoomingListsTheNodesThatAreOnTimeToo(t *testing.T) {
	golden(t, "heartbeat-zoomed", 3, frametest.Frame(t, frametest.BadNight, frametest.Zoomed), narrow)
}
