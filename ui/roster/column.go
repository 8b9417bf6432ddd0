package roster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/watch/words"
)

// A Column is one fact of each row.
type Column[T any] struct {
	Title string
	Text  func(T) string
	// Value, if set, is what it sorts by, the greatest first. Otherwise that is the text.
	Value func(T) float64
}

// Sort orders the rows by the column, and leaves equal ones as they were.
func (c Column[T]) Sort(rows []T, reversed bool) {
	type keyed struct {
		row   T
		text  string
		value float64
	}
	keys := make([]keyed, len(rows))
	for i, row := range rows {
		if keys[i].row = row; c.Value != nil {
			keys[i].value = c.Value(row)
		} else {
			keys[i].text = c.Text(row)
		}
	}
	slices.SortStableFunc(keys, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(b.value, a.value), naturally(a.text, b.text)) * words.Either(reversed, -1, 1)
	})
	for i, k := range keys {
		rows[i] = k.row
	}
}

// naturally puts node-9 before node-10, and v1.9 before v1.10.
func naturally(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	digits := func(s string) int { return len(s[i:]) - len(strings.TrimLeft(s[i:], "0123456789")) }
	inNumber := i > 0 && a[i-1] >= '0' && a[i-1] <= '9' || digits(a) > 0 && digits(b) > 0
	return cmp.Or(words.Either(inNumber, digits(a)-digits(b), 0), strings.Compare(a, b))
}

// NaturalOrder returns the names' places, with node-9 before node-10.
func NaturalOrder(names []string) []int {
	order := make([]int, len(names))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return naturally(names[a], names[b]) })
	return order
}

// A Group is the rows that have one value of a column.
type Group[T any] struct {
	Label string
	Rows  []T
}

// Group parts the rows by the column. They keep their order.
func (c Column[T]) Group(rows []T) (groups []Group[T]) {
	byText := map[string][]T{}
	for _, row := range rows {
		text := c.Text(row)
		byText[text] = append(byText[text], row)
	}
	for _, text := range slices.SortedFunc(maps.Keys(byText), naturally) {
		groups = append(groups, Group[T]{cmp.Or(text, "no "+strings.ToLower(c.Title)), byText[text]})
	}
	return groups
}

// WithTotals lists the groups' rows, with each group's total before them.
func WithTotals[T any](groups []Group[T], total func(label string, members []T) T) (rows []T) {
	for _, g := range groups {
		rows = append(append(rows, total(g.Label, g.Rows)), g.Rows...)
	}
	return rows
}

// Columns are those of one table.
type Columns[T any] []Column[T]

// Key is the column's name in a flag or a search.
func (c Column[T]) Key() string { return strings.ToLower(strings.ReplaceAll(c.Title, " ", "-")) }

// ByKey returns the column with that key.
func (all Columns[T]) ByKey(key string) (Column[T], bool) {
	i := slices.IndexFunc(all, func(c Column[T]) bool { return c.Key() == key })
	if i < 0 {
		return Column[T]{}, false
	}
	return all[i], true
}

// Keys lists theirs.
func (all Columns[T]) Keys() (keys []string) {
	for _, c := range all {
		keys = append(keys, c.Key())
	}
	return keys
}

// Share is part out of whole, or -1 if there is no whole.
func Share(part, whole int64) float64 {
	if whole <= 0 {
		return -1
	}
	return float64(part) / float64(whole)
}

// shareColumn shows a percentage. A negative share is one that is not known.
func shareColumn[T any](title string, share func(T) float64) Column[T] {
	return Column[T]{title, func(row T) string {
		return words.Either(share(row) < 0, "", fmt.Sprintf("%.0f%%", 100*share(row)))
	}, share}
}
