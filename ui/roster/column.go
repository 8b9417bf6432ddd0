// Package roster lists nodes and DaemonSets as the rows of a table, for the dashboard and the commands alike.
//
// A row is a [Node] or a [DaemonSet]. The same types hold the total of a group, such as a zone, whose record is nil.
// A [Column] gives one fact of each row as text, and sorts and groups the rows by that fact. The package also searches
// rows, and writes them as text or JSON. Drawing them is the job of package frame.
package roster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Column is one fact of each row.
type Column[T any] struct {
	Title string
	Text  func(T) string
	// Value, if set, is what the column sorts by, the greatest first. Without it, the column sorts by its text.
	Value func(T) float64
	// Wide is set for a column that a command prints only on request.
	Wide bool
	// IsChosen is set for a column that the user has asked for.
	IsChosen bool
	// key, if set, is the Key. Otherwise that follows from the title.
	key string
}

// unknown is the Value of a row for which the fact is not known. It sorts last.
const unknown = -1

// Key is the column's name in a flag or a search, such as cpu-req.
func (c Column[T]) Key() string {
	return cmp.Or(c.key, strings.ToLower(strings.ReplaceAll(c.Title, " ", "-")))
}

// Sort orders the rows by the column. Equal rows keep their order.
func (c Column[T]) Sort(rows []T, reversed bool) {
	// Each row's text or value is worked out once, and not for each comparison.
	type keyed struct {
		row   T
		text  string
		value float64
	}
	keys := make([]keyed, len(rows))
	for i, row := range rows {
		if c.Value != nil {
			keys[i] = keyed{row: row, value: c.Value(row)}
		} else {
			keys[i] = keyed{row: row, text: c.Text(row)}
		}
	}
	slices.SortStableFunc(keys, func(a, b keyed) int {
		order := cmp.Or(cmp.Compare(b.value, a.value), compareNaturally(a.text, b.text))
		if reversed {
			return -order
		}
		return order
	})
	for i, key := range keys {
		rows[i] = key.row
	}
}

// compareNaturally puts node-9 before node-10, and v1.9 before v1.10.
func compareNaturally(a, b string) int {
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	// If the texts first differ within a number, the number with fewer digits is the smaller.
	digitsA := leadingDigits(a[same:])
	digitsB := leadingDigits(b[same:])
	numberContinues := same > 0 && isDigit(a[same-1])
	numbersBegin := digitsA > 0 && digitsB > 0
	if numberContinues || numbersBegin {
		return cmp.Or(digitsA-digitsB, strings.Compare(a, b))
	}
	return strings.Compare(a, b)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func leadingDigits(s string) int {
	count := 0
	for count < len(s) && isDigit(s[count]) {
		count++
	}
	return count
}

// NaturalOrder returns the indexes of the names in sorted order, with node-9 before node-10.
func NaturalOrder(names []string) []int {
	order := make([]int, len(names))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return compareNaturally(names[a], names[b]) })
	return order
}

// A Group is the rows that have the same text in a column.
type Group[T any] struct {
	Label string
	Rows  []T
}

// Group splits the rows by their text in the column. Within a group, the rows keep their order.
func (c Column[T]) Group(rows []T) []Group[T] {
	byText := map[string][]T{}
	for _, row := range rows {
		text := c.Text(row)
		byText[text] = append(byText[text], row)
	}
	var groups []Group[T]
	for _, text := range slices.SortedFunc(maps.Keys(byText), compareNaturally) {
		label := cmp.Or(text, "no "+strings.ToLower(c.Title))
		groups = append(groups, Group[T]{label, byText[text]})
	}
	return groups
}

// WithTotals lists the rows of each group below that group's total.
func WithTotals[T any](groups []Group[T], total func(label string, members []T) T) []T {
	var rows []T
	for _, g := range groups {
		rows = append(rows, total(g.Label, g.Rows))
		rows = append(rows, g.Rows...)
	}
	return rows
}

// Columns are all the columns of one table.
type Columns[T any] []Column[T]

// ByKey returns the column with that key.
func (all Columns[T]) ByKey(key string) (Column[T], bool) {
	for _, c := range all {
		if c.Key() == key {
			return c, true
		}
	}
	return Column[T]{}, false
}

// Keys lists the key of each column.
func (all Columns[T]) Keys() []string {
	var keys []string
	for _, c := range all {
		keys = append(keys, c.Key())
	}
	return keys
}

// Narrow leaves out the Wide columns.
func (all Columns[T]) Narrow() Columns[T] {
	return slices.DeleteFunc(slices.Clone(all), func(c Column[T]) bool { return c.Wide })
}

// Sort orders the rows by the column with that key, and equal rows by name.
func (all Columns[T]) Sort(rows []T, key string, reversed bool) {
	byName, _ := all.ByKey("name")
	const namesReversed = false
	byName.Sort(rows, namesReversed)
	column, _ := all.ByKey(key)
	column.Sort(rows, reversed)
}

// Share is part divided by whole. It is negative if there is no whole.
func Share(part, whole int64) float64 {
	if whole <= 0 {
		return unknown
	}
	return float64(part) / float64(whole)
}

// shareColumn shows a share as a percentage. A negative share is not known, and is left blank.
func shareColumn[T any](title string, shareOf func(T) float64) Column[T] {
	return Column[T]{Title: title, Value: shareOf, Text: func(row T) string {
		share := shareOf(row)
		if share < 0 {
			return ""
		}
		return fmt.Sprintf("%.0f%%", 100*share)
	}}
}
