package journald_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/watch/journald"
	"kubevitals/watch/journald/journaldtest"
)

// rangeOverhead is what the reader charges to its budget for each range, beyond the range's own bytes.
const rangeOverhead = 200

// A machine writes a journal, and counts what is fetched of it.
type machine struct {
	*journaldtest.Writer
	now            time.Time
	archives       map[string][]byte
	written        []string
	fetched, trips int64
}

func newMachine(flags uint32) *machine {
	return &machine{Writer: journaldtest.New(flags, 0, 1<<18), now: night, archives: map[string][]byte{}}
}

func (m *machine) log(after time.Duration, program string) {
	m.now = m.now.Add(after)
	message := fmt.Sprint(m.now.UnixMicro(), strings.Repeat(" word", 50))
	// journald adds about as many fields.
	m.Add(m.now, append(strings.Fields("A=1 B=1 C=1 D=1 E=1 F=1 G=1 H=1 I=1 J=1 K=1 L=1 M=1 N=1 O=1 P=1"),
		"SYSLOG_IDENTIFIER="+program, "MESSAGE="+message)...)
	if program == "kubelet" {
		m.written = append(m.written, message)
	}
}

// rotate starts a new file. A crash also starts a new boot.
func (m *machine) rotate(crash bool) {
	name := fmt.Sprintf("system@%032x-%016x-%016x.journal", 1, 1, m.now.UnixMicro())
	boot := m.Boot
	if crash {
		name = fmt.Sprintf("system@%016x-%016x.journal~", m.now.UnixMicro(), 1)
		boot++
	}
	m.archives[name] = m.Bytes
	m.Writer = journaldtest.New(kinds["compact"], byte(len(m.archives)), 1000)
	m.Boot = boot
}

func (m *machine) folder() journald.Folder {
	return journald.Folder{
		List: func() ([]string, error) { return append(slices.Collect(maps.Keys(m.archives)), journald.Current), nil },
		Open: func(name string) journald.Source {
			file := m.archives[name]
			if name == journald.Current {
				file = m.Bytes
			}
			return func(ranges []journald.Range) ([][]byte, error) {
				for _, r := range ranges {
					m.fetched += r.Size + rangeOverhead
				}
				m.trips++
				return journald.Local(bytes.NewReader(file))(ranges)
			}
		},
	}
}

func (m *machine) update(t *testing.T, tail *journald.Tail) []string {
	t.Helper()
	m.fetched = 0
	m.trips = 0
	if err := tail.Update(m.folder()); err != nil || m.fetched > tail.Budget {
		t.Fatalf("%v, after %d bytes", err, m.fetched)
	}
	return messagesOf(tail.Entries)
}

func newTail() *journald.Tail {
	return &journald.Tail{Matches: ours, Span: 10 * time.Minute, Budget: 4 << 20}
}

func TestTheEndOfALargeJournalCostsLittle(t *testing.T) {
	for _, name := range []string{"plain", "compact"} {
		m := newMachine(kinds[name])
		for len(m.Bytes) < 128<<20 { // four lines a second of ours, among four times as many of another program
			m.log(250*time.Millisecond, "kubelet")
			for range 4 {
				m.log(0, "audit")
			}
		}
		tail := newTail()
		if got := m.update(t, tail); tail.Truncated || !slices.Equal(got, m.written[len(m.written)-2401:]) {
			t.Errorf("%s: got %d entries", name, len(got))
		}
		t.Logf("%s: %d kB in %d round trips", name, m.fetched>>10, m.trips)
		m.log(time.Second, "kubelet")
		if got := m.update(t, tail); got[len(got)-1] != m.written[len(m.written)-1] || m.fetched > 16<<10 {
			t.Errorf("%s: one more line cost %d bytes", name, m.fetched)
		}
	}
}

func TestPastItsBudgetItKeepsTheNewest(t *testing.T) {
	m := newMachine(kinds["compact"])
	tail := newTail()
	tail.Budget = 256 << 10
	for range 2 {
		for range 2000 {
			m.log(time.Millisecond, "kubelet")
		}
		got := m.update(t, tail)
		if !tail.Truncated || len(got) < 100 || !slices.Equal(got, m.written[len(m.written)-len(got):]) {
			t.Errorf("got %d entries, and cut is %v", len(got), tail.Truncated)
		}
	}
}

func TestItReachesTheEndOfThePreviousBootHoweverLongAgo(t *testing.T) {
	m := newMachine(kinds["compact"])
	for boot := range 3 {
		for range []int{500, 500, 30}[boot] {
			m.log(time.Second, "kubelet")
		}
		m.rotate(boot < 2)
		m.now = m.now.Add([]time.Duration{time.Hour, 5 * time.Hour, 0}[boot])
	}
	if got := m.update(t, newTail()); !slices.Equal(got, m.written[len(m.written)-30-201:]) {
		t.Errorf("got %d entries", len(got))
	}
}

func TestFollowingGivesWhatReadingAfreshDoes(t *testing.T) {
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		m := newMachine(kinds["compact"])
		tail := newTail()
		for round := range 20 {
			for range r.IntN(150) {
				m.log(time.Duration(r.IntN(3000))*time.Millisecond, []string{"kubelet", "sshd"}[r.IntN(2)])
			}
			if r.IntN(8) == 0 {
				m.rotate(r.IntN(2) == 0)
			}
			m.log(time.Second, "kubelet")
			followed := m.update(t, tail)
			fresh := m.update(t, newTail())
			if !slices.Equal(followed, fresh) || !slices.Equal(fresh, m.written[len(m.written)-len(fresh):]) {
				t.Fatalf("seed %d, round %d: followed %d entries, and read %d", seed, round, len(followed), len(fresh))
			}
		}
	}
}

func TestMergeFollowsTheUptimeWithinABoot(t *testing.T) {
	entry := func(message string, boot byte, uptime, clock time.Duration) journald.Entry {
		return journald.Entry{Message: message, Boot: [16]byte{boot}, Uptime: uptime, Time: night.Add(clock)}
	}
	got := journald.Merge(
		[]journald.Entry{entry("a", 1, 5, 50), entry("d", 2, 2, 90)},
		[]journald.Entry{entry("b", 1, 6, 10), entry("c", 2, 1, 95)})
	if !slices.Equal(messagesOf(got), []string{"a", "b", "c", "d"}) {
		t.Errorf("got %v", messagesOf(got))
	}
}
