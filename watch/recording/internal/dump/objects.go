package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"kubevitals/internal/words"
	"kubevitals/watch"
	"kubevitals/watch/internal/slim"
)

// objects collects the API objects of a dump.
type objects struct {
	seen     []watch.Observation
	kinds    map[watch.Stream]bool
	versions map[types.UID]string
	// stamped is the latest time that the server itself wrote.
	stamped time.Time
	notes   []string
}

func (o *objects) note(format string, args ...any) {
	if len(o.notes) < maxNotes {
		o.notes = append(o.notes, words.Clip(fmt.Sprintf(format, args...), 300))
	} else if len(o.notes) == maxNotes {
		o.notes = append(o.notes, "further damage is not listed")
	}
}

// groups tells our kinds from others of the same name.
var groups = []string{"", "apps", "extensions", "coordination.k8s.io", "certificates.k8s.io"}

var selfLink = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/[^/]+)?/([a-z]+)`)

// add takes an object, a list, or a watch event. Items of a typed list carry no kind of their own.
func (o *objects) add(data []byte, kind string) error {
	var outer struct {
		metav1.TypeMeta
		Items    []json.RawMessage
		Type     any
		Object   json.RawMessage
		SelfLink string
	}
	var err error
	if bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &outer.Items)
	} else {
		err = json.Unmarshal(data, &outer)
	}
	if err != nil {
		return err
	}
	kind, list := strings.CutSuffix(cmp.Or(outer.Kind, kind), "List")
	stream := watch.Stream(strings.ToLower(kind) + "s")
	group, _, _ := strings.Cut(outer.APIVersion, "/")
	// The cluster-info dump of old kubectls has no kinds, and the metadata inline.
	if m := selfLink.FindStringSubmatch(outer.SelfLink); m != nil && outer.Kind == "" {
		group, stream = m[1], watch.Stream(m[2])
		data = slices.Concat([]byte(`{"metadata":`), data, []byte(","), bytes.TrimSpace(data)[1:])
	}
	known := slices.Contains(watch.Streams(), stream) && (group == "v1" || slices.Contains(groups, group))
	if known {
		if o.kinds == nil {
			o.kinds, o.versions = map[watch.Stream]bool{}, map[types.UID]string{}
		}
		o.kinds[stream] = true
	}
	switch {
	case outer.Object != nil && outer.Type != nil:
		before := len(o.seen)
		if err = o.add(outer.Object, ""); outer.Type == "DELETED" && len(o.seen) > before {
			o.seen[before].Op = watch.Deleted
		}
	case list || outer.Items != nil:
		for i, item := range outer.Items {
			if itemErr := o.add(item, kind); itemErr != nil {
				err = cmp.Or(err, fmt.Errorf("item %d is damaged: %w", i+1, itemErr))
			}
		}
	case known:
		err = o.object(stream, group, data)
	}
	return err
}

func (o *objects) object(stream watch.Stream, group string, data []byte) error {
	obj := slim.New(stream)
	if err := json.Unmarshal(data, obj); err != nil {
		return err
	}
	if obj.GetName() == "" {
		return errors.New("it has no name")
	}
	// A must-gather holds some pods twice; a watch, each version of one.
	was, again := o.versions[obj.GetUID()]
	if stream == watch.Leases && obj.GetNamespace() != corev1.NamespaceNodeLease || again && was == obj.GetResourceVersion() && was != "" {
		return nil
	}
	o.versions[obj.GetUID()] = obj.GetResourceVersion()
	seen := slim.Observe(obj)
	seen.Op = watch.Listed
	if again && stream == watch.Pods && obj.GetUID() != "" && newer(obj.GetResourceVersion(), was) {
		seen.Op = watch.Changed
	} else if again && stream == watch.Pods && obj.GetUID() != "" {
		o.versions[obj.GetUID()] = was
		return nil
	}
	if group == "extensions" && seen.DaemonSet != nil { // it has this as a field
		var old struct {
			Spec struct{ TemplateGeneration int64 }
		}
		_ = json.Unmarshal(data, &old)
		seen.DaemonSet.Generation = old.Spec.TemplateGeneration
	}
	o.seen = append(o.seen, seen)
	o.stamp(obj.GetCreationTimestamp().Time)
	for _, entry := range obj.GetManagedFields() {
		if entry.Time != nil {
			o.stamp(entry.Time.Time)
		}
	}
	if n := seen.Node; n != nil && n.Readiness() == watch.Unknown {
		o.stamp(n.Condition("Ready").Since)
	}
	return nil
}

func newer(a, b string) bool { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) >= 0 }

func (o *objects) stamp(t time.Time) {
	if t.After(o.stamped) {
		o.stamped = t.UTC()
	}
}

// finish dates the dump and says what it lacks.
func (o *objects) finish(name string, logs []*watch.Log) (Dump, error) {
	if len(o.kinds) == 0 && len(logs) == 0 {
		why := "found no Kubernetes object and no kubelet log in it; tables are not enough, so use kubectl get -o yaml or -o json"
		return Dump{}, fmt.Errorf("%s: %s", name, strings.Join(append([]string{why}, o.notes...), "; "))
	}
	server := &watch.Server{Context: path.Base(filepath.ToSlash(name)), ID: "dump", Still: true}
	// A node's clock can be wrong, so of its stamps only the median counts.
	beats := map[string]time.Time{}
	for _, s := range o.seen {
		switch {
		case s.Node != nil:
			if v, err := version.ParseGeneric(s.Node.Kubelet); err == nil {
				server.Minor = max(server.Minor, int(v.Minor()))
			}
			if s.Node.Readiness() == watch.Ready && s.Node.Heartbeat.After(beats[s.Node.Name]) {
				beats[s.Node.Name] = s.Node.Heartbeat
			}
		case s.Namespace != nil:
			server.OpenShift = server.OpenShift || strings.HasPrefix(s.Namespace.Name, "openshift")
		}
	}
	for _, s := range o.seen {
		if l := s.Lease; l != nil && !beats[l.Node].IsZero() && l.Renewed.After(beats[l.Node]) {
			beats[l.Node] = l.Renewed
		}
	}
	if sorted := slices.SortedFunc(maps.Values(beats), time.Time.Compare); len(sorted) > 0 {
		o.stamp(sorted[(len(sorted)-1)/2])
	}
	all := append([]watch.Observation{{Server: server}}, o.seen...)
	for _, l := range logs {
		all = append(all, watch.Observation{Log: l})
		if len(o.kinds) == 0 {
			o.stamp(l.To)
		}
	}
	for _, stream := range watch.Streams() {
		status := &watch.Status{Stream: stream, State: watch.Live}
		if stream == watch.Leases && !o.kinds[stream] && server.PredatesLeases() {
			status.State = watch.Unserved
		} else if !o.kinds[stream] {
			status.State, status.Reason = watch.Missing, "the dump holds none"
		}
		all = append(all, watch.Observation{Status: status})
	}
	for i := range all {
		all[i].At = o.stamped
	}
	return Dump{At: o.stamped, Observations: all, Notes: o.notes}, nil
}
