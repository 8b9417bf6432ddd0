package ui

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/ui/internal/session"
)

// Playing moves a sixtieth of the window, four times a second.
const playTick = 250 * time.Millisecond

// A traveller gives the builder the diagnosis of the moment that a view shows.
type traveller struct {
	session *session.Session
	player  *session.Player
	at      time.Time
	last    *diagnose.Diagnosis
}

func (t *traveller) diagnosis(v view) *diagnose.Diagnosis {
	if v.at.IsZero() {
		t.close()
		return v.session.Latest()
	}
	if t.player == nil || t.session != v.session || v.at.After(t.player.Tape.To) {
		t.close()
		t.session, t.player = v.session, v.session.Player()
		if t.player == nil {
			return v.session.Latest()
		}
	}
	if t.last == nil || !t.at.Equal(v.at) {
		t.at, t.last = v.at, t.player.At(v.at)
	}
	return t.last
}

func (t *traveller) close() {
	if t.player != nil {
		t.player.Close()
	}
	*t = traveller{}
}

// moment is the time on screen, or about to be.
func (d *dashboard) moment() time.Time { return cmp.Or(d.at, d.session.Latest().Now) }

// travel goes to that moment, within what has been recorded. Zero is now.
func (d *dashboard) travel(to time.Time) {
	tape := d.session.Flushed()
	switch {
	case to.IsZero() || !to.Before(d.session.Latest().Now):
		to, d.playing = time.Time{}, false
	case tape == nil || !tape.To.After(tape.From):
		to = time.Time{}
		d.say("There is no earlier moment on record.")
	case to.Before(tape.From):
		to = tape.From.Add(min(time.Second, tape.To.Sub(tape.From)))
		d.say("The record begins here%s.", either(tape.Dropped, "; what came before is beyond its size limit", ""))
	}
	d.at = to
}

func (d *dashboard) step(key string) {
	d.playing = false
	d.travel(d.moment().Add(either(key == "]", d.window, -d.window) / 30))
}

func (d *dashboard) play() {
	if d.playing && d.frame.at.Equal(d.at) && time.Since(d.played) >= playTick {
		d.played = time.Now()
		d.travel(d.at.Add(d.window / 60))
		d.refresh()
	}
}

func (d *dashboard) jump(key string) {
	var moments []time.Time
	if tape := d.session.Flushed(); tape != nil {
		moments = tape.Findings
	}
	i, exact := slices.BinarySearchFunc(moments, d.moment(), time.Time.Compare)
	if key == "{" {
		i--
	} else if exact {
		i++
	}
	d.playing = false
	if i < 0 || i >= len(moments) {
		d.say("No finding began %s this moment.", either(key == "{", "before", "after"))
		return
	}
	d.travel(moments[i])
}

func (d *dashboard) goTo(argument string) error {
	end := d.session.Latest().Now.Local()
	for _, layout := range []string{"15:04", time.TimeOnly, "2006-01-02 15:04", time.DateTime, time.RFC3339} {
		t, err := time.ParseInLocation(layout, argument, time.Local)
		if err != nil {
			continue
		}
		if t.Year() == 0 { // the last time that the clock said so
			t = time.Date(end.Year(), end.Month(), end.Day(), t.Hour(), t.Minute(), t.Second(), 0, time.Local)
			if t.After(end) {
				t = t.AddDate(0, 0, -1)
			}
		}
		d.travel(t)
		return nil
	}
	return errors.New("give a time, as in :at 03:12 or :at 2026-01-02 03:12")
}
