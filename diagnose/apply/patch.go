package apply

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

// This file turns a step's changes into the body of a PATCH request. boundPatch is the entry.

// boundPatch returns the step's patch with preconditions, so that it applies only to current, the object as just read.
//
// A sick DaemonSet's status may change faster than a slow link can read and
// write, so its patch is bound to the generation of its spec, and not to its version.
func (s *step) boundPatch(current *unstructured.Unstructured) (types.PatchType, []byte, error) {
	patch, err := s.mergePatch(current)
	if err != nil {
		return "", nil, err
	}
	if s.Object.Kind == watch.KindDaemonSet {
		bounds := []operation{
			{"test", "/metadata/uid", s.UID},
			{"test", generationPointer, current.GetGeneration()},
			// Before 1.11, a server runs the tests once. If the object then changes, it merges the two edits, unless they
			// touch the same field. This makes ours touch the generation, which every server sets again by itself.
			{Op: "remove", Path: generationPointer},
		}
		for _, c := range s.Changes {
			if c.IsTemplate() {
				bounds = append(bounds, operation{"replace", templatePointer, c.After})
			}
		}
		body, err := json.Marshal(append(bounds, operations(current.Object, patch, "")...))
		return types.JSONPatchType, body, err
	}
	bound := &unstructured.Unstructured{Object: patch}
	bound.SetUID(types.UID(s.UID))
	bound.SetResourceVersion(current.GetResourceVersion())
	body, err := json.Marshal(patch)
	return types.MergePatchType, body, err
}

// mergePatch returns the merge patch that makes the step's changes to the object as just read.
func (s *step) mergePatch(current *unstructured.Unstructured) (map[string]any, error) {
	patch := map[string]any{}
	taints := fixes.Taints(current.Object)
	for _, c := range s.Changes {
		if c.IsTemplate() { // boundPatch replaces a template, since a merge would keep what the newer one has added.
			continue
		}
		value := c.After
		path := c.Path
		// A taint's path has a third part that names it. A merge patch replaces a list whole, so all of spec.taints is sent.
		if c.IsTaint() {
			taints = c.EditTaints(taints)
			value = taints
			path = path[:2]
		}
		// Removing a field also removes each parent that holds nothing else, so that no empty map is left behind.
		// The top level, such as spec, always stays.
		for value == nil && len(path) > 2 {
			if parent, _ := fixes.Field(current.Object, path[:len(path)-1]).(map[string]any); len(parent) != 1 {
				break
			}
			path = path[:len(path)-1]
		}
		if err := unstructured.SetNestedField(patch, value, path...); err != nil {
			return nil, err
		}
	}
	return patch, nil
}

// These address a DaemonSet's generation and its pod template in a JSON patch.
const (
	generationPointer = "/metadata/generation"
	templatePointer   = "/spec/template"
)

// An operation is part of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitzero"`
}

// operations makes the JSON patch that does to obj what the merge patch would. pointer is the path of obj within the
// whole object, and is empty at the top.
func operations(obj, patch map[string]any, pointer string) (all []operation) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		path := pointer + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
		inner, nested := patch[key].(map[string]any)
		have, bothMaps := obj[key].(map[string]any)
		switch {
		case nested && bothMaps:
			all = append(all, operations(have, inner, path)...)
		case patch[key] != nil:
			all = append(all, operation{"add", path, patch[key]})
		case obj[key] != nil:
			all = append(all, operation{Op: "remove", Path: path})
		}
	}
	return all
}

// objectChanged reports whether a write was refused because the object is no longer as we read it. A failed test in a
// JSON patch has no status reason of its own, so it is told by the words in failedTest.
func objectChanged(err error) bool {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return true
	}
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && failedTest.MatchString(err.Error())
}

// failedTest matches the two wordings in which servers refuse a JSON patch whose "test" operation has failed.
var failedTest = regexp.MustCompile(`(?i)testing value /metadata/|rejected our request due to an error in our request`)
