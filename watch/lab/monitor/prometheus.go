// Package monitor starts a real Prometheus for tests. It can scrape real targets, and be given a past.
//
// kube-state-metrics is not packaged, so [Objects] plays its series from an API server, and [Story] from a script.
// Their names and labels are those of kube-state-metrics 2.20.
package monitor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"kubevitals/watch/lab"
)

// Interval is the time between two scrapes, as under kube-prometheus.
const Interval = 30 * time.Second

// A Prometheus is a running server.
type Prometheus struct {
	// Address is its host and port.
	Address string

	t lab.T
}

// A Job is one of its scrape_configs.
type Job map[string]any

// Start returns once Prometheus answers at the host, which is loopback if empty. It ends with the test.
func Start(t lab.T, host string, jobs ...Job) *Prometheus {
	t.Helper()
	program := lab.Program(t, "prometheus", "prometheus")
	p := &Prometheus{Address: freeAddress(t, host), t: t}
	dir := t.TempDir()
	config, err := json.Marshal(map[string]any{ // JSON is YAML too.
		"global": map[string]any{"scrape_interval": Interval.String()}, "scrape_configs": append([]Job{}, jobs...),
	})
	p.must(err)
	p.must(os.WriteFile(filepath.Join(dir, "prometheus.yaml"), config, 0o600))
	lab.Run(t, dir, program, "--config.file=prometheus.yaml", "--storage.tsdb.path=data",
		"--storage.tsdb.retention.time=30d", "--web.listen-address="+p.Address, "--web.enable-remote-write-receiver")
	awaitAnswer(t, p.URL()+"/-/ready")
	return p
}

// URL is where the server answers.
func (p *Prometheus) URL() string { return "http://" + p.Address }

// StartNodeExporter runs node-exporter for the machine of the test, on loopback, and returns its address. It only
// reads.
func StartNodeExporter(t lab.T) string {
	t.Helper()
	program := lab.Program(t, "prometheus", "prometheus-node-exporter")
	address := freeAddress(t, "")
	lab.Run(t, t.TempDir(), program, "--web.listen-address="+address, "--collector.disable-defaults", "--collector.stat",
		"--collector.cpu", "--collector.meminfo", "--collector.pressure", "--collector.diskstats", "--collector.filesystem")
	awaitAnswer(t, "http://"+address+"/metrics")
	return address
}

func freeAddress(t lab.T, host string) string {
	listener, err := net.Listen("tcp", cmp.Or(host, "127.0.0.1")+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// client goes through no proxy of the environment.
var client = &http.Client{Transport: &http.Transport{}}

func awaitAnswer(t lab.T, url string) {
	lab.Await(t, func() error {
		resp, err := client.Get(url)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", url, resp.Status)
		}
		return nil
	})
}

func (p *Prometheus) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}
