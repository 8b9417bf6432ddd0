package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "selector-matches-nothing", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds: "a DaemonSet has no node to run on; a warning if nodes have a nearly equal label, or taints bar all that it picks out",
		Do:    "Correct the selector, if it is a typo or the label was renamed; or tolerate the taint.",
		run:   eachDaemonSet(selectorMatchesNothing),
	})
}

func selectorMatchesNothing(v *view, t *placement.Table) *Finding {
	if t.Targets > 0 || len(v.Nodes) == 0 {
		return nil
	}
	if t.Selected > 0 {
		return barredEverywhere(v, t)
	}
	if t.Selector[disabledLabel] != "" {
		return found(Info, Certain, t.Written, "disabled: it selects %s, which no node has", disabledLabel).
			advise("Enable it again", v.editTemplate(Offer{Subject: t.Ref()}, nil, "nodeSelector", disabledLabel).Command)
	}
	for _, want := range wanted(t.DaemonSet) {
		// A list of alternatives, or of machine types, is full of near neighbours.
		near, ok := v.nearLabel(want)
		alternatives := len(slices.DeleteFunc(wanted(t.DaemonSet), func(l label) bool { return l.key != want.key }))
		if !ok || near.key == want.key && (alternatives > 1 || strings.Contains(want.key, "instance")) {
			continue
		}
		f := found(Warning, Likely, t.Written, "selects %s, which no node has; did you mean %s?", want, near).
			saw(v.Now, "%s is on %s", near, words.Count(v.labels().counts[near], "node"))
		if _, plain := t.Selector[want.key]; !plain {
			return f.advise("Correct its affinity", v.kubectl("edit", t))
		}
		change := map[string]any{want.key: nil}
		change[near.key] = near.value
		return f.advise("Correct the selector", v.editTemplate(Offer{Subject: t.Ref()}, change, "nodeSelector").Command)
	}
	return found(Info, Certain, t.Written, "selects no node (%s)", cmp.Or(words.Labels(t.Selector), "by its affinity"))
}

// barredEverywhere is a warning if the template picks its nodes out: they are meant to run it.
func barredEverywhere(v *view, t *placement.Table) *Finding {
	row := placement.WorstFirst(t.Rows())[0]
	f := found(Info, Certain, t.Written, "runs nowhere: on %s, as on every node that it selects, %s", row.Node, row.Reason).saw(v.Now, "%s: %s", row.Node, row.Reason)
	n := v.Node(row.Node)
	picky := slices.ContainsFunc(wanted(t.DaemonSet), func(l label) bool { return !strings.HasSuffix(l.key, "/os") && !strings.HasSuffix(l.key, "/arch") })
	// Startup taints go by themselves.
	if picky && n.Leaving() == "" && (v.age(n.Node.Created) > joinPatience || t.Created.After(n.Node.Created) && v.age(t.Created) > time.Minute) {
		f.Severity, f.Confidence = Warning, Likely
	}
	return f.advise("Add a toleration to its template", v.kubectl("edit", t))
}

// nearLabel finds a label on some node that want, which none has, was probably meant to be.
func (v *view) nearLabel(want label) (label, bool) {
	index := v.labels()
	near, known := index.near[want]
	if !known && index.counts[want] == 0 {
		for have := range index.counts {
			if want.meant(have) && (near == label{} || have.String() < near.String()) {
				near = have
			}
		}
		index.near[want] = near
	}
	return near, near != label{}
}

// meant reports whether l is probably a slip, or an old name, for have.
func (l label) meant(have label) bool {
	switch {
	case have.key == l.key:
		return l.key != corev1.LabelHostname && slip(l.value, have.value)
	case have.value == l.value:
		return currentName(have.key) == currentName(l.key) || slip(l.key, have.key)
	}
	return l.value == "true" && have.value == "" && currentName(have.key) == currentName(l.key)
}

var currentName = strings.NewReplacer("failure-domain.beta.", "topology.", "beta.kubernetes.io/instance", "node.kubernetes.io/instance", "beta.kubernetes.io", "kubernetes.io",
	"node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane").Replace

// Siblings such as zone-a and zone-b, or pool1 and pool2, are not slips.
var sibling = regexp.MustCompile(`\d+[a-z]?|[-_.][a-z]$`)

// slip reports whether a could be b mistyped: one letter, two swapped, or the case.
func slip(a, b string) bool {
	if a == b || min(len(a), len(b)) < 3 || sibling.ReplaceAllString(a, "") == sibling.ReplaceAllString(b, "") {
		return false
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	distance := words.Distance(a, b)
	if distance == 1 && len(a) == len(b) {
		return len(a) > 4 // ssd and hdd, gpu and cpu
	}
	return distance <= 1 || distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
