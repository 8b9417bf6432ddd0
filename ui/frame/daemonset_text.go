package frame

import (
	"fmt"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

// ChurnText counts the pods that were created, failed and were deleted.
func ChurnText(c watch.Churn) string {
	return fmt.Sprintf("%d created %d failed %d deleted", c.Created, c.Failed, c.Deleted)
}

// SelectorSource says in a few words what adds a node selector to a DaemonSet's pods.
func SelectorSource(a placement.Addition) string {
	switch {
	case a.Source != placement.Annotation:
		return a.From()
	case a.Key == watch.OpenShiftSelectorAnnotation:
		return "the project annotation"
	}
	return "the namespace annotation"
}
