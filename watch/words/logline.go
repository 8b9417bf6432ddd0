package words

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file finds what matters in a message from a program that we know nothing about.

// maxQuote is the length of a quoted line, and maxGist that of its part in a summary.
const (
	maxQuote = 400
	maxGist  = 160
)

// Quote makes a message fit to be kept and shown. Of a long one it keeps both
// ends, since the first says what was tried, and the last why that failed.
func Quote(message string) string {
	return strings.Clone(Ends(Mask(strings.ToValidUTF8(message, "?")), maxQuote))
}

var (
	// A value may have lost its closing quote to a pager.
	errorValue   = regexp.MustCompile(`(?:^|[ ,{"])(?:err|error)(?:=|": ?)"((?:[^"\\]|\\.)*)`)
	messageValue = regexp.MustCompile(`(?:^|(?:^|[ ,{"])(?:msg|message)(?:=|": ?))"((?:[^"\\]|\\.)*)`)
	// cutError is the end of an error whose key went with the middle of a long line.
	cutError = regexp.MustCompile(`" .*\.\.\..*?: ((?:[^"\\]|\\.)*)"`)
	header   = regexp.MustCompile(`^(?:\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+\S* +)?(?:std(?:out|err) [FP] )?` +
		`(?:[IWEF]\d{4} [\d:.]+ +\d+ \S+\] )?`)
	wrappers = regexp.MustCompile(`rpc error: code = \w+ desc = |connection error: desc = |transport: |` +
		`^command failed: |failed to run Kubelet: |Error response from daemon: |: unknown$|` +
		`\(combined from similar events\): | (?:for )?&\w+\{[^{}]*\}|^\S+\.go:\d+: `)
	longID = regexp.MustCompile(`\b([0-9a-f]{12})[0-9a-f]{20,}\b`)
)

// Gist is a message's own words without their header, keys and wrappers. Of a long chain of
// errors it keeps the first clause and the innermost.
func Gist(message string) string {
	message = header.ReplaceAllString(strings.TrimSpace(message), "")
	if m := messageValue.FindStringSubmatch(message); m != nil {
		said := unquote(m[1])
		if m := errorValue.FindStringSubmatch(message); m != nil {
			said += ": " + unquote(m[1])
		} else if m := cutError.FindStringSubmatch(message); m != nil {
			said += ": " + unquote(m[1])
		}
		message = cmp.Or(said, message)
	}
	message = longID.ReplaceAllString(wrappers.ReplaceAllString(message, ""), "$1")
	message = strings.Join(strings.Fields(strings.ReplaceAll(message, `\`, "")), " ")
	if len(message) <= maxGist {
		return message
	}
	first, rest, chained := strings.Cut(message, ": ")
	if !chained {
		return Clip(message, maxGist)
	}
	first = Clip(first, maxGist/2)
	for len(first)+len(rest) > maxGist {
		_, inner, more := strings.Cut(rest, ": ")
		if !more {
			break
		}
		rest = inner
	}
	return first + " ... " + Clip(rest, maxGist-len(first))
}

// LogTail is a message's gist without a first clause that had to be cut off from the rest.
func LogTail(message string) string {
	gist := Gist(message)
	if _, tail, cut := strings.Cut(gist, " ... "); cut {
		return tail
	}
	return gist
}

// Innermost is the end of a chain of errors, from the last clause that has words in it.
func Innermost(message string) string {
	clauses := strings.Split(LogTail(message), ": ")
	for i, clause := range slices.Backward(clauses) {
		if strings.Trim(LineTemplate(clause), "# ") != "" {
			return strings.Join(clauses[i:], ": ")
		}
	}
	return ""
}

// CauseTemplate is the template of that, in which unlike attempts that fail for one reason agree.
func CauseTemplate(message string) string { return LineTemplate(Innermost(message)) }

func unquote(inner string) string {
	if text, err := strconv.Unquote(`"` + inner + `"`); err == nil {
		return text
	}
	return inner
}

// LineTemplate is a message's gist without the names and numbers in which its repeats differ.
func LineTemplate(message string) string {
	parts := strings.Fields(Template(Gist(message)))
	for i, word := range parts {
		if quoted := strings.HasPrefix(word, `"`) && strings.Count(word, `"`) == 2; quoted || strings.Contains(word, "/") {
			parts[i] = "#"
		}
	}
	return strings.Join(parts, " ")
}
