package prom_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/cluster/prom"
	"kubevitals/watch/lab/monitor"
)

func TestGapsInTheScrapesAndAddressesThatAreUsedAgain(t *testing.T) {
	stories := []monitor.Story{healthy(0), healthy(1), healthy(2), healthy(3), healthy(4)}
	stories[0].Unknown = during(130, 100)
	stories[1].Killed = ago(160)
	stories[2].Life.To = ago(80)
	stories[2].DiskStarved = during(95, 88)
	stories[3].Life.From = ago(70)
	stories[3].Address = stories[2].Address
	stories[4].Unknown = during(115, 90)
	for i := range stories {
		stories[i].Unscraped = during(120, 110)
	}
	present := snapshotOf(stories...)
	server := connect(t, serve(t, stories...), present)
	s := pastOf(t, server, present, watch.PastOutages, watch.PastStrains)

	checkSpell(t, s.Node("n0"), watch.WasUnknown, stories[0].Unknown[0], time.Minute)
	if spells := s.Node("n4").Spells; len(spells) != 1 || spells[0].Gap < 5*time.Minute {
		t.Errorf("an outage that began in the gap is %+v", spells)
	}
	checkSpell(t, s.Node("n2"), watch.WasStrained, stories[2].DiskStarved[0], 3*time.Minute)
	checkSpell(t, s.Node("n3"), watch.WasCreated, during(70, 70)[0], time.Second)
	if slices.ContainsFunc(s.Node("n3").Spells, func(s watch.Spell) bool { return s.State == watch.WasStrained }) {
		t.Errorf("the address's next node has %v", s.Node("n3").Spells)
	}
	pods := server.Recollect(t.Context(), s.Node("n1"), during(112, 100)[0]).Pods
	if len(pods) != 1 || pods[0].Details != nil || pods[0].Labels != "pod-template-hash=5d8f7c9b6" {
		t.Errorf("long after its kill, the pod is %+v", pods[0])
	}
}

func TestAnOverloadedServerIsLeftAlone(t *testing.T) {
	address, err := url.Parse(serve(t, healthy(0)).URL)
	if err != nil {
		t.Fatal(err)
	}
	var overloaded atomic.Bool
	var refused atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if overloaded.Load() {
			refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, r)
	}))
	defer front.Close()
	s := snapshotOf(healthy(0))
	server := connect(t, prom.Setting{URL: front.URL}, s)
	overloaded.Store(true)
	for range 3 {
		if r := server.Recollect(t.Context(), s.Node("n0"), during(20, 10)[0]); r.Err == "" {
			t.Error("it gave no error")
		}
	}
	if refused.Load() != 1 {
		t.Errorf("it was asked %d times", refused.Load())
	}
}
