package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestHeartbeatLate(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "heartbeat-late", "Unknown in about", func(w *ruletest.World, sick bool) {
		w.Silent["n1"] = sick
		w.Skew["n1"] = -time.Hour
		w.Pass(25 * time.Second)
	}, ruletest.Want{Sick: []string{"warning heartbeat-late n1"}})
}
