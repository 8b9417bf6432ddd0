package apply

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

var undoCases = cases{
	"passed-over": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		nodes := p.Pool(b.pool, 2)
		p.Pod(b.pool, "bare", nodes[0].Name)
		pod := b.ready("bare", 1)[0]
		for _, suffix := range []string{"1", "2"} {
			b.apply(b.plan(b.await(b.node(suffix), "", fixes.Cordon)), "Verified")
		}
		b.apply(b.plan(b.await(pod.Ref(), "", fixes.DeletePods)), "Verified")
		p.Kubectl("uncordon", nodes[1].Name)
		plan := b.undo()
		b.says(plan.Title, "Cordon passed-over-1")
		b.says(plan.Warnings, "not the last change.*do not come back.*nothing left to undo")
		_, err := b.Undo(t.Context(), "")
		b.says(err, "no change to undo")
	},

	// The server takes the request, and never answers.
	"hung": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 1)
		for method, want := range map[string]string{
			http.MethodGet: "nothing was changed: cancelled", http.MethodPatch: `uncertain whether.*\(cancelled\)`,
		} {
			b.front.Intercept(nil)
			plan := b.plan(b.await(b.node("1"), "", fixes.Cordon))
			ctx, interrupt := context.WithCancel(t.Context())
			var held atomic.Int64
			b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if !strings.HasSuffix(r.URL.Path, "/nodes/hung-1") || r.Method != method && ctx.Err() == nil {
					next.ServeHTTP(w, r)
					return
				}
				held.Add(1)
				interrupt()
				<-r.Context().Done()
			})
			if b.says(b.try(ctx, plan, true, func(Progress) {}).Text, want); held.Load() != 1 {
				t.Errorf("after the interrupt, it waited on %d more requests", held.Load()-1)
			}
			interrupt()
		}
	},
}
