package pane

import "testing"

func TestChurnShowsTheRateAndThePodsThatRun(t *testing.T) {
	shows(t, churnRows(recorded(t)),
		`logging/fluentd +3/6 .* 81.6/s\n 1157 created .*\nworker/node-exporter +4/4 .* 0.0/s$`)
}
