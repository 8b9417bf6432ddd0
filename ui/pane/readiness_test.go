package pane

import (
	"testing"

	"kubevitals/ui/frame/frametest"
)

func TestReadinessShowsEachNodesTimeline(t *testing.T) {
	f := frametest.Frame(t, frametest.StaleNode)
	golden(t, "readiness", 2, f, narrow)
	golden(t, "readiness-wide", 2, f, wide)
	golden(t, "readiness-ascii", 2, frametest.Frame(t, frametest.StaleNode, frametest.ASCII), narrow)
}

func TestReadinessCanShowOnlyTheFaulty(t *testing.T) {
	golden(t, "readiness-faults", 2, frametest.Frame(t, frametest.StaleNode, frametest.FaultsOnly), narrow)
}

func TestTotalsComeFirstInALargeOutage(t *testing.T) {
	golden(t, "readiness-outage", 2, frametest.Frame(t, frametest.BadNight), narrow)
}
