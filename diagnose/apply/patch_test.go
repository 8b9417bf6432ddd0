package apply

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

func TestAJSONPatchDoesWhatTheMergePatchWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var object func(depth int) map[string]any
	object = func(depth int) map[string]any {
		obj := map[string]any{}
		for _, key := range []string{"a", "example.com/b", "~1"} {
			if kind := r.IntN(4); kind == 0 && depth > 0 {
				obj[key] = object(depth - 1)
			} else if kind < 3 {
				obj[key] = []any{"", "text", false, []any{"list"}}[r.IntN(4)]
			}
		}
		return obj
	}
	for range 2000 {
		obj := object(3)
		before, _ := json.Marshal(obj)
		after, _ := json.Marshal(object(3))
		merge, _ := jsonpatch.CreateMergePatch(before, after)
		var patch map[string]any
		_ = json.Unmarshal(merge, &patch)
		text, _ := json.Marshal(append([]operation{}, operations(obj, patch, "")...))
		decoded, _ := jsonpatch.DecodePatch(text)
		if got, err := decoded.Apply(before); err != nil || !jsonpatch.Equal(got, after) {
			t.Fatalf("%s on %s gives %s, %v; want %s", text, before, got, err, after)
		}
	}
}
