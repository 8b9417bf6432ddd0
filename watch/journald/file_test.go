package journald_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"kubevitals/watch/journald"
	"kubevitals/watch/journald/journaldtest"
)

var night = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

var ours = []string{"SYSLOG_IDENTIFIER=kubelet", "SYSLOG_IDENTIFIER=kernel", "_SYSTEMD_UNIT=kubelet.service",
	"A=absent"}

var kinds = map[string]uint32{
	"plain": 0, "xz": journald.FlagXZ, "lz4": journald.FlagLZ4, "zstd": journald.FlagZstd | journald.FlagKeyed,
	"compact": journald.FlagZstd | journald.FlagKeyed | journald.FlagCompact,
}

// sample returns a journal of several programs, and the messages of ours.
func sample(flags uint32, entries int) (file []byte, want []string) {
	w := journaldtest.New(flags, 1, int64(entries))
	r := rand.New(rand.NewPCG(uint64(flags), 0))
	for i := range entries {
		program := []string{"kubelet", "kernel", "sshd", "bash"}[r.IntN(4)]
		message := fmt.Sprint("line ", r.IntN(entries), strings.Repeat(" long", []int{0, 0, 0, 300}[r.IntN(4)]))
		unit := map[string]string{"kubelet": "kubelet", "bash": "kubelet", "sshd": "ssh"}[program] + ".service"
		w.Add(night.Add(time.Duration(i)*time.Second), "SYSLOG_IDENTIFIER="+program, "_SYSTEMD_UNIT="+unit,
			"MESSAGE="+message, fmt.Sprint("OTHER=", i))
		if program != "sshd" {
			want = append(want, message)
		}
	}
	return w.Bytes, want
}

func messagesOf(entries []journald.Entry) (all []string) {
	for _, e := range entries {
		all = append(all, e.Message)
	}
	return all
}

func read(file []byte, most int) (messages []string, damaged int, err error) {
	f, err := journald.Open(journald.Local(bytes.NewReader(file)))
	if err != nil {
		return nil, 0, err
	}
	offsets, _, err := f.Find(ours, most)
	for batch := range slices.Chunk(offsets, journald.Batch) {
		entries, err := f.Read(batch)
		if err != nil {
			return messages, f.Damaged, err
		}
		messages = append(messages, messagesOf(entries)...)
	}
	return messages, f.Damaged, err
}

func TestEachKindOfFileGivesItsLastEntries(t *testing.T) {
	for name, flags := range kinds {
		file, want := sample(flags, 400)
		for _, most := range []int{1, 5, 6, 100, len(want) - 1, len(want), 1000} {
			got, damaged, err := read(file, most)
			if err != nil || damaged > 0 || !slices.Equal(got, want[max(0, len(want)-most):]) {
				t.Errorf("%s, the last %d: got %d, %d damaged, %v", name, most, len(got), damaged, err)
			}
		}
	}
}

func TestTheListsOfManyProgramsAreEachFollowedToTheirEnd(t *testing.T) {
	w := journaldtest.New(kinds["compact"], 1, 100)
	total := 0
	var matches []string
	for i := range 7 {
		matches = append(matches, fmt.Sprint("SYSLOG_IDENTIFIER=p", i))
		for range 4 << i { // so that their chains of arrays end at different depths
			w.Add(night, matches[i], "MESSAGE=line")
			total++
		}
	}
	for range 100 { // the order in which they are followed varies
		f, err := journald.Open(journald.Local(bytes.NewReader(w.Bytes)))
		if err != nil {
			t.Fatal(err)
		}
		if offsets, _, err := f.Find(matches, total); err != nil || f.Damaged > 0 || len(offsets) != total {
			t.Fatalf("got %d of %d entries, %d damaged, %v", len(offsets), total, f.Damaged, err)
		}
	}
}

func TestItReadsWhatJournalctlReads(t *testing.T) {
	if _, err := exec.LookPath("journalctl"); err != nil {
		if os.Getenv("KUBEVITALS_LAB") == "required" {
			t.Fatal(err)
		}
		t.Skip("this needs journalctl, from systemd 252 or later")
	}
	files := map[string][]byte{"real": realFile(t)}
	for name, flags := range kinds {
		files[name], _ = sample(flags, 400)
	}
	for name, file := range files {
		path := filepath.Join(t.TempDir(), journald.Current)
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		args := append([]string{"--file", path, "--all", "--output=json"}, strings.Fields(strings.Join(ours, " + "))...)
		out, err := exec.Command("journalctl", args...).Output()
		if err != nil {
			t.Fatal(name, err)
		}
		var want []string
		for line := range bytes.Lines(out) {
			var e struct{ MESSAGE string }
			if err := json.Unmarshal(line, &e); err != nil {
				t.Fatal(name, err)
			}
			want = append(want, e.MESSAGE)
		}
		if got, _, err := read(file, 100_000); err != nil || len(want) < 100 || !slices.Equal(got, want) {
			t.Errorf("%s: got %d entries and %v; journalctl has %d", name, len(got), err, len(want))
		}
	}
}

// realFile was written by systemd 252 on one of the lab's machines.
func realFile(t *testing.T) []byte {
	packed, err := os.ReadFile("testdata/system.journal.zst")
	if err != nil {
		t.Fatal(err)
	}
	file, err := zstd.DecodeTo(nil, packed)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAFileThatIsCutOffGivesWhatCameBefore(t *testing.T) {
	file, want := sample(kinds["compact"], 400)
	got, damaged, err := read(file[:len(file)*3/4], 1000)
	if err != nil || damaged == 0 || len(got) < len(want)/2 || !slices.Equal(got, want[:len(got)]) {
		t.Errorf("got %d of %d, %d damaged, %v", len(got), len(want), damaged, err)
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	file, _ := sample(0, 1)
	newer := slices.Clone(file)
	newer[journald.HeaderFlags] = 1 << 5
	for want, file := range map[string][]byte{
		"not a journal": []byte("hello"), "cut off": file[:100], "newer format": newer,
		"header is damaged": append([]byte(journald.Signature), make([]byte, 500)...),
	} {
		if _, _, err := read(file, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// Whatever is overwritten, reading ends, and finds no more than it was asked for.
func TestDamageAnywhere(t *testing.T) {
	for name, flags := range kinds {
		whole, want := sample(flags, 60)
		r := rand.New(rand.NewPCG(1, uint64(flags)))
		kept := 0
		const rounds = 100
		for range rounds {
			file := slices.Clone(whole)
			for range 20 {
				file[journald.HeaderSize+r.IntN(len(file)-journald.HeaderSize)] = byte(r.Uint32())
			}
			got, _, err := read(file, len(want))
			kept += len(got)
			if err != nil || len(got) > len(want) {
				t.Fatalf("%s: got %d, %v", name, len(got), err)
			}
		}
		if kept < rounds*len(want)*3/4 {
			t.Errorf("%s: a little damage leaves only %d of %d entries", name, kept/rounds, len(want))
		}
	}
}

// maxValue is the length to which the reader cuts a field.
const maxValue = 16 << 10

func FuzzFile(f *testing.F) {
	for _, flags := range kinds {
		file, _ := sample(flags, 8)
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		got, _, _ := read(file, 50)
		if len(got) > 50 || slices.ContainsFunc(got, func(m string) bool { return len(m) > maxValue }) {
			t.Errorf("got %d entries, or one that is too long", len(got))
		}
	})
}
