package nodelog

import (
	"bytes"
	"strings"
	"time"

	"kubevitals/watch/words"
)

// A stamp is a time as it was written, with whatever that leaves out.
type stamp struct {
	kind stampKind
	// Year is zero if it was left out, and month if it is in a language that we do not read.
	year, month, day int
	// Clock is the time of day, or since the boot.
	clock, offset time.Duration
}

type stampKind int

const (
	noStamp stampKind = iota
	localTime
	zonedTime
	uptime
)

const (
	dateShape  = "0000-00-00"
	clockShape = "00:00:00"
)

// klogStamp reads "0304 10:15:30.400000".
func klogStamp(text []byte) stamp {
	clock, _ := readClock(text[5:])
	return stamp{kind: localTime, month: number(text[:2]), day: number(text[2:4]), clock: clock}
}

func stampOf(t time.Time) stamp {
	t = t.UTC()
	return stamp{
		kind: zonedTime, year: t.Year(), month: int(t.Month()), day: t.Day(), clock: t.Sub(t.Truncate(24 * time.Hour)),
	}
}

// isoStamp reads one that text begins with, as in 2026-03-04T10:15:30.4+01:00, or with a space for the T.
func isoStamp(text []byte) (s stamp, rest []byte) {
	if !shaped(text, dateShape+"T"+clockShape) && !shaped(text, dateShape+" "+clockShape) {
		return stamp{}, text
	}
	s = stamp{kind: localTime, year: number(text), month: number(text[5:]), day: number(text[8:])}
	s.clock, rest = readClock(text[len(dateShape)+1:])
	switch {
	case begins(rest, "Z"):
		s.kind, rest = zonedTime, rest[1:]
	case begins(rest, "+", "-") && (shaped(rest[1:], "0000") || shaped(rest[1:], "00:00")):
		end := words.Either(rest[3] == ':', 6, 5)
		s.offset = time.Duration(number(rest[1:3])*60+number(rest[end-2:end])) * time.Minute
		s.kind, s.offset, rest = zonedTime, words.Either(rest[0] == '-', -s.offset, s.offset), rest[end:]
	}
	return s, rest
}

// lastStamp reads one that text ends with, in any form of journalctl's or syslog's.
func lastStamp(text []byte) (rest []byte, s stamp) {
	rest, word := lastWord(text)
	if s, after := isoStamp(word); s.kind != noStamp && len(after) == 0 {
		return rest, s
	}
	if open := bytes.LastIndexByte(text[max(0, len(text)-24):], '['); open >= 0 && bytes.HasSuffix(word, []byte("]")) {
		open += max(0, len(text)-24)
		s, _ = uptimeStamp(text[open:])
		return text[:open], s
	}
	if !shaped(word, clockShape) { // short-full ends in a zone's name, which tells no offset
		zone := word
		rest, word = lastWord(rest)
		if _, date := lastWord(rest); len(zone) < len("UTC") || !shaped(date, dateShape) || !shaped(word, clockShape) {
			return text, stamp{}
		}
	}
	s.kind = localTime
	s.clock, _ = readClock(word)
	rest, day := lastWord(rest)
	if shaped(day, dateShape) {
		s.year, s.month, s.day = number(day), number(day[5:]), number(day[8:])
		if before, weekday := lastWord(rest); len(weekday) == len("Mon") {
			rest = before
		}
		return rest, s
	}
	rest, month := lastWord(rest)
	if s.month, s.day = monthOf(month), number(day); s.day == 0 {
		return text, stamp{}
	}
	return rest, s
}

// uptimeStamp reads the "[  81.234]" that text begins with.
func uptimeStamp(text []byte) (s stamp, rest []byte) {
	inner, rest, closed := bytes.Cut(text, []byte("]"))
	if inner = bytes.TrimLeft(inner, "[ "); !closed || !begins(text, "[") || !shaped(inner, "0") {
		return stamp{}, text
	}
	fraction, after := readFraction(bytes.TrimLeft(inner, "0123456789"))
	if len(after) > 0 || !holds(inner, ".") || bytes.IndexByte(inner, '.') > 9 {
		return stamp{}, text
	}
	return stamp{kind: uptime, clock: time.Duration(number(inner))*time.Second + fraction}, rest
}

// readClock reads the "10:15:30.4" that text is known to begin with.
func readClock(text []byte) (time.Duration, []byte) {
	seconds := number(text[:2])*3600 + number(text[3:5])*60 + number(text[6:8])
	fraction, rest := readFraction(text[len(clockShape):])
	return time.Duration(seconds)*time.Second + fraction, rest
}

func readFraction(text []byte) (fraction time.Duration, rest []byte) {
	if !begins(text, ".", ",") {
		return 0, text
	}
	rest = text[1:]
	for unit := time.Second / 10; len(rest) > 0 && isDigit(rest[0]); unit, rest = unit/10, rest[1:] {
		fraction += time.Duration(rest[0]-'0') * unit
	}
	return fraction, rest
}

// monthOf reads English names, and numbers such as 3月.
func monthOf(name []byte) int {
	const names = "JanFebMarAprMayJunJulAugSepOctNovDec"
	name = bytes.TrimLeft(name, "`\"'>")
	if len(name) >= 3 && name[0] >= 'A' && name[0] <= 'Z' {
		return (strings.Index(names, string(name[:3])) + 3) / 3
	}
	if n := number(name); n <= 12 {
		return n
	}
	return 0
}
