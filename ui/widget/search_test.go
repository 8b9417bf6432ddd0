package widget

import (
	"slices"
	"testing"
)

func TestSearchPutsExactMatchesFirst(t *testing.T) {
	got := Search("db1", []string{"web-1", "db-1", "old-db1"}, func(name string) string { return name })
	if !slices.Equal(got, []string{"old-db1", "db-1"}) {
		t.Errorf("got %v", got)
	}
}
