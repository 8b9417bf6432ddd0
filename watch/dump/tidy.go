package dump

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"kubevitals/watch/words"
)

// This file undoes what happens to a whole paste: it was copied with a screen's colours or its box, or pasted twice.

// withoutColours strips each line by itself, so that a sequence which was cut off cannot swallow the lines after it.
func withoutColours(text []byte) []byte {
	if !bytes.ContainsRune(text, '\x1b') {
		return text
	}
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = words.StripEscapes(line)
	}
	return []byte(strings.Join(lines, "\n"))
}

var tableHeading = regexp.MustCompile(`\bNAME\b.* AGE\b`)

// rightSide matches the side of a box at the end of a line. A terminal may have padded the line.
var rightSide = regexp.MustCompile(`(?m)│[ \t]*$`)

// withoutSortMarks blanks the arrow with which k9s marks the column that a table is sorted by.
var withoutSortMarks = strings.NewReplacer("↑", " ", "↓", " ")

// unbox takes the text out of the box that a tool such as k9s draws around it, and joins the lines that it has wrapped.
func unbox(text []byte) []byte {
	const (
		side    = "│"
		minRows = 3
	)
	if !bytes.Contains(text, []byte(side)) || len(rightSide.FindAll(text, minRows)) < minRows {
		return text
	}
	var out bytes.Buffer
	inTable := false // A table's rows reach the right side, and are never wrapped.
	for line := range strings.Lines(string(text)) {
		row := strings.TrimSpace(line)
		inner, hasLeft := strings.CutPrefix(row, side)
		inner, hasRight := strings.CutSuffix(inner, side)
		if !hasLeft || !hasRight || strings.Contains(inner, side) {
			out.WriteString(line)
			inTable = false
			continue
		}
		// The box keeps one space on each side. A row that reaches the right one goes on in the next row.
		inner = strings.TrimSuffix(strings.TrimPrefix(inner, " "), " ")
		inTable = inTable || tableHeading.MatchString(inner)
		out.WriteString(strings.TrimRight(withoutSortMarks.Replace(inner), " "))
		if last, _ := utf8.DecodeLastRuneInString(inner); last == ' ' || inner == "" || inTable {
			out.WriteByte('\n')
		}
	}
	return out.Bytes()
}

// timeOfDay is in every line of a log.
var timeOfDay = regexp.MustCompile(`\d\d:\d\d:\d\d`)

// blankRepeatedLog empties any run of a log's lines that repeats an earlier run exactly, times and all. The other lines
// keep their numbers.
func blankRepeatedLog(text []byte) []byte {
	const minRun = 3
	lines := strings.Split(string(text), "\n")
	kept := slices.Clone(lines)
	firstAt := make(map[string]int, len(lines))
	for i := 0; i < len(lines); i++ {
		first, seen := firstAt[lines[i]]
		if !seen {
			firstAt[lines[i]] = i
		}
		// A program may print one line many times in a second, and that is no second paste.
		if !seen || lines[i] == lines[i-1] || !timeOfDay.MatchString(lines[i]) {
			continue
		}
		run := 0
		for i+run < len(lines) && first+run < i && lines[first+run] == lines[i+run] {
			run++
		}
		if isWholeText := first == 0 && first+run == i; run >= minRun || isWholeText {
			clear(kept[i : i+run])
			i += run - 1
		}
	}
	return []byte(strings.Join(kept, "\n"))
}
