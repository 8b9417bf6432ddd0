package prom_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"kubevitals/watch"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/cluster/prom"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/lab"
	"kubevitals/watch/lab/monitor"
)

var now = time.Now().UTC().Truncate(time.Minute)

func ago(minutes float64) time.Time { return now.Add(-time.Duration(minutes * float64(time.Minute))) }

func during(from, to float64) monitor.Spans { return monitor.Spans{{From: ago(from), To: ago(to)}} }

// healthy returns the story of node i, to which nothing has happened in its month.
func healthy(i int) monitor.Story {
	return monitor.Story{
		Name: fmt.Sprint("n", i), UUID: fmt.Sprint("uuid-", i), Address: fmt.Sprint("10.0.0.", i),
		Life: watch.Span{From: ago(30 * 24 * 60)},
	}
}

// snapshotOf returns a cluster that has the nodes of those stories which go on.
func snapshotOf(stories ...monitor.Story) *watch.Snapshot {
	history := watch.NewHistory()
	for _, s := range stories {
		if s.Life.To.IsZero() {
			identity := watch.Identity{SystemUUID: s.UUID, Address: s.Address}
			history.Apply(watch.Observation{At: now, Node: &watch.Node{Name: s.Name, Created: s.Life.From, Identity: identity}})
		}
	}
	return history.Snapshot(now)
}

// serve starts a real Prometheus that has scraped the stories for three hours.
func serve(t *testing.T, stories ...monitor.Story) prom.Setting {
	p := monitor.Start(t, "")
	var series []monitor.Series
	for _, s := range stories {
		series = append(series, s.Series()...)
	}
	p.Backfill(watch.Span{From: ago(180).Add(7 * time.Second), To: now}, series)
	return prom.Setting{URL: p.URL()}
}

func connect(t *testing.T, setting prom.Setting, s *watch.Snapshot) *prom.Server {
	t.Helper()
	server, err := prom.Connect(t.Context(), nil, setting, s)
	if err != nil {
		t.Fatal(err)
	}
	return server
}

// pastOf asks about the last day, and returns what the history makes of the answers.
func pastOf(t *testing.T, server *prom.Server, s *watch.Snapshot, topics ...watch.Topic) *watch.Snapshot {
	t.Helper()
	history := watch.NewHistory()
	for _, o := range s.AsObservations() {
		history.Apply(o)
	}
	for _, topic := range topics {
		for _, period := range prom.Periods(now, 24*time.Hour) {
			answer, err := server.Past(t.Context(), topic, period, history.Snapshot(now))
			if err != nil {
				t.Fatal(topic, err)
			}
			history.Apply(watch.Observation{At: now, Past: answer})
		}
	}
	return history.Snapshot(now)
}

// checkSpell demands one spell of that state, which is right to within the tolerance.
func checkSpell(t *testing.T, n *watch.NodeRecord, state watch.NodeState, want watch.Span, tolerance time.Duration) {
	t.Helper()
	spells := slices.DeleteFunc(slices.Clone(n.Spells), func(s watch.Spell) bool { return s.State != state })
	if len(spells) != 1 || spells[0].From.Sub(want.From).Abs() > tolerance || spells[0].To.Sub(want.To).Abs() > tolerance {
		t.Errorf("%s: want %s during %v, got %v", n.Name, state, want, spells)
	}
}

func TestThePastOfARealPrometheus(t *testing.T) {
	stories := []monitor.Story{healthy(0), healthy(1), healthy(2), healthy(3), healthy(4), healthy(5), healthy(6)}
	stories[1].Unknown = during(30, 28)
	stories[1].KubeletStopped = during(31, 28)
	stories[2].Unknown = during(63, 57) // It spans two periods.
	stories[2].MachineOff = during(64, 58)
	stories[2].Cordoned = during(70, 50)
	stories[3].DiskStarved = during(100, 92)
	stories[3].DiskPressure = during(20, 10)
	stories[4].Life.To = ago(120)
	stories[4].Leaving = during(125, 120)
	stories[5].Killed = ago(40)
	stories[5].KilledAtLimit = ago(38)
	stories[0].DaemonSets = []string{"agent"}
	stories[0].Rollouts = []time.Time{ago(150), ago(20)}
	stories[5].Free = func(t time.Time) float64 { return 20e9 + 2e6*now.Sub(t).Seconds() }
	stories[6].Free = func(t time.Time) float64 { // One large download.
		if t.After(ago(12)) {
			return 20e9
		}
		return 60e9
	}
	stories[1].Free = func(t time.Time) float64 { // It is cleaned up every hour.
		return 20e9 + 2e6*float64((int(now.Sub(t).Seconds())+300)%3600)
	}
	present := snapshotOf(stories...)
	server := connect(t, serve(t, stories...), present)
	if got := server.Describe(); !strings.HasSuffix(got, ", which scrapes every 30s") {
		t.Error(got)
	}
	s := pastOf(t, server, present, watch.PastOutages, watch.PastStrains, watch.PastLags, watch.PastChurn)

	t.Run("spells", func(t *testing.T) {
		checkSpell(t, s.Node("n1"), watch.WasUnknown, stories[1].Unknown[0], 30*time.Second)
		checkSpell(t, s.Node("n2"), watch.WasUnknown, stories[2].Unknown[0], time.Minute)
		checkSpell(t, s.Node("n2"), watch.WasClosed, stories[2].Cordoned[0], time.Minute)
		checkSpell(t, s.Node("n3"), "DiskPressure", stories[3].DiskPressure[0], 30*time.Second)
		checkSpell(t, s.Node("n3"), watch.WasStrained, stories[3].DiskStarved[0], 3*time.Minute)
		checkSpell(t, s.Node("n4"), watch.WasClosed, stories[4].Leaving[0], time.Minute)
		if spells := s.Node("n0").Spells; len(spells) > 0 {
			t.Errorf("a healthy node has %v", spells)
		}
		if !slices.ContainsFunc(s.Node("n1").Spells, func(s watch.Spell) bool { return s.Lag > 2*time.Minute }) {
			t.Errorf("no long lag in %v", s.Node("n1").Spells)
		}
		if life := s.Node("n4").Life; life.To.Sub(ago(120)).Abs() > time.Minute || life.Address != "10.0.0.4" {
			t.Errorf("the deleted node lived %+v", life)
		}
		if !s.WasScraped(watch.PastOutages, during(170, 169)[0]) || s.WasScraped(watch.PastOutages, during(300, 190)[0]) {
			t.Errorf("it has figures for %v", s.Scraped(watch.PastOutages))
		}
	})
	t.Run("churn", func(t *testing.T) {
		created := 0
		for _, p := range s.Past {
			for _, batch := range p.Pods {
				created += batch.Created
			}
		}
		if created != 2 { // The pod that was there when the scrapes began is not new.
			t.Errorf("%d pods were created", created)
		}
	})
	t.Run("probes", func(t *testing.T) {
		for node, want := range map[string]watch.Outcome{"n1": watch.PortClosed, "n2": watch.NoMachine} {
			spells := s.Node(node).Spells
			outage := spells[slices.IndexFunc(spells, func(s watch.Spell) bool { return s.State.IsDown() })]
			r := server.Recollect(t.Context(), s.Node(node), outage.Widened(10*time.Minute))
			var outcomes []watch.Outcome
			for _, p := range r.Probes {
				outcomes = append(outcomes, p.Outcome)
			}
			if got := slices.Compact(outcomes); !slices.Equal(got, []watch.Outcome{watch.Answered, want, watch.Answered}) {
				t.Errorf("%s: %v %s", node, got, r.Err)
			}
			if rebooted := len(r.Boots) == 1; rebooted != (node == "n2") {
				t.Errorf("%s booted at %v", node, r.Boots)
			}
		}
	})
	t.Run("load", func(t *testing.T) {
		r := server.Recollect(t.Context(), s.Node("n3"), during(105, 95)[0])
		last := r.Samples[len(r.Samples)-1]
		got := fmt.Sprintf("%.0f %.0f %.2f %.0f", last.Ops, last.Minute.IO, last.Latency, last.Pods["default/build"].Ops)
		if got != "105 90 0.38 100" || r.Samples[0].IOWait != 0 {
			t.Errorf("got %s, from %+v", got, last)
		}
	})
	t.Run("kills", func(t *testing.T) {
		var got []string
		for _, p := range server.Recollect(t.Context(), s.Node("n5"), during(50, 30)[0]).Pods {
			for _, c := range p.Detail().Containers {
				got = append(got, fmt.Sprint(p.Name, " ", c.NoMemoryLimit, " ", now.Sub(c.ExitedAt).Round(2*time.Minute)))
			}
		}
		if !slices.Equal(got, []string{"cache true 40m0s", "leaky false 38m0s"}) {
			t.Errorf("got %q", got)
		}
	})
	t.Run("outlook", func(t *testing.T) {
		outlook, err := server.DiskOutlook(t.Context(), s)
		if err != nil || len(outlook.Disks) != 1 {
			t.Fatalf("got %+v, %v", outlook, err)
		}
		if d := outlook.Disks[0]; fmt.Sprintf("%s %.0f %.1f", d.Node, d.Free/1e9, d.BytesPerSecond/1e6) != "n5 20 2.0" {
			t.Errorf("got %+v", d)
		}
	})
}

func TestASharedServerGivesOnlyThisClustersSeries(t *testing.T) {
	var ours, all []monitor.Story
	for i := range 4 {
		own := healthy(i)
		own.Labels = monitor.Labels{"region": "west", "k8s": "prod"}
		other := healthy(i) // It has the same names and addresses.
		other.UUID += "-other"
		other.Labels = monitor.Labels{"region": "west", "k8s": "test"}
		other.Unknown = during(30, 20)
		ours = append(ours, own)
		all = append(all, own, other)
	}
	setting := serve(t, all...)
	present := snapshotOf(ours...)
	server := connect(t, setting, present)
	if spells := pastOf(t, server, present, watch.PastOutages).Node("n1").Spells; len(spells) > 0 {
		t.Errorf("%s gives %v", server.Describe(), spells)
	}

	stranger := healthy(1)
	stranger.UUID = "a third cluster's"
	_, err := prom.Connect(t.Context(), nil, setting, snapshotOf(stranger))
	if !strings.Contains(fmt.Sprint(err), "other machines") {
		t.Errorf("got %v", err)
	}
}

func TestTheSeriesOfARealNodeExporterGiveSamples(t *testing.T) {
	exporter := monitor.StaticJob("node-exporter", monitor.StartNodeExporter(t))
	exporter["scrape_interval"] = "1s"
	setting := prom.Setting{URL: monitor.Start(t, "", exporter).URL()}
	history := watch.NewHistory()
	history.Apply(watch.Observation{Node: &watch.Node{Name: "here", Identity: watch.Identity{Address: "127.0.0.1"}}})
	lab.Await(t, func() error {
		s := history.Snapshot(time.Now())
		server, err := prom.Connect(t.Context(), nil, setting, s)
		if err != nil {
			return err
		}
		r := server.Recollect(t.Context(), s.Node("here"), watch.Span{From: s.Now.Add(-time.Minute), To: s.Now})
		if len(r.Samples) == 0 {
			return fmt.Errorf("no sample yet %s", r.Err)
		}
		saysWhatItLacks := strings.Contains(server.Describe(), "no series of kube-state-metrics")
		if sample := r.Samples[0]; sample.MemoryFree == 0 || sample.Uptime == 0 || !saysWhatItLacks {
			t.Errorf("%s gives %+v", server.Describe(), sample)
		}
		return nil
	})
}

func TestAURLGetsOnlyItsOwnTokenAndNoRedirectIsFollowed(t *testing.T) {
	var redirected atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirected.Store(true) }))
	defer elsewhere.Close()
	named := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer its-own" || r.Method != http.MethodGet {
			t.Errorf("got a %s with %v", r.Method, r.Header)
		}
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	}))
	defer named.Close()
	tokenFile := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(tokenFile, []byte("its-own\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := prom.Connect(t.Context(), nil, prom.Setting{URL: named.URL, TokenFile: tokenFile}, snapshotOf(healthy(1)))
	if err == nil || redirected.Load() {
		t.Errorf("got %v; the redirect was followed: %v", err, redirected.Load())
	}
}

func TestServicesAreFoundByTheirLabelsAndAskedOnlyThroughTheAPIServer(t *testing.T) {
	service := func(name, labels, ports string) string {
		return fmt.Sprintf(`{"metadata": {"namespace": "m", "name": %q, "labels": {%s}}, "spec": {"ports": [%s]}}`,
			name, labels, ports)
	}
	services := []string{
		service("operated", `"operated-prometheus": "true"`,
			`{"name": "grpc", "port": 10901}, {"name": "web", "port": 9090}`),
		service("store", `"app.kubernetes.io/name": "thanos", "app.kubernetes.io/component": "storegateway"`, `{"port": 1}`),
		service("alerts", `"app": "prometheus", "component": "alertmanager"`, `{"port": 80}`),
		service("select", `"app.kubernetes.io/name": "vmselect"`, `{"name": "http", "port": 8481}`),
	}
	var asked []string
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/services" {
			fmt.Fprintf(w, `{"items": [%s]}`, strings.Join(services, ","))
			return
		}
		asked = append(asked, strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces/m/services/"))
		http.Error(w, `{"kind": "Status", "apiVersion": "v1", "code": 403}`, http.StatusForbidden)
	}))
	defer api.Close()
	const readOnly = true
	target := login.Target{Load: func() (*rest.Config, error) { return &rest.Config{Host: api.URL}, nil }}
	client := transport.New(target, login.Options{}, readOnly)
	if err := client.Login(t.Context(), func(string) {}); err != nil {
		t.Fatal(err)
	}
	_, err := prom.Connect(t.Context(), client, prom.Setting{}, snapshotOf(healthy(1)))
	want := []string{"select:8481/proxy/select/0/prometheus/api/v1/query", "operated:9090/proxy/api/v1/query"}
	if prom.StateAfter(err) != watch.Forbidden || !slices.Equal(asked, want) {
		t.Errorf("got %v, after asking %q", err, asked)
	}
}

func TestABadSettingSaysWhatIsWrong(t *testing.T) {
	for want, setting := range map[string]prom.Setting{
		"not both":             {Service: "m/p:9090", URL: "https://p.example"},
		"namespace/name:port":  {Service: "m/../nodes/n1:10250"},
		"need a url":           {Service: "m/p:9090", TokenFile: "token"},
		"must begin with":      {URL: "p.example:9090"},
		"no password":          {URL: "https://me:secret@p.example"},
		"in the clear":         {URL: "http://p.example", TokenFile: "token"},
		"not the name of a la": {Labels: map[string]string{`a="b"} or x{c`: "d"}},
		"<nil>":                {Service: "m/https:vmselect:http/select/0/prometheus"},
	} {
		if got := fmt.Sprint(setting.Check()); !strings.Contains(got, want) {
			t.Errorf("%+v gives %s", setting, got)
		}
	}
}
