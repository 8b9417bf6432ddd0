package pane

import "testing"

func TestAMismatchNamesTheSelectorItsSourceAndTheNodes(t *testing.T) {
	const want = "logging/fluentd type=user\n from the namespace annotation; not on logging-4, logging-5, logging-6$"
	shows(t, selectorRows(recorded(t)), want)
}
