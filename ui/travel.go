package ui

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch/words"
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

func (t *traveller) diagnosis(v frame.View) *diagnose.Diagnosis {
	if v.At.IsZero() {
		t.close()
		return v.Session.Latest()
	}
	if t.player == nil || t.session != v.Session || v.At.After(t.player.Tape.To) {
		t.close()
		t.session, t.player = v.Session, v.Session.Player()
		if t.player == nil {
			return v.Session.Latest()
		}
	}
	if t.last == nil || !t.at.Equal(v.At) {
		t.at, t.last = v.At, t.player.At(v.At)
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
func (d *dashboard) moment() time.Time { return cmp.Or(d.At, d.Session.Latest().Now) }

// travel goes to that moment, within what has been recorded. Zero is now.
func (d *dashboard) travel(to time.Time) {
	tape := d.Session.FlushedTape()
	switch {
	case to.IsZero() || !to.Before(d.Session.Latest().Now):
		to, d.Playing = time.Time{}, false
	case tape == nil || !tape.To.After(tape.From):
		to = time.Time{}
		d.Say("There is no earlier moment on record.")
	case to.Before(tape.From):
		to = tape.From.Add(min(time.Second, tape.To.Sub(tape.From)))
		d.Say("The record begins here%s.", words.Either(tape.Dropped, "; what came before is beyond its size limit", ""))
	}
	d.At = to
}

func (d *dashboard) step(key string) {
	d.Playing = false
	d.travel(d.moment().Add(words.Either(key == "]", d.Window, -d.Window) / 30))
}

func (d *dashboard) play() {
	// By the time that has passed, so that a slow frame cannot keep it from ever reaching the present.
	if ticks := float64(time.Since(d.played)) / float64(playTick); d.Playing && d.frame.At.Equal(d.At) && ticks >= 1 {
		d.played = time.Now()
		d.travel(d.At.Add(time.Duration(ticks * float64(d.Window/60))))
		d.refresh()
	}
}

func (d *dashboard) jump(key string) {
	var moments []time.Time
	if tape := d.Session.FlushedTape(); tape != nil {
		moments = tape.Findings
	}
	i, exact := slices.BinarySearchFunc(moments, d.moment(), time.Time.Compare)
	if key == "{" {
		i--
	} else if exact {
		i++
	}
	d.Playing = false
	if i < 0 || i >= len(moments) {
		d.Say("No finding began %s this moment.", words.Either(key == "{", "before", "after"))
		return
	}
	d.travel(moments[i])
}

func (d *dashboard) goTo(argument string) error {
	t, ok := report.ParseTime(argument, d.Session.Latest().Now.Local())
	if !ok {
		return errors.New("give a time, as in :at 03:12 or :at 2026-01-02 03:12")
	}
	d.travel(t)
	return nil
}
