package pane

import (
	"testing"

	"kubevitals/ui/frame/frametest"
)

func TestAMismatchNamesTheSelectorItsSourceAndTheNodes(t *testing.T) {
	golden(t, "selectors", 5, frametest.Frame(t, frametest.StaleNode), narrow)
}
