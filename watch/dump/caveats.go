package dump

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// allCaveats says how the dump was dated, what we made of it, and what it cannot tell.
func (p *picture) allCaveats(date dating, server watch.Server) []string {
	all := []string{fmt.Sprintf("dated %s by %s", date.at.Format(time.DateTime+"Z"), date.how)}
	switch {
	case date.undated:
		all[0] = "it holds no date, only ages"
	case date.doubtful:
		all[0] += "; on such a date, no fault is excused and no deletion is offered"
	}
	say := func(holds bool, format string, args ...any) {
		if holds {
			all = append(all, words.Clip(words.Mask(fmt.Sprintf(format, args...)), 400))
		}
	}
	var lost []string
	for _, field := range slices.Sorted(maps.Keys(p.lostFields)) {
		lost = append(lost, fmt.Sprintf("%s (%d)", field, p.lostFields[field]))
	}
	say(len(lost) > 0, "unreadable fields were left out: %s", words.List(lost, 5))
	say(p.twins > 0, "%s another's name, as after a redaction, and got a number such as #2",
		words.Count(p.twins, "object")+words.Agree(p.twins, " has", " have"))
	slices.Sort(p.recovered)
	say(len(p.recovered) > 0, "not ready earlier in the text, and ready later, which is what counts: %s",
		words.List(slices.Compact(p.recovered), 3))
	say(len(p.guessed) > 0, "taken for DaemonSets by their pods' names alone: %s", words.List(p.guessed, 3))

	var tabledNodes, partDaemons bool
	for _, o := range p.seen {
		tabledNodes = tabledNodes || o.Node != nil && o.Node.Form == watch.Tabled
		partDaemons = partDaemons || o.DaemonSet != nil && o.DaemonSet.Form != watch.Whole
	}
	say(tabledNodes, "a table of nodes has no reasons, pressure or taints; kubectl describe nodes has")
	var wanted []string
	for _, stream := range watch.Streams() {
		partly := stream == watch.Pods && len(p.tabled) > 0 || stream == watch.DaemonSets && partDaemons
		if s := source.Named(stream); partly || p.status(s, server).State == watch.Missing {
			wanted = append(wanted, strings.Replace(string(stream), string(watch.CSRs), "csr", 1))
		}
	}
	say(len(p.tabled) > 0, "a table of pods has no owners, messages or exit codes; kubectl describe pod has")
	say(len(wanted) > 0, "for all that it lacks, run: kubectl get %s --all-namespaces -o yaml", strings.Join(wanted, ","))
	return all
}

// unread names what looked like an object in a paste, and gave none.
func (p *picture) unread() []string {
	if lines := p.paste.Unread; len(lines) > 0 {
		return []string{fmt.Sprintf("%s cut off or not understood, such as %q",
			words.Count(len(lines), "object")+words.Agree(len(lines), " is", " are"),
			words.Clip(words.Mask(lines[0]), 120))}
	}
	return nil
}
