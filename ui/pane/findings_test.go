package pane

import (
	"testing"

	"kubevitals/ui/widget"
)

func TestASymptomStandsUnderItsCause(t *testing.T) {
	shows(t, widget.Listed(findingRows(recorded(t))),
		"CRIT logging/fluentd  its namespace adds type=user.*\n {5}` recreating")
}

func TestASearchForASymptomFindsItsWholeStory(t *testing.T) {
	shows(t, widget.Listed(findingRows(recorded(t, searching("app/ledger")))), "CRIT app-1  silent.*app/ledger$")
}
