package pane

import (
	"testing"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/frame/frametest"
)

func TestASymptomStandsUnderItsCause(t *testing.T) {
	golden(t, "findings", 1, frametest.Frame(t, frametest.StaleNode), narrow)
	golden(t, "findings-ascii", 1, frametest.Frame(t, frametest.StaleNode, frametest.ASCII), narrow)
}

func TestASearchForASymptomFindsItsWholeStory(t *testing.T) {
	golden(t, "findings-search", 1, frametest.Frame(t, frametest.StaleNode, frametest.Search("app/ledger")), narrow)
}

func TestEveryCauseIsShownBeforeAnySymptom(t *testing.T) {
	f := frametest.Frame(t, frametest.BadNight, func(v *frame.View) { v.FindingLines = 14 })
	golden(t, "findings-crowded", 1, f, narrow)
	golden(t, "findings-crowded-wide", 1, f, wide)
}

func TestThereIsNoVerdictWhileTheClusterLoads(t *testing.T) {
	golden(t, "findings-loading", 1, frametest.Frame(t, frametest.StaleNode, frametest.Earlier(14*time.Second)), narrow)
}

func TestACalmVerdictSaysWhatWasChecked(t *testing.T) {
	muteAll := func(v *frame.View) {
		for _, g := range v.Session.Latest().Findings {
			v.Session.Mute(g, nil, time.Hour)
		}
	}
	golden(t, "findings-calm", 1, frametest.Frame(t, frametest.StaleNode, muteAll), narrow)
}

// The recording is of a real machine, and began ten minutes after the last of four faults.
func TestAnIncidentThatIsStillAProblemHasOneRow(t *testing.T) {
	on24Lines := func(v *frame.View) { v.FindingLines = 11 }
	golden(t, "findings-came-after", 1, frametest.Frame(t, "testdata/came-after.kvr", on24Lines), narrow)
}
