package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

type verb string

const (
	patch  verb = "patch"
	remove verb = "delete"
	evict  verb = "evict"
	create verb = "create"
)

// A step is one write. Its JSON form is part of the journal's format.
type step struct {
	Verb    verb      `json:"verb"`
	Object  watch.Ref `json:"object"`
	UID     string    `json:"uid,omitzero"`
	Changes []change  `json:"changes,omitzero"`
	// Saved is the whole Node that is deleted or created.
	Saved map[string]any `json:"saved,omitzero"`
	// Node is the one that a drain evicts the pod from.
	Node string `json:"node,omitzero"`
	// Force deletes a pod without waiting for its kubelet. Final marks a patch that is not to be undone.
	Force bool `json:"force,omitzero"`
	Final bool `json:"final,omitzero"`

	state state
	// edited is the object that a patch was planned on, with its changes made.
	edited map[string]any
	// receipt is what the server said of a cordon that is done.
	receipt  receipt
	eviction schema.GroupVersion
	// check refuses if the object, read just before the write, has changed in a way that matters.
	check func(context.Context, api, *unstructured.Unstructured) error
	// delay is why the last attempt, at tried, came to nothing.
	delay error
	tried time.Time
	// after, if set, is waited for, but not for ever.
	after func(*diagnose.Diagnosis) bool
	// pause is a wait before it, for a cache to see the step before.
	pause time.Duration
}

// A change sets one field. A nil value means that the field is absent. A taint
// is addressed as spec, taints, "key:effect", so that others' taints are left alone.
type change struct {
	Path   []string `json:"path"`
	Before any      `json:"before"`
	After  any      `json:"after"`
}

// changesFor lists what a merge patch would really change in obj.
func changesFor(obj, patch map[string]any, path []string) (changes []change) {
	var plain map[string]any
	text, _ := json.Marshal(patch) // maps, strings and API types
	_ = json.Unmarshal(text, &plain)
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		c := change{Path: append(slices.Clip(path), key), After: plain[key]}
		// A required affinity is invalid when empty, so it is changed as a whole.
		if inner, ok := c.After.(map[string]any); ok && key != "requiredDuringSchedulingIgnoredDuringExecution" {
			changes = append(changes, changesFor(obj, inner, c.Path)...)
		} else if c.Before = get(obj, c.Path); !manifest.Equal(c.Before, c.After) {
			changes = append(changes, c)
		}
	}
	return changes
}

// withChanges returns a copy of obj in which they are made.
func withChanges(obj map[string]any, changes []change) map[string]any {
	edited := runtime.DeepCopyJSON(obj)
	for _, c := range changes {
		switch {
		case isTaint(c.Path):
			_ = unstructured.SetNestedSlice(edited, withTaint(taints(edited), c), c.Path[:2]...) // a Node has a spec
		case c.After == nil:
			unstructured.RemoveNestedField(edited, c.Path...)
		default:
			_ = unstructured.SetNestedField(edited, c.After, c.Path...) // the write itself reports a path that does not fit
		}
	}
	return edited
}

// withTaint makes a change of one taint in the list.
func withTaint(list []any, c change) []any {
	list = slices.DeleteFunc(list, func(t any) bool { return taintKey(t) == c.Path[2] })
	if c.After != nil {
		list = append(list, c.After)
	}
	return list
}

func isTaint(path []string) bool { return len(path) == 3 && path[1] == "taints" }

// evicts reports whether it adds a taint that removes pods.
func (c change) evicts() bool {
	return isTaint(c.Path) && c.After != nil && strings.HasSuffix(c.Path[2], ":NoExecute")
}

func taints(obj map[string]any) []any {
	list, _, _ := unstructured.NestedSlice(obj, "spec", "taints")
	return list
}

func taintKey(taint any) string {
	fields, _ := taint.(map[string]any)
	return fmt.Sprintf("%v:%v", fields["key"], fields["effect"])
}

func get(obj map[string]any, path []string) any {
	if !isTaint(path) {
		value, _, _ := unstructured.NestedFieldNoCopy(obj, path...)
		return value
	}
	for _, taint := range taints(obj) {
		if fields, ok := taint.(map[string]any); ok && taintKey(taint) == path[2] {
			delete(fields, "timeAdded") // the server's addition, in our copy
			return fields
		}
	}
	return nil
}

// holds reports whether the step's result is there, given the object now, or nil.
func (s *step) holds(now *unstructured.Unstructured) bool {
	switch s.Verb {
	case create:
		return now != nil
	case patch:
		return now != nil && string(now.GetUID()) == s.UID &&
			!slices.ContainsFunc(s.Changes, func(c change) bool { return !manifest.Equal(get(now.Object, c.Path), c.After) })
	}
	return now == nil || string(now.GetUID()) != s.UID || now.GetDeletionTimestamp() != nil && !s.Force
}

// finality says why nothing can bring back what went with the Node that the step deletes, or is empty.
func (s *step) finality() string {
	if s.Verb != remove || s.Saved == nil {
		return ""
	}
	node := &unstructured.Unstructured{Object: s.Saved}
	if manager := watch.MachineManager(node); manager != "" {
		return manager + " may have destroyed the machine"
	}
	if distribution := watch.EtcdRemover(node); distribution != "" {
		return distribution + " has removed its etcd member, so the server must join again"
	}
	return ""
}

// written reports whether the step is done, or may be.
func (s *step) written() bool { return s.state == stateDone || s.state == stateSent }

func (s *step) String() string { return fmt.Sprintf("%s %s %s", s.Verb, s.Object.Kind, s.Object) }

func (s *step) diff() []string {
	switch s.Verb {
	case create:
		return []string{"+ " + s.String()}
	case remove, evict:
		return []string{fmt.Sprintf("- %s (UID %s)", s, words.Clip(s.UID, 8))}
	}
	lines := []string{fmt.Sprintf("  %s %s (UID %s)", s.Object.Kind, s.Object, words.Clip(s.UID, 8))}
	for _, c := range s.Changes {
		if isTemplate(c.Path) {
			for _, line := range manifest.Diff(c.Before, c.After) {
				lines = append(lines, line[:1]+"  "+strings.Replace(line[1:], " ", " spec.template.", words.Bit(line[0] != ' ')))
			}
			continue
		}
		for i, value := range []any{c.Before, c.After} {
			if text, _ := json.Marshal(shownValue(c.Path, value)); value != nil {
				lines = append(lines, fmt.Sprintf("%c   %s: %s", "-+"[i], strings.Join(c.Path, "."), text))
			}
		}
	}
	return lines
}

// shownValue masks the value of a field as it would be masked within its object.
func shownValue(path []string, value any) any {
	parent, field := path[max(0, len(path)-2)], path[len(path)-1]
	return manifest.Redact(parent, map[string]any{field: value}).(map[string]any)[field]
}

// withoutSecrets replaces each command whose JSON holds a secret or an environment value.
// Masking it would leave a command that writes the mask into the cluster.
func withoutSecrets(commands []string) []string {
	commands = slices.Clone(commands)
	for i, command := range commands {
		from, to := strings.IndexByte(command, '{'), strings.LastIndexByte(command, '}')
		if from < 0 || to < from {
			continue
		}
		if object := command[from : to+1]; words.Mask(object) != object {
			commands[i] = "# This command is not shown, since it holds secrets or environment values."
		}
	}
	return commands
}

// commands gives the kubectl equivalent of a step that no offer has worded.
func (s *step) commands(server watch.Server) (lines []string) {
	object := []string{strings.ToLower(s.Object.Kind), s.Object.Name}
	if s.Object.Namespace != "" {
		object = append(object, "-n", s.Object.Namespace)
	}
	patchCommand := func(kind string, body []byte) string {
		return server.Command(slices.Concat([]string{"patch"}, object, []string{"--type=" + kind, "-p", string(body)})...)
	}
	fields := map[string]any{}
	for _, c := range s.Changes {
		switch {
		case isTaint(c.Path):
			taint := c.Path[2] + "-"
			if t, ok := c.After.(map[string]any); ok {
				taint = fmt.Sprintf("%v=%v:%v", t["key"], cmp.Or(t["value"], any("")), t["effect"])
			}
			lines = append(lines, server.Command("taint", "node", s.Object.Name, taint))
		case isTemplate(c.Path):
			text, _ := json.Marshal([]operation{{"replace", templatePointer, c.After}}) // it came from JSON
			lines = append(lines, patchCommand("json", text))
		case !slices.Equal(c.Path, cordonPath):
			_ = unstructured.SetNestedField(fields, c.After, c.Path...) // the paths are distinct leaves
		case c.After == true:
			lines = append(lines, server.Command("cordon", s.Object.Name))
		default:
			lines = append(lines, server.Command("uncordon", s.Object.Name))
		}
	}
	if text, _ := json.Marshal(fields); len(fields) > 0 {
		lines = append(lines, patchCommand("merge", text))
	}
	return lines
}
