package nodelog

import (
	"testing"
	"time"
)

func TestTheYearIsTheOneThatTheFileStates(t *testing.T) {
	line := func(date string) string { return date + " 10:00:00 a kubelet[1]: working\n" }
	const dated = `Mar  5 10:00:00 a containerd[2]: time="2021-03-05T10:00:00Z" level=info msg="working"` + "\n"
	for want, files := range map[string][]string{
		"2026-03-05 2026-03-05": {line("Mar  5")},
		"2025-06-05 2025-06-05": {line("Jun  5")}, // not in the future
		"2024-02-29 2024-03-01": {line("Feb 29") + line("Mar  1")},
		"2025-05-30 2025-06-09": {line("May 30") + line("Jun  9")},
		"2020-12-31 2021-01-01": {
			"-- Logs begin at Tue 2019-01-01 09:00:00 UTC, end at Fri 2021-01-01 10:02:00 UTC. --\n" + line("Dec 31") +
				line("Jan  1"),
		},
		"2019-12-31 2019-12-31": {"-- Journal begins at Fri 2019-02-01 09:00:00 UTC. --\n" + line("Dec 31")},
		"2021-03-04 2021-03-06": {line("Mar  4") + dated + line("Mar  6")},
		"2021-03-03 2021-03-05": {line("Mar  3"), dated},
	} {
		l := readAll(t, files...)[0]
		if got := l.From.Format(time.DateOnly) + " " + l.To.Format(time.DateOnly); got != want {
			t.Errorf("%q gives %s, want %s", files, got, want)
		}
	}
}

func TestOnlyTheTimeOfWritingTellsAZone(t *testing.T) {
	const text = "Mar  4 10:00:00 a kubelet[1]: working\n"
	stamped := time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct{ written, read, want time.Time }{
		"quiet for an hour":  {stamped, stamped.Add(time.Hour), stamped},
		"nothing to tell by": {time.Time{}, stamped.Add(time.Hour), stamped},
		"in India":           {stamped.Add(-330 * time.Minute), stamped, stamped.Add(-330 * time.Minute)},
	} {
		l, err := Facts("a", []Part{{Text: []byte(text), Written: c.written}}, c.read)
		if err != nil || !l.To.Equal(c.want) {
			t.Errorf("%s: got %v, %v", name, l.To, err)
		}
	}
}
