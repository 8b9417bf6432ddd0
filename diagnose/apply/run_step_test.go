package apply

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// The cache still has a cordon that is gone, so to the server ours would look like no change.
func TestAFixIsStoredByAnOldServerWhoseCacheIsLate(t *testing.T) {
	if current.version != lab.Old {
		t.Skip("only an old server patches its cache")
	}
	t.Parallel()
	plane := lab.Start(t, lab.Old, lab.Options{Bare: true, CacheLag: 500 * time.Millisecond})
	grantManualRights(plane)
	p := &testPool{Stage: plane.Stage, name: "late-cache", t: t, plane: plane}
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Cordon))
	// A colleague's cordon comes and goes just before we read the node for our write.
	var colleague sync.Once
	out := b.applyOnce(t.Context(), plan, true, func(Progress) {
		colleague.Do(func() {
			p.Patch("kubectl", b.node("1"), `{"spec":{"unschedulable":true}}`)
			p.Patch("kubectl", b.node("1"), `{"spec":{"unschedulable":false}}`)
		})
	})
	if !out.Verified || !b.cordoned("1") {
		t.Errorf("our cordon was lost: %s", out.Text)
	}
}

// dropPatches answers each patch of the node with success, and with the node as it was last read.
func (b *bench) dropPatches(suffix string) {
	var lastRead atomic.Pointer[httptest.ResponseRecorder]
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/nodes/"+b.node(suffix).Name) {
			next.ServeHTTP(w, r)
			return
		}
		answer := lastRead.Load()
		if r.Method != http.MethodPatch {
			answer = httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			lastRead.Store(answer)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}

func TestADrainWhoseCordonIsNeverStoredEvictsNothing(t *testing.T) {
	p := newPool(t, "dropped")
	y := newTwoNodeDrain(t, p)
	y.starts.Store(true)
	y.dropPatches("1")
	y.apply(y.plan, "nothing was changed.*stored nothing; look for a webhook")
	if staying := y.staying("1") + y.staying("2"); staying != 2 {
		t.Errorf("%d of 2 pods stay", staying)
	}
}
