package frame

import (
	"fmt"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

func ChurnText(c watch.Churn) string {
	return fmt.Sprintf("%d created %d failed %d deleted", c.Created, c.Failed, c.Deleted)
}

func SelectorSource(a placement.Addition) string {
	switch {
	case a.Source != placement.Annotation:
		return a.From()
	case a.Key == watch.OpenShiftSelectorAnnotation:
		return "the project annotation"
	}
	return "the namespace annotation"
}
