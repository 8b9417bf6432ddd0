package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"kubevitals/diagnose"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// fleetWidth is how many clusters are held in memory at once.
const fleetWidth = 8

// checkAll never prompts, and runs login plugins one at a time.
func (a *app) checkAll(v verdict, duration time.Duration) error {
	ctx, stop := a.interruptible()
	defer stop()
	hub, err := session.NewHub(a.Options)
	if err != nil {
		return err
	}
	defer hub.Close()
	if len(hub.Contexts) == 0 {
		return errors.New("the kubeconfig has no contexts")
	}
	a.progress(fmt.Sprintf("watching %s for %s", words.Count(len(hub.Contexts), "context"), words.Duration(duration)))
	reports, slots := make([]*report.Report, len(hub.Contexts)), make(chan struct{}, fleetWidth)
	var running sync.WaitGroup
	for i, name := range hub.Contexts {
		running.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			reports[i] = a.checkOne(ctx, hub, name, v, duration)
		})
	}
	running.Wait()

	var status error
	for _, r := range reports {
		if v.found(r) {
			status = exitFound
		} else if r.Error != "" && status == nil {
			status = exitCannotTell
		}
	}
	if status == nil && a.quiet {
		return nil
	}
	return cmp.Or(report.WriteFleet(a.stdout, reports, v.format), status)
}

func (a *app) checkOne(
	ctx context.Context, hub *session.Hub, name string, v verdict, duration time.Duration,
) *report.Report {
	r := report.New(&diagnose.Diagnosis{Snapshot: &watch.Snapshot{Now: time.Now().UTC()}}, nil, 0)
	r.Blind = r.Blind[:0]
	s, err := hub.Open(name)
	if err == nil {
		defer hub.Drop(s)
		loading, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		if err = s.WaitUntilLoaded(loading, a.progress); err == nil {
			var judged *report.Report
			judged, err = a.judge(ctx, s, v, duration)
			r = cmp.Or(judged, r)
		}
	}
	r.Context = name
	if err != nil {
		r.Error = strings.TrimPrefix(err.Error(), "could not tell: ")
	}
	return r
}
