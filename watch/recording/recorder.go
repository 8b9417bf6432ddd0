package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/zstd"

	"kubevitals/watch"
)

// keyEvery trades size, since each key chunk holds the whole state, for the time that a seek takes.
const keyEvery = 45 * time.Minute

// rollingName is the name of the recording in a folder that Continue keeps.
const rollingName = "history"

// usualChunk is the size at which a long list is cut, so that it is never held whole.
const usualChunk = 128 << 10

// parts is how many files the size cap is spread over.
const parts = 8

// A Recorder appends observations to a tape of bounded size. Add and State only
// queue; Flush does the work. It is safe for concurrent use.
type Recorder struct {
	limit int64
	tape  atomic.Pointer[Tape] // as of the last flush

	queue   sync.Mutex
	pending []*item
	keyed   time.Time // of the last state queued
	wanted  bool      // a state is needed before anything more can be kept

	mu      sync.Mutex
	path    string // empty for memory
	next    int    // the suffix of the next file
	parts   []*part
	out     io.Writer
	encoder *zstd.Encoder
	packed  bytes.Buffer
	codec   *codec
	dropped bool
	lock    *flock.Flock
	// failure is why the newest parts are in memory although they should be files. The disk was last tried at tried.
	failure error
	tried   time.Time
}

type item struct {
	watch.Observation
	// alike are further pods that were listed at that same moment.
	alike []*watch.Pod
	state *watch.Snapshot
	// judged, if set, will say whether this place holds a mark.
	judged chan watch.Judgement
}

// InMemory returns a recorder that keeps about limit bytes.
func InMemory(limit int64) *Recorder {
	r := &Recorder{limit: limit, wanted: true}
	r.publish()
	return r
}

// Create records to path, then to path.1, path.2 and so on, and deletes the
// oldest of its own files to stay near limit. It never overwrites a file.
func Create(path string, limit int64) (*Recorder, error) {
	if existing := series(path); len(existing) > 0 {
		return nil, fmt.Errorf("%s already exists; choose another name", existing[0])
	}
	r := InMemory(limit)
	r.path = path
	return r, r.rotate()
}

// Continue adds to the rolling history in dir, which only one process can hold.
func Continue(dir string, limit int64) (*Recorder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	r := InMemory(limit)
	r.path, r.lock = filepath.Join(dir, rollingName), flock.New(filepath.Join(dir, "lock"))
	if held, err := r.lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, errors.New("another kubevitals is writing there")
	}
	for _, name := range series(r.path) {
		r.next = suffix(r.path, name) + 1
		if p, err := openPart(name); err == nil { // one of a later format is left for that version
			r.parts = append(r.parts, p)
		}
	}
	if !r.resume() {
		if err := r.rotate(); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	r.publish()
	return r, nil
}

// resume goes on in the newest file, so that restarts do not multiply files. It
// reports false if that is not whole: a torn chunk would swallow what followed it.
func (r *Recorder) resume() bool {
	if len(r.parts) == 0 {
		return false
	}
	p := r.parts[len(r.parts)-1]
	if whole := len(p.notes) == 0 && p.size > int64(len(signature))+1; !whole || suffix(r.path, p.name) != r.next-1 {
		return false
	}
	f, err := os.OpenFile(p.name, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return false
	}
	p.moveTo(f)
	r.out = f
	return true
}

// Add queues an observation.
func (r *Recorder) Add(o watch.Observation) {
	r.queue.Lock()
	defer r.queue.Unlock()
	if n := len(r.pending); n > 0 && o.Op == watch.Listed && o.Pod != nil {
		last := r.pending[n-1]
		like := last.Observation
		if like.Pod = o.Pod; last.Pod != nil && like == o { // a whole cluster's can wait here, so they must be small
			last.alike = append(last.alike, o.Pod)
			return
		}
	}
	r.pending = append(r.pending, &item{Observation: o})
}

// Reserve keeps a place for the mark of a judgement that is under way. The
// returned function must be called, with nothing if the findings are the same.
func (r *Recorder) Reserve(at time.Time) func(watch.Judgement) {
	judged := make(chan watch.Judgement, 1)
	r.queue.Lock()
	defer r.queue.Unlock()
	r.pending = append(r.pending, &item{Observation: watch.Observation{At: at}, judged: judged})
	return func(j watch.Judgement) { judged <- j }
}

// State offers the snapshot that results from all that has been added. It is kept when one is due.
func (r *Recorder) State(s *watch.Snapshot) {
	r.queue.Lock()
	defer r.queue.Unlock()
	if r.wanted || s.Now.Sub(r.keyed) >= keyEvery {
		r.pending, r.keyed, r.wanted = append(r.pending, &item{state: s}), s.Now, false
	}
}

// Flush writes what is queued. After an error it goes on in memory, and returns that error
// until the disk has taken all that was kept meanwhile.
func (r *Recorder) Flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue.Lock()
	items := r.pending
	r.pending = nil
	r.queue.Unlock()

	if r.failure != nil && time.Since(r.tried) >= retryDiskEvery {
		r.returnToDisk()
	}
	err := r.write(items)
	if err != nil {
		r.leaveDisk(err)
	}
	r.publish()
	if err != nil || r.out != nil && r.full() {
		r.queue.Lock()
		r.wanted = true
		r.queue.Unlock()
	}
	return r.failure
}

// full leaves room in a part for more than its opening state, however large that is.
func (r *Recorder) full() bool {
	p := r.parts[len(r.parts)-1]
	return p.size > max(r.limitOf(p)/parts, 2*p.opening)
}

func (r *Recorder) write(items []*item) (err error) {
	var line []byte
	var flags byte
	lines := 0
	add := func(o watch.Observation, state bool) {
		if err == nil {
			line, err = r.codec.append(line[:0], o, state)
		}
		if err == nil {
			_, err = r.encoder.Write(line)
		}
		lines++
	}
	emit := func() {
		if lines > 0 && err == nil {
			err = r.chunk(flags)
		}
		flags, lines = 0, 0
	}
	for _, it := range items {
		if it.judged != nil {
			it.Judged = <-it.judged
		}
		switch {
		case it.judged != nil && it.Judged == "" && r.codec != nil && it.At.Sub(r.codec.prior) < 10*time.Second:
			// Otherwise the empty mark shows that we were still running.
		case it.state != nil:
			fresh := r.encoder == nil
			emit()
			if err == nil {
				err = r.restart()
			}
			r.codec = newCodec(it.state.Now)
			for _, o := range it.state.Restate() {
				add(o, true)
			}
			flags = flagKey | flagMasked
			if fresh {
				flags |= flagFresh
			}
			emit()
		case r.encoder != nil:
			add(it.Observation, false)
			for _, it.Pod = range it.alike {
				add(it.Observation, false)
			}
			if it.Judged == watch.Began {
				flags |= flagFinding
			}
			if flags != 0 || r.packed.Len() > usualChunk { // a finding's chunk must have its time
				emit()
			}
		}
	}
	emit()
	return err
}

// restart begins a zstd stream, in a new part if this one is full.
func (r *Recorder) restart() (err error) {
	if r.out == nil || r.full() {
		if err := r.rotate(); err != nil {
			return err
		}
	}
	r.packed.Reset()
	if r.encoder == nil {
		r.encoder, err = zstd.NewWriter(&r.packed, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1),
			zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
		return err
	}
	r.encoder.Reset(&r.packed)
	return nil
}

func (r *Recorder) chunk(flags byte) error {
	_, err := r.encoder.Write(r.codec.end(nil))
	if err = errors.Join(err, r.encoder.Flush()); err != nil {
		return err
	}
	data := appendChunk(nil, flags, r.codec.prior, r.packed.Bytes())
	r.packed.Reset()
	if r.packed.Cap() > 4*usualChunk {
		r.packed = bytes.Buffer{}
	}
	if _, err := r.out.Write(data); err != nil {
		return err
	}
	p := r.parts[len(r.parts)-1]
	h, _ := parseHeader(data)
	p.index(h, p.size)
	p.size += int64(len(data))

	r.dropOldest()
	return nil
}

// dropOldest keeps to the size cap. What is only in memory never displaces a file.
func (r *Recorder) dropOldest() {
	newest := r.parts[len(r.parts)-1]
	var total int64
	for i, p := range slices.Backward(r.parts) {
		if p.inMemory() != newest.inMemory() {
			continue
		}
		total += p.size
		if total > r.limitOf(p) && p != newest {
			p.remove()
			r.parts, r.dropped = slices.Delete(r.parts, i, i+1), true
		}
	}
}

// rotate begins a part: a file, unless there is no path or the disk has failed.
func (r *Recorder) rotate() error {
	m := &memory{}
	size, _ := fmt.Fprintf(m, "%s%d\n", signature, format) // memory does not fail
	p := &part{data: m, size: int64(size)}
	r.parts = append(r.parts, p)
	r.out = m
	if r.path == "" || r.failure != nil {
		return nil
	}
	err := r.store(p)
	if diskFull(err) {
		r.failure = err
		r.tried = time.Now()
		return nil
	}
	return err
}

// Tape returns what has been flushed so far, and never waits for the disk. Its
// parts can be read until the size cap drops them, or the recorder is closed.
func (r *Recorder) Tape() *Tape { return r.tape.Load() }

func (r *Recorder) publish() {
	t := newTape(r.parts)
	t.Dropped = r.dropped
	r.tape.Store(t)
}

// Close flushes, and releases the files.
func (r *Recorder) Close() error {
	r.mu.Lock()
	r.tried = time.Time{} // the disk gets a last try
	r.mu.Unlock()
	err := r.Flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.parts {
		err = errors.Join(err, p.data.Close())
	}
	if r.lock != nil {
		err = errors.Join(err, r.lock.Unlock())
	}
	r.parts = nil
	r.out = nil
	r.encoder = nil
	r.path = ""
	r.failure = nil
	r.publish()
	return err
}

// Abandon reports whether the recorder was never given anything, and then removes the file that it began.
func (r *Recorder) Abandon() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.parts) == 0 || !r.keyed.IsZero() {
		return false
	}
	if p := r.parts[len(r.parts)-1]; len(p.segments) == 0 {
		p.remove()
	}
	return true
}
