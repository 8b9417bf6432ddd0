package words

import (
	"regexp"
	"slices"
	"strings"
)

// TailLines is how many of the last lines of a container's log are looked at. A stack trace can take most of them.
const TailLines = 200

// The signs of a line that tells why a program ended, the surest first.
var signs = []*regexp.Regexp{
	regexp.MustCompile(`^(?:panic|fatal error): |^Exception in thread|panicked at`),
	regexp.MustCompile(`\bF\d{4} \d\d:|\b(?:FATAL|PANIC|CRITICAL|FATA)\b|` +
		`(?i:(?:level|severity)\W{1,3}(?:fatal|panic|crit)|\[(?:fatal|emerg|crit)\]|^fatal\b)`),
	regexp.MustCompile(`\bE\d{4} \d\d:|\bERROR?\b|^[\w.]*(?:Error|Exception)\b|^Caused by: |` +
		`(?i:(?:level|severity)\W{1,3}err|\[error\]|^error\b)`),
	regexp.MustCompile(`(?i)error|fail|cannot|can't|could not|unable|denied|refused|invalid|no such|not found|unknown`),
}

var (
	// Lines of a stack trace or of usage are indented, but for Go's functions.
	trace  = regexp.MustCompile(`^(?:\s|goroutine \d+|created by |[\w./*()\[\]{}%-]+\(.*\)$|exit status \d+$|Usage)`)
	prefix = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\S+ (?:std(?:out|err) [FP] )?`)
)

// near is how many lines before the end an error may be, and still be taken for the reason.
const near = 10

// TellingLine picks the line that best says why a container ended, and quotes it.
// Unless it is sure, that is only the last one.
func TellingLine(log string) (line string, sure bool) {
	var lines []string
	for line := range strings.Lines(MaskLines(StripEscapes(log))) {
		if line = prefix.ReplaceAllString(strings.TrimRight(line, " \t\r\n"), ""); line != "" {
			lines = append(lines, line)
		}
	}
	if said := slices.DeleteFunc(slices.Clone(lines), trace.MatchString); len(said) > 0 {
		lines = said
	}
	if len(lines) == 0 {
		return "", false
	}
	for rank, sign := range signs {
		among := lines
		if rank >= 2 {
			among = lines[max(0, len(lines)-near):]
		}
		for _, line := range slices.Backward(among) {
			if sign.MatchString(line) {
				return Quote(line), true
			}
		}
	}
	return Quote(strings.TrimSpace(lines[len(lines)-1])), false
}
