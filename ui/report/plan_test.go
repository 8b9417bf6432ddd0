package report

import (
	"fmt"
	"strings"
	"testing"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
)

func TestThePlanOfAPacedDrainSaysSo(t *testing.T) {
	for _, paced := range []bool{true, false} {
		forecast := &drain.Forecast{Nodes: []drain.Node{{Name: "n1", Outcome: drain.Finishes, Paced: paced}}}
		shown := fmt.Sprint(PlanSections(&apply.Plan{DrainedNodes: []string{"n1"}, Forecast: forecast}))
		if strings.Contains(shown, pacedOrder) != paced {
			t.Errorf("paced %v: %s", paced, shown)
		}
	}
}
