package report

import (
	"strings"
	"time"
)

var momentLayouts = []string{
	"15:04", time.TimeOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02 15:04:05Z07:00", time.RFC3339,
}

// ParseTime reads a time as people type or paste it, in the zone of end unless it names its own.
// A time of day is the last at which the clock said so, up to end.
func ParseTime(text string, end time.Time) (time.Time, bool) {
	for _, layout := range momentLayouts {
		t, err := time.ParseInLocation(layout, strings.TrimSpace(text), end.Location())
		if err != nil {
			continue
		}
		if t.Year() == 0 {
			t = time.Date(end.Year(), end.Month(), end.Day(), t.Hour(), t.Minute(), t.Second(), 0, end.Location())
			if t.After(end) {
				t = t.AddDate(0, 0, -1)
			}
		}
		return t, true
	}
	return time.Time{}, false
}

// FormatTime is a time as reports write it.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }
