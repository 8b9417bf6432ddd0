package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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
	"kubevitals/watch/recording"
)

// maxKept is how many contexts that are not being watched keep their history in memory.
const maxKept = 4

// Options say where the sessions' observations come from, and what is done with them.
type Options struct {
	// The source is Demo, or From, or else the kubeconfig that Flags select.
	Flags *genericclioptions.ConfigFlags
	Demo  bool
	From  string
	Stdin io.Reader
	// Tape is set if From has been opened already.
	Tape *recording.Tape

	ReadOnly bool
	Grace    time.Duration
	Settings *settings.Settings
	// Alert follows the findings for the bell, and for the command in the settings.
	Alert bool
	// Rewind records, so that the dashboard can move through time: in HistoryDir, or else in memory.
	Rewind     bool
	HistoryDir string
	// Recorder, if set, takes the observations instead.
	Recorder *recording.Recorder
	// LendTerminal lends the terminal to the login plugin of the context in front.
	LendTerminal func(run func())
}

// A Hub opens sessions by context name. It is safe for concurrent use.
type Hub struct {
	Options
	// FirstContext is the context to begin with.
	FirstContext string
	Contexts     []string
	// Changed is signalled when any session has a newer diagnosis.
	Changed chan struct{}
	// Alerts has trouble that has just begun or worsened. What nobody is ready for is dropped.
	Alerts chan alert.Event

	ctx     context.Context
	cancel  context.CancelFunc
	target  func(name string) (login.Target, error)
	journal *apply.Journal
	turn    chan struct{}
	front   atomic.Pointer[string]
	closing sync.WaitGroup

	mu       sync.Mutex
	sessions []*Session // the most recently opened last
}

// NewHub reads the kubeconfig or the file. It does not touch the network.
func NewHub(o Options) (*Hub, error) {
	h := &Hub{
		Options: o, Changed: make(chan struct{}, 1), Alerts: make(chan alert.Event, 1), turn: make(chan struct{}, 1),
		journal: &apply.Journal{Dir: settings.StateDir("journal")},
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	switch {
	case o.From != "":
		tape := o.Tape
		if tape == nil {
			var err error
			if tape, err = OpenFile(o.From, o.Stdin); err != nil {
				return nil, err
			}
		}
		s := &Session{tape: tape, options: o}
		player := s.Player()
		defer player.Close()
		s.latest.Store(player.At(tape.To))
		server := s.Latest().Server
		s.Name, s.Title, s.notes = server.Context, server.Name(), tape.Notes()
		h.FirstContext, h.Contexts, h.sessions = s.Name, []string{s.Name}, []*Session{s}
	case o.Demo:
		// What is done to the demo stays out of the real journal and history.
		h.journal.Dir, _ = os.MkdirTemp("", "kubevitals-demo-") // without one, fixes say so
		h.FirstContext, h.Contexts, h.HistoryDir = cmp.Or(*o.Flags.Context, demo.Default), demo.Contexts(), ""
		h.target = func(name string) (login.Target, error) { return demo.Start(h.ctx, name) }
	default:
		kubeconfig, err := login.ReadKubeconfig(o.Flags)
		if err != nil {
			return nil, err
		}
		h.FirstContext, h.Contexts, h.target = kubeconfig.Current, kubeconfig.Contexts, kubeconfig.Target
	}
	return h, nil
}

// Open returns the context's session, watching. It does not wait for the cluster.
func (h *Hub) Open(name string) (*Session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var s *Session
	if i := slices.IndexFunc(h.sessions, func(s *Session) bool { return s.Name == name }); i >= 0 {
		s = h.sessions[i]
		h.sessions = slices.Delete(h.sessions, i, i+1)
	} else if h.target == nil {
		return nil, fmt.Errorf("%s holds only the context %s", h.From, h.FirstContext)
	} else {
		target, err := h.target(name)
		if err != nil {
			return nil, err
		}
		s = h.newSession(target)
	}
	h.sessions = append(h.sessions, s)
	s.resume(h.ctx)
	return s, nil
}

// OpenInFront is Open for the context that the user is looking at: the only one that may prompt.
func (h *Hub) OpenInFront(name string) (*Session, error) {
	was := h.front.Swap(&name)
	s, err := h.Open(name)
	if err != nil {
		h.front.Store(was)
		return nil, err
	}
	h.front.Store(&s.Name)
	if was != nil && s.Conn != nil {
		s.Conn.Retry() // its plugin may have been waiting for the terminal
	}
	return s, nil
}

func (h *Hub) newSession(target login.Target) *Session {
	readOnly, production := h.Settings.Safeguards(append([]string{target.Context}, target.Aliases...)...)
	options := cluster.Options{ReadOnly: readOnly || h.ReadOnly, Grace: h.Grace, Turn: h.turn}
	if h.LendTerminal != nil {
		options.Terminal = func(run func()) {
			if front := h.front.Load(); front != nil && (*front == target.Context || *front == "") {
				h.LendTerminal(run)
			}
		}
	}
	s := &Session{
		Name: target.Context, Title: cmp.Or(target.Title, target.Context), Kubeconfig: target.Kubeconfig,
		Conn:    cluster.Open(target, options),
		options: h.Options, changed: h.Changed, wake: make(chan struct{}, 1), history: watch.NewHistory(),
		everLive: map[watch.Stream]bool{}, contexts: h.Contexts,
	}
	// The demo must wake nobody.
	if command := h.Settings.NotifyCommand(target.Context); h.Alert && !h.Demo && command != nil {
		stateFile := alert.StateFile(settings.StateDir("alerts"), target.Context, target.Server, command,
			h.Recorder != nil)
		s.pager = alert.NewPager(s.Title, command, stateFile)
	}
	s.alerts = h.Alerts
	s.Fixer = &apply.Fixer{
		Config: s.Conn.Config, Latest: s.Latest, Journal: h.journal, ReadOnly: options.ReadOnly, Production: production,
	}
	return s
}

// Draining lists the sessions in which a drain still has pods to evict.
func (h *Hub) Draining() []*Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.sessions), func(s *Session) bool {
		return !slices.ContainsFunc(s.Drains(), Drain.Evicting)
	})
}

// KeepOnly stops watching every context but these, without waiting. One in which a drain runs is kept too.
func (h *Hub) KeepOnly(names ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	kept := 0
	for i, s := range slices.Backward(h.sessions) {
		if slices.Contains(names, s.Name) || s.draining() {
			continue
		}
		s.pause("you were looking at another context")
		kept++
		if kept > maxKept && !h.Demo {
			h.sessions = slices.Delete(h.sessions, i, i+1)
			h.closing.Go(func() { _ = s.close() }) // only its history is at stake
		}
	}
}

// ConfineToNamespace starts the session again for a user whose rights end at a namespace.
func (h *Hub) ConfineToNamespace(s *Session, namespace string) {
	s.pause("you chose another namespace")
	s.Conn.Prefer(namespace)
	s.resume(h.ctx)
}

// Drop ends a session, and waits for that.
func (h *Hub) Drop(s *Session) {
	h.mu.Lock()
	h.sessions = slices.DeleteFunc(h.sessions, func(other *Session) bool { return other == s })
	h.mu.Unlock()
	_ = s.close() // only its history is at stake
}

// Close ends every session.
func (h *Hub) Close() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cancel()
	for _, s := range h.sessions {
		err = errors.Join(err, s.close())
	}
	h.sessions = nil
	h.closing.Wait()
	if h.Demo && h.journal.Dir != "" {
		err = errors.Join(err, os.RemoveAll(h.journal.Dir))
	}
	return err
}
