package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// pickOffers watches until every object has the remedy named, or else the same best one.
func (a *app) pickOffers(
	ctx context.Context, s *session.Session, named []watch.Ref, id string, duration time.Duration,
) (offers, others []finding.Offer, err error) {
	var objects []watch.Ref
	for _, object := range named {
		if object, err = find(s.Latest(), object); err != nil {
			return nil, nil, err
		} else if !slices.Contains(objects, object) {
			objects = append(objects, object)
		}
	}
	var lacking watch.Ref
	pick := func(d *diagnose.Diagnosis) bool {
		offers = nil
		for _, lacking = range objects {
			others = s.Fixer.Offers(d, lacking)
			wanted := cmp.Or(id, bestFix(s, d, lacking).On(lacking))
			i := slices.IndexFunc(others, func(o finding.Offer) bool { return o.ID == wanted })
			if i < 0 || len(offers) > 0 && offers[0].ID != wanted {
				return false
			}
			offers = append(offers, others[i])
			others = slices.Delete(others, i, i+1)
		}
		return true
	}
	// A node's cause may be in its log, which takes a moment to read.
	sure := func(d *diagnose.Diagnosis) bool {
		n := d.Node(objects[0].Name)
		if id != "" && objects[0].Kind == watch.KindNode {
			return true // what applies to a node does not depend on any finding
		}
		return pick(d) && (objects[0].Kind != watch.KindNode || n == nil || n.Log != nil ||
			d.Verdict(n) != nil && d.Verdict(n).Outcome != watch.Answered || offers[0].ID != fixes.Cordon)
	}
	if !sure(s.Latest()) && duration > 0 {
		a.progress(fmt.Sprintf("watching for up to %s", words.Duration(duration)))
		wait(ctx, s, duration, sure)
	}
	// A loop's rate is part of the result, and takes a moment to measure.
	if t := s.Latest().Table(objects[0]); t != nil && len(t.Troubles) > 0 {
		wait(ctx, s, min(duration, 2*time.Second), never)
	}
	d := s.Diagnose()
	if pick(d) {
		return offers, others, nil
	}
	if findings, _ := s.VisibleFindings(d.About(lacking), ""); id == "" && len(findings) == 0 {
		for _, stream := range session.EssentialStreams {
			if status := d.Streams[stream]; status.State != watch.Live {
				return nil, nil, fmt.Errorf("could not tell: %s %s", stream, status.Why())
			}
		}
	}
	if id == "" && len(objects) > 1 {
		return nil, nil, a.refuseMixed(offers, lacking, bestFix(s, d, lacking).On(lacking))
	}
	return nil, nil, a.noOffer(s, d, lacking, id, others)
}

func bestFix(s *session.Session, d *diagnose.Diagnosis, object watch.Ref) apply.BestFix {
	return apply.BestForObject(d, s.Fixer.Returned(d), object)
}

// refuseMixed explains that an object does not call for the remedy of those before it.
func (a *app) refuseMixed(before []finding.Offer, object watch.Ref, own string) error {
	needs := fmt.Sprintf("%s calls for %s", object, cmp.Or(own, "no fix"))
	if len(before) > 0 {
		needs = fmt.Sprintf("%s calls for %s, but %s", before[0].Subject, before[0].ID, needs)
	}
	fmt.Fprintln(a.stdout,
		words.Clean("Refused, and nothing was changed: "+needs+"; fix them one at a time, or name one --remedy for all"))
	return exitFound
}

func (a *app) noOffer(
	s *session.Session, d *diagnose.Diagnosis, object watch.Ref, id string, others []finding.Offer,
) error {
	var ids []string
	for _, o := range others {
		ids = append(ids, o.ID)
	}
	id += report.RemedyPrecondition(id)
	if id == fixes.Rollback && object.Kind == watch.KindDaemonSet {
		id += " (" + revisionsOf(d, object) + ")"
	}
	available := "--remedy can name: " + cmp.Or(strings.Join(ids, ", "), "nothing")
	findings, _ := s.VisibleFindings(d.About(object), "")
	elsewhere := bestFix(s, d, object)
	switch {
	case id != "":
		fmt.Fprintln(a.stdout,
			words.Clean(fmt.Sprintf("Refused: %s does not apply to %s as it is now; %s", id, object, available)))
	case !slices.ContainsFunc(findings, func(f *finding.Finding) bool { return f.Severity != finding.Info }):
		fmt.Fprintln(a.stdout, words.Clean(fmt.Sprintf("Nothing to fix on %s; %s", object, available)))
	case elsewhere.Remedy != "":
		// The operator named this object, so no other is changed.
		cause := finding.Offer{ID: elsewhere.Remedy, Subject: elsewhere.Subjects[0]}
		fmt.Fprintln(a.stdout,
			words.Clean(fmt.Sprintf("Nothing was changed: the trouble of %s comes from %s %s; for this one, %s",
				object, cause.Subject.Kind, cause.Subject, available)))
		report.PrintLine(a.stdout, "Fix the cause with: %s", report.FixCommand(cause, string(d.Server.Kubectl)))
	default:
		if err := report.New(d, findings, 0).Write(a.stdout, "text"); err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "\nkubevitals has no fix for this; follow the advice above.\n")
	}
	return exitFound
}
