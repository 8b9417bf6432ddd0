package apply

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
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

// Either write may win a round. Ours must then be refused, or be the first edit since our read.
func TestADaemonSetsPatchNeverLandsOnAnEditThatRacesIt(t *testing.T) {
	p := newPool(t, "racing")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)
	daemon := p.DaemonSet(b.pool, "fluentd")
	a, err := b.connect()
	if err != nil {
		t.Fatal(err)
	}
	for round := range 40 {
		p.awaitCache(daemon)
		current, err := a.read(t.Context(), daemon, "")
		if err != nil {
			t.Fatal(err)
		}
		change := fixes.Change{Path: []string{"spec", "minReadySeconds"}, After: int64(round + 1)}
		ours := &step{Verb: patch, Object: daemon, UID: string(current.GetUID()), Changes: []fixes.Change{change}}
		theirs := fmt.Sprintf(`{"spec":{"revisionHistoryLimit":%d}}`, 100+round)

		var colleague sync.WaitGroup
		colleague.Go(func() { p.Stage.Patch("other", daemon, theirs) })
		written, err := a.write(t.Context(), ours, current, nil)
		colleague.Wait()

		if err != nil && !objectChanged(err) {
			t.Fatalf("round %d: %v", round, err)
		}
		if err == nil && written.GetGeneration() != current.GetGeneration()+1 {
			t.Fatalf("round %d: a patch for generation %d made generation %d", round, current.GetGeneration(),
				written.GetGeneration())
		}
	}
}
