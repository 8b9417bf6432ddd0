package recording

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1" // reads as encoding/json does, in half the time

	"kubevitals/watch"
)

// The first byte of a line says what it holds.
const (
	lineState  = 'S' // part of a key chunk's state: JSON
	lineChange = 'O' // milliseconds since the observation before, then JSON
	lineLease  = 'L' // a Lease's renewal in full, which also gives its node a number
	lineRun    = 'R' // renewals that are like their node's last, four digits each
)

// A run's digits are the characters from '!' on.
const (
	zero   = '!'
	base   = 94
	maxRun = 10_000
)

// slack is how far a replayed renewTime may be from the real one. The jitter of
// each arrival does not compress, and only seconds of skew matter.
const slack = 250 * time.Millisecond

var errLine = errors.New("a line is not an observation")

// A codec writes or reads the lines of one segment. Heartbeats are nearly all
// of a quiet cluster's observations, so they have short forms.
type codec struct {
	prior   time.Time
	pulses  []pulse
	numbers map[string]int
	run     int // renewals on the line being written

	// These are reused, since a whole cluster's garbage would raise the peak of memory.
	written watch.Observation
	text    bytes.Buffer
	encoder *json.Encoder
}

// A pulse is a node's last renewal.
type pulse struct {
	node    string
	seconds int
	stamped bool  // by the server
	delay   int64 // arrival minus renewTime, in milliseconds
	// The writer keeps renewTime as it was, and as it will be read.
	exact, read int64
}

func newCodec(start time.Time) *codec {
	c := &codec{prior: start, numbers: map[string]int{}}
	c.encoder = json.NewEncoder(&c.text)
	return c
}

func (c *codec) remember(p pulse) {
	if i, ok := c.numbers[p.node]; ok {
		c.pulses[i] = p
		return
	}
	c.numbers[p.node], c.pulses = len(c.pulses), append(c.pulses, p)
}

// end closes a run.
func (c *codec) end(out []byte) []byte {
	if c.run > 0 {
		c.run, out = 0, append(out, '\n')
	}
	return out
}

func (c *codec) append(out []byte, o watch.Observation, state bool) ([]byte, error) {
	step := o.At.UnixMilli() - c.prior.UnixMilli()
	c.prior = o.At
	if l := o.Lease; l != nil && o.Op == watch.Changed && !l.Renewed.IsZero() && !strings.ContainsAny(l.Node, " \n") {
		return c.appendLease(out, l, step), nil
	}
	c.written = o
	c.text.Reset()
	err := c.encoder.Encode(&c.written)
	if state {
		out = append(c.end(out), lineState)
	} else {
		out = strconv.AppendInt(append(c.end(out), lineChange), step, 10)
	}
	return append(out, c.text.Bytes()...), err
}

func (c *codec) appendLease(out []byte, l *watch.Lease, step int64) []byte {
	at, renewed := c.prior.UnixMilli(), l.Renewed.UnixMilli()
	now := pulse{l.Node, l.Seconds, !l.Stored.IsZero(), at - renewed, renewed, renewed}
	stored := l.Stored.Unix() - c.prior.Unix()
	if i, known := c.numbers[l.Node]; known {
		was := &c.pulses[i]
		fits := i < base*base && c.run < maxRun && step >= 0 && step < base
		alike := was.seconds == now.seconds && was.stamped == now.stamped && (!now.stamped || stored == 0 || stored == -1)
		switch {
		case was.exact == renewed: // an edit that is no renewal must not read as one
			now.delay, now.read = at-was.read, was.read
		case fits && alike && max(now.delay-was.delay, was.delay-now.delay) <= slack.Milliseconds():
			if c.run == 0 {
				out = append(out, lineRun)
			}
			c.run++
			was.exact, was.read = renewed, at-was.delay
			return append(out, zero+byte(i/base), zero+byte(i%base), zero+base/2, zero+byte(step))
		}
	}
	c.remember(now)
	stamp := "-"
	if now.stamped {
		stamp = strconv.FormatInt(stored, 10)
	}
	return fmt.Appendf(c.end(out), "%c%s %d %s %d %d\n", lineLease, l.Node, l.Seconds, stamp, now.delay, step)
}

// read appends a line's observations, leaving out those that wanted refuses. For heartbeats it is given no JSON.
func (c *codec) read(
	out []watch.Observation, line []byte, wanted func(state bool, text []byte) bool,
) ([]watch.Observation, error) {
	if len(line) == 0 {
		return out, errLine
	}
	kind, rest, beats := line[0], line[1:], wanted(false, nil)
	switch kind {
	case lineRun:
		for ; len(rest) >= 4; rest = rest[4:] {
			i := int(rest[0]-zero)*base + int(rest[1]-zero)
			if i >= len(c.pulses) {
				return out, errLine
			}
			c.pulses[i].delay += int64(rest[2]-zero) - base/2
			c.advance(int64(rest[3] - zero))
			if beats {
				out = append(out, c.renewal(c.pulses[i], 0))
			}
		}
		return out, nil
	case lineLease:
		fields := strings.Split(string(rest), " ")
		if len(fields) != 5 {
			return out, errLine
		}
		var numbers [5]int64
		for i := 1; i < len(fields); i++ {
			numbers[i], _ = strconv.ParseInt(fields[i], 10, 64) // "-" is 0
		}
		p := pulse{node: fields[0], seconds: int(numbers[1]), stamped: fields[2] != "-", delay: numbers[3]}
		c.remember(p)
		c.advance(numbers[4])
		if beats {
			out = append(out, c.renewal(p, numbers[2]))
		}
		return out, nil
	case lineChange:
		i := bytes.IndexByte(rest, '{')
		step, err := strconv.ParseInt(string(rest[:max(0, i)]), 10, 64)
		if err != nil {
			return out, errLine
		}
		c.advance(step)
		rest = rest[i:]
	case lineState:
	default:
		return out, errLine
	}
	if !wanted(kind == lineState, rest) {
		return out, nil
	}
	o := watch.Observation{At: c.prior}
	if json.Unmarshal(rest, &o) != nil {
		return out, errLine
	}
	return append(out, o.Safe()), nil // an earlier release masked less
}

func (c *codec) advance(ms int64) { c.prior = c.prior.Add(time.Duration(ms) * time.Millisecond) }

func (c *codec) renewal(p pulse, stored int64) watch.Observation {
	l := &watch.Lease{Node: p.node, Seconds: p.seconds, Renewed: c.prior.Add(-time.Duration(p.delay) * time.Millisecond)}
	if p.stamped {
		l.Stored = time.Unix(c.prior.Unix()+stored, 0).UTC()
	}
	return watch.Observation{At: c.prior, Lease: l}
}
