// Package prom asks a metrics server what no watch can tell: what happened before we came, and how a node fares whose
// kubelet we may not ask. The server may be Prometheus, Thanos or VictoriaMetrics.
//
// [Connect] finds one through the API server, and makes sure that it has this cluster's series. A [Server] then sends
// at most two queries at a time, each with a limit on its time and on its answer, so that it cannot hurt a small server
// in an incident. The series are those of kube-state-metrics, node-exporter and the kubelet. Any may be missing.
//
// Where there is no server, [Exporters] reads a node's node-exporter through the API server.
package prom

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

const (
	// queryLimit is how long the server may work on one query. It is told so, and we wait a little longer.
	queryLimit = 20 * time.Second
	// restAfterStruggle is for how long nothing is asked of a server that could not cope.
	restAfterStruggle = time.Minute
	// queriesAtOnce is a tenth of what Prometheus runs at once by default.
	queriesAtOnce = 2
	// maxAnswerBytes bounds one answer, which we hold whole.
	maxAnswerBytes = 8 << 20
)

// A Server is a metrics server that has this cluster's series. It is safe for concurrent use.
type Server struct {
	// Name says where it is, for a person.
	Name string
	// HasObjects is set if it has the series of kube-state-metrics, and HasMachines if it has those of node-exporter.
	HasObjects, HasMachines bool

	api promapi.API
	// scope holds the matchers that tell this cluster's series from those of others, each with a comma after it.
	scope string
	// interval is the time between two of its scrapes.
	interval time.Duration
	// kubeletsSeen and machinesSeen hold the names of the nodes for which such a scrape is known to have worked.
	kubeletsSeen, machinesSeen sync.Map

	// turns holds a token for each query that runs.
	turns chan struct{}
	// struggle is the last failure that showed the server to be overloaded, or nil.
	struggle atomic.Pointer[struggle]

	// partial is the server's last warning that an answer was incomplete.
	partial atomic.Pointer[string]
}

type struggle struct {
	err error
	at  time.Time
}

// Describe says which server it is, and what it lacks.
func (s *Server) Describe() string {
	text := s.Name + ", which scrapes every " + words.Duration(s.interval)
	if s.scope != "" {
		text += "; this cluster's series have " + strings.TrimSuffix(s.scope, ",")
	}
	if !s.HasObjects {
		text += "; it has no series of kube-state-metrics, and so no past of readiness, heartbeats or churn"
	}
	if !s.HasMachines {
		text += "; it has no series of node-exporter for these nodes, and so nothing on their load"
	}
	if warning := s.partial.Load(); warning != nil {
		text += "; it warns: " + *warning
	}
	return text
}

// instant evaluates a query at one moment.
func (s *Server) instant(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	return ask[model.Vector](ctx, s, func(ctx context.Context) (model.Value, promapi.Warnings, error) {
		value, warnings, _, err := s.api.Query(ctx, s.scoped(query), at, promapi.WithTimeout(queryLimit))
		return value, warnings, err
	})
}

// raw returns the samples that a selector has within the span, each with the time of its scrape.
func (s *Server) raw(ctx context.Context, selector string, span watch.Span) (model.Matrix, error) {
	query := fmt.Sprintf("%s[%s]", selector, duration(span.Length()))
	return ask[model.Matrix](ctx, s, func(ctx context.Context) (model.Value, promapi.Warnings, error) {
		value, warnings, _, err := s.api.Query(ctx, s.scoped(query), span.To, promapi.WithTimeout(queryLimit))
		return value, warnings, err
	})
}

// stepped evaluates a query at each step of the span, up to its end.
func (s *Server) stepped(ctx context.Context, query string, span watch.Span, step time.Duration) (model.Matrix, error) {
	steps := promapi.Range{Start: span.To.Add(-(span.Length() - 1).Truncate(step)), End: span.To, Step: step}
	return ask[model.Matrix](ctx, s, func(ctx context.Context) (model.Value, promapi.Warnings, error) {
		value, warnings, _, err := s.api.QueryRange(ctx, s.scoped(query), steps, promapi.WithTimeout(queryLimit))
		return value, warnings, err
	})
}

// ask sends one query when its turn has come.
func ask[T model.Value](
	ctx context.Context, s *Server, send func(context.Context) (model.Value, promapi.Warnings, error),
) (result T, err error) {
	s.turns <- struct{}{}
	defer func() { <-s.turns }()
	began := time.Now()
	if last := s.struggle.Load(); last != nil && began.Sub(last.at) < restAfterStruggle {
		return result, last.err
	}
	value, warnings, err := send(ctx)
	if err != nil {
		if ctx.Err() == nil && (isOverloaded(err) || time.Since(began) > queryLimit/2) {
			s.struggle.Store(&struggle{explain(err), time.Now()})
		}
		return result, explain(err)
	}
	if len(warnings) > 0 {
		s.partial.Store(new(words.Gist(warnings[0])))
	}
	result, ok := value.(T)
	if !ok {
		return result, errors.New("its answer is not of the kind that was asked for")
	}
	return result, nil
}

// isOverloaded reports whether the failure is the server's own, and not that of one query.
func isOverloaded(err error) bool {
	refusal, ok := errors.AsType[*promapi.Error](err)
	return ok && (refusal.Type == promapi.ErrServer || refusal.Type == promapi.ErrTimeout)
}

// explain leaves of a failure what a person can use.
func explain(err error) error {
	if refusal, ok := errors.AsType[*promapi.Error](err); ok {
		switch refusal.Type {
		case promapi.ErrBadResponse:
			return errors.New("its answer is not that of Prometheus")
		case promapi.ErrClient, promapi.ErrServer:
			return fmt.Errorf("%s %s", refusal.Msg, words.Gist(refusal.Detail))
		}
		return errors.New(words.Gist(refusal.Msg))
	}
	return err
}

// scoped adds the scope to each selector of a query. Every selector is written with braces for that, and no other part
// of a query has any.
func (s *Server) scoped(query string) string { return strings.ReplaceAll(query, "{", "{"+s.scope) }

// duration writes whole seconds, as PromQL wants them.
func duration(d time.Duration) string { return fmt.Sprintf("%ds", max(1, int(d.Seconds()))) }

// oneOf returns a regular expression for any of the names or addresses. Those with other characters than such names
// have are left out, so that nothing from the cluster can change a query.
func oneOf(names ...string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:-") != ""
	})
	return "(" + strings.ReplaceAll(strings.Join(names, "|"), ".", "[.]") + ")"
}

// timeOf returns a sample's time.
func timeOf(t model.Time) time.Time { return t.Time().UTC() }
