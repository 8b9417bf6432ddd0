package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubevitals/diagnose/apply"
	"kubevitals/ui/alert"
	"kubevitals/ui/settings"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo"
	"kubevitals/watch/process"
	"kubevitals/watch/recording"
	"kubevitals/watch/words"
)

// maxPaused is how many contexts that are not being watched keep their history in memory.
const maxPaused = 4

// Options say where the sessions' observations come from, and what is done with them.
type Options struct {
	// The source is the file From, or the Demo, or else the kubeconfig that Flags select.
	Flags *genericclioptions.ConfigFlags
	Demo  bool
	From  string
	Stdin io.Reader
	// Tape is the content of From, if that file has been opened already.
	Tape *recording.Tape

	ReadOnly bool
	// Grace, if set, is the node grace period to assume.
	Grace    time.Duration
	Settings *settings.Settings
	// Need, if set, is all that the first load of a cluster asks for.
	Need *Need
	// IsWatched is set if a person watches the screen, for whom the demo opens on its tour.
	IsWatched bool
	// Alert turns the findings into alerts, for the bell and for the notifyCommand in the settings.
	Alert bool
	// KeepHistory records the observations, so that the dashboard can move through time: in HistoryDir, or else in memory.
	KeepHistory bool
	HistoryDir  string
	// Recorder, if set, records the observations in place of KeepHistory.
	Recorder *recording.Recorder
	// LendTerminal gives the terminal to the login plugin of the context in front, while run lasts.
	LendTerminal func(run func())
}

// A Hub opens sessions by context name. It is safe for concurrent use.
type Hub struct {
	Options
	// FirstContext is the context to begin with, and Contexts are all that can be opened.
	FirstContext string
	Contexts     []string
	// Changed is signalled when any session has a newer diagnosis.
	Changed chan struct{}
	// Alerts carries trouble that has just begun or worsened. An event that nobody is ready for is dropped.
	Alerts chan alert.Event

	ctx    context.Context
	cancel context.CancelFunc
	// findTarget says how to reach a context. It is nil if the source is a file.
	findTarget func(name string) (login.Target, error)
	undoLog    *apply.UndoLog
	// loginTurn lets only one login plugin run at a time.
	loginTurn chan struct{}
	// inFront names the context that the user is looking at.
	inFront atomic.Pointer[string]
	// closing counts the sessions that are being closed in the background.
	closing sync.WaitGroup

	mu       sync.Mutex
	sessions []*Session // the most recently opened last
}

// NewHub reads the kubeconfig or the file. It does not touch the network.
func NewHub(o Options) (*Hub, error) {
	h := &Hub{
		Options: o, Changed: make(chan struct{}, 1), Alerts: make(chan alert.Event, 1),
		loginTurn: make(chan struct{}, 1), undoLog: UndoLog(),
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	switch {
	case o.From != "":
		s, err := newFileSession(o)
		if err != nil {
			return nil, err
		}
		h.FirstContext = s.Name
		h.Contexts = []string{s.Name}
		h.sessions = []*Session{s}
	case o.Demo:
		// What is done to the demo stays out of the real undo log and history.
		h.undoLog.Dir, _ = os.MkdirTemp("", "kubevitals-demo-") // If there is no folder, each fix says so.
		h.HistoryDir = ""
		h.FirstContext = cmp.Or(*o.Flags.Context, words.Either(o.IsWatched, demo.Tour, demo.Default))
		h.Contexts = demo.Contexts()
		h.findTarget = func(name string) (login.Target, error) { return demo.Start(h.ctx, name) }
	default:
		kubeconfig, err := login.ReadKubeconfig(o.Flags)
		if err != nil {
			return nil, err
		}
		h.FirstContext = kubeconfig.Current
		h.Contexts = kubeconfig.Contexts
		h.findTarget = kubeconfig.Target
	}
	return h, nil
}

// Describe says in a few words what a context is: for the demo what happens in it, and else how the settings mark it.
func (h *Hub) Describe(context string) string {
	if h.Demo {
		return demo.Describe(context)
	}
	readOnly, production := h.Settings.Safeguards(context)
	return strings.TrimSpace(words.Either(production, "production ", "") + words.Either(readOnly, "read-only", ""))
}

// Narration is what the demo's tour tells its viewer at that time. It is empty for any other session.
func (s *Session) Narration(now time.Time) string {
	if !s.options.Demo || s.Name != demo.Tour {
		return ""
	}
	return demo.Narration(now.Sub(s.Latest().Began))
}

// UndoLog returns the log of the changes that this user has made to any cluster.
func UndoLog() *apply.UndoLog { return &apply.UndoLog{Dir: settings.StateDir("journal")} }

// Open returns the context's session, and has it watch. It does not wait for the cluster.
func (h *Hub) Open(name string) (*Session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var s *Session
	i := slices.IndexFunc(h.sessions, func(s *Session) bool { return s.Name == name })
	switch {
	case i >= 0:
		s = h.sessions[i]
		h.sessions = slices.Delete(h.sessions, i, i+1)
	case h.findTarget == nil:
		return nil, fmt.Errorf("%s holds only the context %s", h.From, h.FirstContext)
	default:
		target, err := h.findTarget(name)
		if err != nil {
			return nil, err
		}
		s = h.newLiveSession(target)
	}
	h.sessions = append(h.sessions, s)
	s.resume(h.ctx)
	return s, nil
}

// OpenInFront is Open for the context that the user is looking at. Only that context's login plugin may prompt.
func (h *Hub) OpenInFront(name string) (*Session, error) {
	previous := h.inFront.Swap(&name)
	s, err := h.Open(name)
	if err != nil {
		h.inFront.Store(previous)
		return nil, err
	}
	h.inFront.Store(&s.Name)
	if previous != nil && s.IsLive() {
		s.Reconnect() // Its login plugin may have been waiting for the terminal.
	}
	return s, nil
}

// isInFront reports whether the user is looking at the context. An empty name in front is the kubeconfig's default.
func (h *Hub) isInFront(context string) bool {
	name := h.inFront.Load()
	if name == nil {
		return false
	}
	return *name == context || *name == ""
}

func (h *Hub) newLiveSession(target login.Target) *Session {
	readOnly, production := h.Settings.Safeguards(append([]string{target.Context}, target.Aliases...)...)
	options := cluster.Options{ReadOnly: readOnly || h.ReadOnly, Grace: h.Grace, LoginTurn: h.loginTurn}
	if h.LendTerminal != nil {
		options.Terminal = func(run func()) {
			if h.isInFront(target.Context) {
				h.LendTerminal(run)
			}
		}
	}
	var first *firstLoad
	if h.Need != nil {
		first = newFirstLoad(h.Need)
		options.Scope = first.Scope
	}
	s := &Session{
		Name: target.Context, Title: cmp.Or(target.Title, target.Context), Kubeconfig: target.Kubeconfig,
		conn: cluster.Open(target, options), contextNamespace: target.Namespace, allContexts: h.Contexts,
		options: h.Options, firstLoad: first,
		changed: h.Changed, urgent: make(chan struct{}, 1), history: watch.NewHistory(),
		alerts: h.Alerts, everLive: map[watch.Stream]bool{},
		lookout: lookout{further: make(chan struct{}, 1)}, metricsFailures: metricsFailures{byWhat: map[string]string{}},
	}
	s.Fixer = &apply.Fixer{
		Config: s.conn.Config, Latest: s.Latest, UndoLog: h.undoLog, ReadOnly: options.ReadOnly, Production: production,
	}
	command := h.Settings.NotifyCommand(target.Context)
	if command != nil && h.Alert && !h.Demo { // The demo must wake nobody.
		isRecorder := h.Recorder != nil
		stateFile := alert.StateFile(settings.StateDir("alerts"), target.Context, target.Server, command, isRecorder)
		s.pager = alert.NewPager(s.Title, command, stateFile)
	}
	return s
}

// Draining lists the sessions in which a drain still has pods to evict.
func (h *Hub) Draining() []*Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	var draining []*Session
	for _, s := range h.sessions {
		if slices.ContainsFunc(s.Drains(), Drain.Evicting) {
			draining = append(draining, s)
		}
	}
	return draining
}

// KeepOnly pauses every session but the named one and those in which a drain is running. It does not wait.
// Beyond maxPaused, it closes the paused sessions that were opened longest ago. The demo keeps them all.
func (h *Hub) KeepOnly(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	paused := 0
	for i, s := range slices.Backward(h.sessions) {
		if s.Name == name || slices.ContainsFunc(s.Drains(), Drain.Running) {
			continue
		}
		s.pause("you were looking at another context")
		paused++
		if paused > maxPaused && !h.Demo {
			h.sessions = slices.Delete(h.sessions, i, i+1)
			h.closing.Go(process.Guard(func() { _ = s.close() })) // An error costs only that session's history.
		}
	}
}

// ConfineToNamespace starts the session again, for a user whose rights end at a namespace.
func (h *Hub) ConfineToNamespace(s *Session, namespace string) {
	s.pause("you chose another namespace")
	s.conn.SetFallbackNamespace(namespace)
	s.resume(h.ctx)
}

// Drop ends a session, and waits until it has ended.
func (h *Hub) Drop(s *Session) {
	h.mu.Lock()
	h.sessions = slices.DeleteFunc(h.sessions, func(other *Session) bool { return other == s })
	h.mu.Unlock()
	_ = s.close() // An error costs only that session's history.
}

// Close ends every session.
func (h *Hub) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cancel()
	var errs []error
	for _, s := range h.sessions {
		errs = append(errs, s.close())
	}
	h.sessions = nil
	h.closing.Wait()
	if h.Demo && h.undoLog.Dir != "" {
		errs = append(errs, os.RemoveAll(h.undoLog.Dir))
	}
	return errors.Join(errs...)
}
