package journald_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"kubevitals/watch/journald"
)

func TestAnySpanOfThePastIsReadAcrossFilesAndBoots(t *testing.T) {
	for name, flags := range kinds {
		random := rand.New(rand.NewPCG(1, 2))
		m := newMachine(flags)
		var times []time.Time
		for i := range 6000 {
			m.log(time.Duration(random.IntN(20))*time.Second, "kubelet")
			m.log(0, "audit")
			times = append(times, m.now)
			if i%900 == 899 {
				m.rotate(random.IntN(2) == 0)
			}
		}
		for range 30 {
			until := times[random.IntN(len(times))].Add(time.Duration(random.IntN(3)-1) * time.Second)
			tail := newTail()
			if err := tail.ReadUntil(m.folder(), until); err != nil {
				t.Fatal(err)
			}
			first := slices.IndexFunc(times, func(at time.Time) bool { return !at.Before(until.Add(-tail.Span)) })
			count := 0
			for first+count < len(times) && !times[first+count].After(until) {
				count++
			}
			// The end of an earlier boot may come before the span.
			got := messagesOf(tail.Entries)
			if len(got) < count || len(got) > count+30 || !slices.Equal(got[len(got)-count:], m.written[first:first+count]) {
				t.Fatalf("%s: up to %v, got %d entries, want %d", name, until, len(got), count)
			}
		}
	}
}

func TestASpanInTheMiddleOfALargeJournalCostsLittle(t *testing.T) {
	m := newMachine(kinds["compact"])
	for len(m.Bytes) < 32<<20 {
		m.log(time.Second, "kubelet")
	}
	tail := &journald.Tail{Matches: ours, Span: time.Minute, Budget: 256 << 10}
	err := tail.ReadUntil(m.folder(), night.Add(time.Hour))
	if got := messagesOf(tail.Entries); err != nil || tail.Truncated || !slices.Equal(got, m.written[3539:3600]) {
		t.Errorf("got %d entries: %v", len(got), err)
	}
	t.Logf("%d kB in %d round trips", m.fetched>>10, m.trips)
}
