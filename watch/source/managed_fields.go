package source

import (
	"bytes"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ownsField reports whether a manager's entry has a time, and holds the field, such as `"f:labels"`.
func ownsField(e metav1.ManagedFieldsEntry, field string) bool {
	return e.Time != nil && e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(field))
}

// lastWriter returns the manager that most recently wrote a set of fields holding field.
func lastWriter(entries []metav1.ManagedFieldsEntry, field string) (manager string, at time.Time) {
	for _, e := range entries {
		if ownsField(e, field) && !e.Time.Time.Before(at) {
			manager = e.Manager
			at = e.Time.UTC()
		}
	}
	return manager, at
}

// allWriters returns every manager that holds field, each with the time of its last write.
func allWriters(entries []metav1.ManagedFieldsEntry, field string) map[string]time.Time {
	all := map[string]time.Time{}
	for _, e := range entries {
		if ownsField(e, field) {
			all[e.Manager] = e.Time.UTC()
		}
	}
	return all
}
