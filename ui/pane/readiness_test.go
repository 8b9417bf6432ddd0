package pane

import (
	"testing"

	"kubevitals/ui/frame"
)

func TestReadinessShowsEachNodesTimelineOrOnlyTheFaulty(t *testing.T) {
	shows(t, readinessRows(recorded(t)), `app-1 +#?\?+ Unknown .*\napp +\?+ 2/3 Ready .*\napp-2 +#+ Ready `)
	shows(t, readinessRows(recorded(t, func(v *frame.View) { v.FaultsOnly = true })), `app-1 +#?\?+ Unknown[^\n]*$`)
}
