package pane

import (
	"testing"

	"kubevitals/ui/frame/frametest"
)

func TestChurnShowsTheRateAndThePodsThatRun(t *testing.T) {
	golden(t, "churn", 4, frametest.Frame(t, frametest.StaleNode), narrow)
}

func TestChurnShowsARolloutsProgress(t *testing.T) {
	golden(t, "churn-rollout", 4, frametest.Frame(t, frametest.BadNight), narrow)
}
