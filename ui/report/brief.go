package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"kubevitals/watch/words"
)

// A cut says how much of each list, object and text is kept.
type cut struct{ outerItems, innerItems, keys, bytes int }

// cuts are tried in turn, until a document is small enough.
var cuts = []cut{
	{50, 20, 60, 600}, {20, 8, 40, 400}, {10, 4, 40, 300}, {6, 3, 30, 240}, {4, 2, 30, 200},
	{2, 1, 25, 160}, {1, 1, 25, 100},
}

// Brief returns a JSON document within about that many bytes, for a reader who pays for each. Lists keep their first
// items, and a field such as "nodesOmitted" counts the rest. Empty lists and texts are left out.
func Brief(document []byte, limit int) (json.RawMessage, error) {
	var value any
	if err := json.Unmarshal(document, &value); err != nil {
		return nil, err
	}
	var text []byte
	for _, c := range cuts {
		text, _ = json.Marshal(c.apply(value, c.outerItems)) // It came from JSON.
		if len(text) <= limit {
			break
		}
	}
	return text, nil
}

// apply returns a copy of the value in which the outermost lists have at most that many items.
func (c cut) apply(value any, items int) any {
	switch value := value.(type) {
	case string:
		return words.Clip(value, c.bytes)
	case []any:
		var kept []any
		for _, item := range value[:min(len(value), items)] {
			kept = append(kept, c.apply(item, c.innerItems))
		}
		return kept
	case map[string]any:
		return c.applyToObject(value, items)
	}
	return value
}

func (c cut) applyToObject(object map[string]any, items int) map[string]any {
	kept := map[string]any{}
	for i, key := range slices.Sorted(maps.Keys(object)) {
		list, isList := object[key].([]any)
		switch {
		case i == c.keys:
			kept["fieldsOmitted"] = len(object) - i
			return kept
		case object[key] == "" || (isList && len(list) == 0):
			continue
		case key == "command" || key == "kubectl":
			c.keepCommand(kept, key, object[key])
			continue
		case len(list) > items:
			kept[key+"Omitted"] = len(list) - items
		}
		kept[key] = c.apply(object[key], items)
	}
	return kept
}

// keepCommand keeps a command, or a list of them, whole or not at all. A part of one would do something else.
func (c cut) keepCommand(kept map[string]any, key string, value any) {
	const textsInACommand = 3
	if len(fmt.Sprint(value)) > textsInACommand*c.bytes {
		kept[key+"Omitted"] = 1
		return
	}
	kept[key] = value
}
