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

	"kubevitals/watch"
)

// boundPatch is the step's patch, which fits only the object as just read.
//
// A sick DaemonSet's status may change faster than a slow link can read and
// write, so its patch is bound to the generation of its spec, and not to its version.
func (s *step) boundPatch(now *unstructured.Unstructured) (types.PatchType, []byte, error) {
	patch, err := s.mergePatch(now)
	if err != nil {
		return "", nil, err
	}
	if s.Object.Kind == watch.KindDaemonSet {
		bounds := []operation{{"test", "/metadata/uid", s.UID}, {"test", "/metadata/generation", now.GetGeneration()}}
		for _, c := range s.Changes {
			if isTemplate(c.Path) {
				bounds = append(bounds, operation{"replace", templatePointer, c.After})
			}
		}
		body, err := json.Marshal(append(bounds, operations(now.Object, patch, "")...))
		return types.JSONPatchType, body, err
	}
	bound := &unstructured.Unstructured{Object: patch}
	bound.SetUID(types.UID(s.UID))
	bound.SetResourceVersion(now.GetResourceVersion())
	body, err := json.Marshal(patch)
	return types.MergePatchType, body, err
}

// mergePatch makes the step's changes to the object as just read.
func (s *step) mergePatch(now *unstructured.Unstructured) (map[string]any, error) {
	patch := map[string]any{}
	list := taints(now.Object)
	for _, c := range s.Changes {
		value, path := c.After, c.Path
		if isTemplate(path) { // a merge would keep what the new one has added
			continue
		}
		if isTaint(path) {
			list = withTaint(list, c)
			value, path = list, path[:2]
		}
		// Removing a field removes the parents that hold nothing else, as they were before.
		for value == nil && len(path) > 2 {
			if parent, _ := get(now.Object, path[:len(path)-1]).(map[string]any); len(parent) != 1 {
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

// An operation is part of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitzero"`
}

// operations does to obj what the merge patch would.
func operations(obj, patch map[string]any, pointer string) (all []operation) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		path := pointer + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
		inner, nested := patch[key].(map[string]any)
		switch have, there := obj[key].(map[string]any); {
		case nested && there:
			all = append(all, operations(have, inner, path)...)
		case patch[key] != nil:
			all = append(all, operation{"add", path, patch[key]})
		case obj[key] != nil:
			all = append(all, operation{Op: "remove", Path: path})
		}
	}
	return all
}

// objectChanged reports whether a write was refused because the object is no longer as we read it.
// Servers have no reason for a JSON patch's failed test, only these words.
func objectChanged(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || answered && failedTest.MatchString(err.Error())
}

var failedTest = regexp.MustCompile(`(?i)testing value /metadata/|rejected our request due to an error in our request`)
