package nodelog

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"time"

	"kubevitals/watch/words"
)

const (
	day  = 24 * time.Hour
	year = 365*day + 6*time.Hour
	// zoneStep is what all time zones are a multiple of.
	zoneStep = 15 * time.Minute
)

// bootTime stands for the moment of the boot, until we know what to count a time since then from.
var bootTime = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// A calendar supplies what one file's stamps leave out.
type calendar struct {
	// Zone is the offset of local times, where that is known.
	zone time.Duration
	// The first stamp without a year is no later than ceiling, and each other one is near the last.
	ceiling, last time.Time
	// Stated is set once the file has named a year.
	stated bool

	date     [3]int // of the last stamp, as written
	midnight time.Time
}

// timeOf dates an entry. The prefix's clock counts, since all programs share it, and klog's adds its microseconds.
func (r *Reader) timeOf(e *entry) time.Time {
	s := e.stamp
	if s.kind == noStamp {
		return r.resolve(e.own)
	}
	if e.own.kind == noStamp || s.kind == uptime {
		return r.resolve(s)
	}
	if e.own.year != 0 && !r.calendar.stated {
		r.resolve(e.own)
	}
	s.month = cmp.Or(s.month, e.own.month)
	ahead := e.own.clock - s.clock
	if at := r.resolve(s); !at.IsZero() {
		return at.Add(ahead - ahead.Round(zoneStep))
	}
	return time.Time{}
}

func (r *Reader) resolve(s stamp) time.Time {
	c := &r.calendar
	if s.month == 0 && !c.last.IsZero() {
		s.month = int(c.last.Month())
	}
	switch {
	case s.kind == uptime:
		return bootTime.Add(s.clock)
	case s.kind == noStamp, s.month < 1, s.month > 12, s.year != 0 && s.year < 2000:
		return time.Time{}
	}
	if date := [3]int{s.year, s.month, s.day}; date != c.date {
		if s.year == 0 {
			c.midnight = c.guess(time.Month(s.month), s.day)
		} else {
			c.midnight = time.Date(s.year, time.Month(s.month), s.day, 0, 0, 0, 0, time.UTC)
			r.learn(c.midnight)
		}
		c.date, c.last = date, c.midnight
	}
	return c.midnight.Add(s.clock - words.Either(s.kind == zonedTime, s.offset, c.zone))
}

func (c *calendar) guess(month time.Month, date int) time.Time {
	ceiling := c.ceiling.Add(day)
	if !c.last.IsZero() {
		ceiling = c.last.Add(year - 60*day) // excerpts may be out of order
	}
	t := time.Date(ceiling.Year(), month, date, 0, 0, 0, 0, time.UTC)
	if t.After(ceiling) {
		t = time.Date(ceiling.Year()-1, month, date, 0, 0, 0, 0, time.UTC)
	}
	if leap := t.Year() - t.Year()%4; c.last.IsZero() && month == time.February && date == 29 {
		t = time.Date(leap, month, date, 0, 0, 0, 0, time.UTC)
	}
	return t
}

// learn takes the first date in a file that has a year, and corrects what was guessed before it.
func (r *Reader) learn(date time.Time) {
	c := &r.calendar
	if !c.stated && !c.last.IsZero() {
		for _, m := range r.current {
			m.moveYears(yearsBetween(c.last, date))
		}
	}
	c.stated = true
}

func yearsBetween(from, to time.Time) int {
	return int(math.Round(float64(to.Sub(from)) / float64(year)))
}

var journalHeader = regexp.MustCompile(`-- (?:Logs|Journal) begins? at \S+ (\d{4}-\d\d-\d\d)(?:.*ends? at \S+ (\S+))?`)

// readHeader takes the year from the line with which older journalctls begin.
func (r *Reader) readHeader(text []byte) {
	m := journalHeader.FindSubmatch(text)
	if m == nil {
		return
	}
	c := calendar{zone: r.calendar.zone, stated: true}
	if end, err := time.Parse(time.DateOnly, string(m[2])); err == nil {
		c.ceiling = end
		r.calendar = c
	} else if begin, err := time.Parse(time.DateOnly, string(m[1])); err == nil {
		c.ceiling = earliest(begin.Add(year-2*day), r.Now)
		r.calendar = c
	}
}

// stamps returns the times of those lines that have one.
func stamps(text []byte, now time.Time) (times []time.Time, zoned bool) {
	r := Reader{Now: now, file: file{calendar: calendar{ceiling: now}}}
	for line := range bytes.Lines(text) {
		var e entry
		if h, ok := findHeader(line); ok {
			e.prefix, e.own = readPrefix(line[:h.start]), klogStamp(h.stamp)
		} else {
			e.prefix, _ = nextPrefix(line, true)
		}
		if at := r.timeOf(&e); !at.IsZero() {
			times, zoned = append(times, at), e.stamp.kind == zonedTime
		}
	}
	return times, zoned
}

// zoneOf works out a log's time zone from when its last line was written. How old that line is tells nothing.
func zoneOf(text []byte, written time.Time) time.Duration {
	times, zoned := stamps(text[max(0, len(text)-64<<10):], written)
	if len(times) == 0 || zoned || written.IsZero() {
		return 0
	}
	ahead := times[len(times)-1].Sub(written)
	if zone := ahead.Round(zoneStep); zone.Abs() <= 14*time.Hour && (ahead-zone).Abs() < time.Minute {
		return zone
	}
	return 0
}

// newestFirst reports whether a log that begins so runs backwards, as from journalctl -r.
func newestFirst(head []byte, now time.Time) bool {
	times, _ := stamps(head, now)
	var forward, back int
	for i := 1; i < len(times); i++ {
		forward, back = forward+words.Bit(times[i].After(times[i-1])), back+words.Bit(times[i].Before(times[i-1]))
	}
	return back >= 2 && back > 4*forward
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
