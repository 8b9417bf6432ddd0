package widget

import (
	"slices"
	"testing"
)

func TestSearchPutsExactMatchesFirst(t *testing.T) {
	if got := Search("db1", []string{"web-1", "db-1", "old-db1"}, func(s string) string { return s }); !slices.Equal(got,
		[]string{"old-db1", "db-1"}) {
		t.Errorf("got %v", got)
	}
}
