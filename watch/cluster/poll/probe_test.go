package poll

import (
	"maps"
	"os"
	"testing"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
)

func TestWhatTheAPIServersErrorShows(t *testing.T) {
	const wrapper = "error trying to reach service: "
	for _, c := range []struct {
		transport.Refusal
		want watch.Outcome
	}{
		{transport.Refusal{Code: 404, Message: "404 page not found", Plain: true}, watch.Answered},
		{
			transport.Refusal{Code: 403, Message: `nodes "wk-1" is forbidden: User "alice" cannot get resource "nodes/proxy"`},
			watch.Denied,
		},
		{
			transport.Refusal{Code: 503, Message: wrapper + "dial tcp 10.99.1.11:10250: connect: connection refused"},
			watch.PortClosed,
		},
		{transport.Refusal{Code: 503, Message: wrapper + "net/http: TLS handshake timeout"}, watch.NoHandshake},
		{transport.Refusal{Code: 503, Message: wrapper + "dial tcp 10.99.1.11:10250: i/o timeout"}, watch.NoMachine},
		{
			transport.Refusal{Code: 503, Message: wrapper + "dial tcp 10.99.1.11:10250: connect: no route to host"},
			watch.NoMachine,
		},
		{
			transport.Refusal{
				Code:    503,
				Message: "Error: 'dial tcp 10.0.0.1:10250: getsockopt: connection refused'\nTrying to reach: 'https://n/'",
				Plain:   true,
			}, watch.PortClosed,
		},
		// These are faults of the way there, and say nothing of the machine.
		{
			transport.Refusal{
				Code: 503, Message: wrapper + "dial unix /etc/kubernetes/konnectivity-server.socket: connect: connection refused",
			}, watch.ProxyFailed,
		},
		{
			transport.Refusal{
				Code: 503, Message: wrapper + "dial tcp: lookup wk-1 on 10.0.0.2:53: read udp: i/o timeout",
			}, watch.ProxyFailed,
		},
		{transport.Refusal{Code: 503, Message: wrapper + "No agent available"}, watch.ProxyFailed},
		{transport.Refusal{Code: 403, Message: "<html>Blocked by the gateway", Plain: true}, watch.ProxyFailed},
		{transport.Refusal{Code: 400, Message: "address not allowed"}, watch.ProxyFailed},
		{transport.Refusal{Code: 404, Message: `nodes "wk-1" not found`}, watch.ProxyFailed},
	} {
		if got, _ := outcomeOf(&c.Refusal); got != c.want {
			t.Errorf("%v shows %s, want %s", &c.Refusal, got, c.want)
		}
	}
}

func TestTheMetricsOfRealKubelets(t *testing.T) {
	for file, want := range map[string]watch.KubeletRequests{
		"firewall": {Name: "wk-2", Failed: map[string]int{watch.NoStatus: 5}},
		"hostname": {Name: "wk-2-new", Failed: map[string]int{"403": 77}},
	} {
		page, err := os.ReadFile("testdata/" + file + ".metrics")
		var got watch.KubeletRequests
		if err != nil || readCalls(&got, page) != nil || got.Name != want.Name || !maps.Equal(got.Failed, want.Failed) {
			t.Errorf("%s: %+v, %v", file, got, err)
		}
	}
}
