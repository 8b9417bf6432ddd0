package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/watch/words"
)

// This file compares two API objects field by field.
//
// Each line has the field's whole path, so it needs no lines of context and reads well on a narrow screen.

// Equal compares values as JSON, in which a number has no Go type.
func Equal(a, b any) bool { return text(a) == text(b) }

// Diff lists what differs, as "- path: before" and "+ path: after". Secrets are compared, and then masked.
func Diff(before, after any) (lines []string) {
	sides := []any{decoded(before), decoded(after)}
	was, now := flat(sides[0]), flat(sides[1])
	shown := []map[string]string{flat(Redact("", sides[0])), flat(Redact("", sides[1]))}
	for _, path := range slices.Sorted(maps.Keys(sets.KeySet(was).Union(sets.KeySet(now)))) {
		for i, value := range []string{was[path], now[path]} {
			if value != "" && was[path] != now[path] {
				lines = append(lines, fmt.Sprintf("%c %s: %s", "-+"[i], words.Mask(path), cmp.Or(shown[i][path], words.Masked)))
			}
		}
	}
	if len(lines) == 0 && !Equal(before, after) {
		return []string{"  only the order of a list differs"}
	}
	return lines
}

func text(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is an API object, or came from JSON
	return strings.TrimSpace(out.String())
}

func decoded(value any) (plain any) {
	_ = json.Unmarshal([]byte(text(value)), &plain) // it is JSON
	return plain
}

func flat(value any) map[string]string {
	fields := map[string]string{}
	flatten(fields, "", value)
	return fields
}

func flatten(fields map[string]string, path string, value any) {
	object, _ := value.(map[string]any)
	for key, inner := range object {
		flatten(fields, strings.TrimPrefix(path+"."+key, "."), inner)
	}
	items := byName(value)
	for name, item := range items {
		flatten(fields, path+"["+name+"]", item)
	}
	if value != nil && len(object)+len(items) == 0 {
		fields[path] = text(value)
	}
}

// byName keys a list by its items' names, if each has one of its own.
func byName(value any) map[string]any {
	list, _ := value.([]any)
	items := map[string]any{}
	for _, item := range list {
		object, _ := item.(map[string]any)
		name, _ := object["name"].(string)
		if name == "" || items[name] != nil {
			return nil
		}
		rest := maps.Clone(object)
		delete(rest, "name")
		items[name] = rest
	}
	return items
}
