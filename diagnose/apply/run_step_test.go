package apply

import (
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
)

// A server before 1.11 refuses a patch for as long as its cache lacks the object that we read.
func TestAFixOutlastsAServerWhoseCacheIsBehind(t *testing.T) {
	p := newPool(t, "cache-behind")
	b := newBench(t, p, demo.NamespaceSelector)
	plan := b.plan(b.awaitOffer(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
	const lag = time.Second
	caughtUp := sync.OnceValue(func() time.Time { return time.Now().Add(lag) })
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && time.Now().Before(caughtUp()) {
			w.WriteHeader(http.StatusConflict)
			return
		}
		next.ServeHTTP(w, r)
	})
	b.apply(plan, "Verified")
}

// dropPatches answers so many patches of the node with success, and with the node as it was last read.
func (b *bench) dropPatches(suffix string, count int64) {
	var lastRead atomic.Pointer[httptest.ResponseRecorder]
	var patches atomic.Int64
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/nodes/"+b.node(suffix).Name) {
			next.ServeHTTP(w, r)
			return
		}
		answer := lastRead.Load()
		if dropped := r.Method == http.MethodPatch && patches.Add(1) <= count; !dropped {
			answer = httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			lastRead.Store(answer)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}

func TestAPatchThatStoresNothingIsSentAgain(t *testing.T) {
	p := newPool(t, "dropped-once")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Cordon))
	b.dropPatches("1", 1)
	b.apply(plan, "Verified")
	if !b.cordoned("1") {
		t.Error("the node is not cordoned")
	}
}

func TestADrainWhoseCordonIsNeverStoredEvictsNothing(t *testing.T) {
	p := newPool(t, "dropped-always")
	y := newTwoNodeDrain(t, p)
	y.starts.Store(true)
	y.dropPatches("1", math.MaxInt64)
	y.apply(y.plan, "nothing was changed.*stored nothing; look for a webhook")
	if staying := y.staying("1") + y.staying("2"); staying != 2 {
		t.Errorf("%d of 2 pods stay", staying)
	}
}
