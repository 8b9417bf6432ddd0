//go:build unix

package cli

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestBadInputNamesTheCauseAndTheNextStep(t *testing.T) {
	// The port is taken on 127.0.0.1, so nobody else can come to listen on it at 127.0.0.2.
	taken, _ := net.Listen("tcp", "127.0.0.1:0")
	defer taken.Close()
	closed := strings.Replace(taken.Addr().String(), ".1:", ".2:", 1)
	website := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html>")
	}))
	defer website.Close()
	for command, want := range map[string]string{
		"--demo":                           "needs a terminal.*kubevitals check",
		"chekc":                            "did you mean check",
		"check":                            "is missing or names no cluster; check the path",
		"check --readonli":                 "did you mean --readonly",
		"check -o yaml":                    "use text, json, markdown",
		"check --for -1s":                  "cannot be negative",
		"check --demo --context dmeo":      "did you mean demo",
		"check --demo -n loging":           "did you mean logging",
		"check --from nothing.kvr":         "no such file",
		"check --from cli.go":              "found no Kubernetes object",
		"check --server " + website.URL:    "does not answer like a Kubernetes API server",
		"check --server https://" + closed: "connection refused.*check that",
		"why":                              "usage:",
		"why --demo -A ds/logging/fluend":  "did you mean logging/fluentd",
		"why --demo logging/fluend":        "did you mean logging/fluentd",
		"fix app-1":                        "node/app-1 or daemonset/app-1",
		"fix pod/web":                      "neither node/NAME nor daemonset/NAME",
		"fix --demo logging/fluend":        "did you mean logging/fluentd",
		"fix node/a --remedy delete-nod":   "did you mean delete-node",
		"fix node/a --from x":              "cannot be changed",
		"logs":                             "give files",
		"logs cli.go":                      "no log and no error in it; give a log",
		"rules stale-nod":                  "did you mean stale-node",
		"record cli.go --demo":             "already exists",
		"record x --demo --max-size lots":  "not a size",
	} {
		expect(t, 2, want, strings.Fields(command)...)
	}
}

func TestLogs(t *testing.T) {
	expect(t, 1, `paused 42.6s .* grace of 40s; .*caused the 409 errors.*stall.log:3: PUT`, "logs", "testdata/stall.log")
	expect(t, 1, `"seconds": 42.6`, "logs", "testdata/stall.log", "-o", "json")
	expect(t, 1, `node-b: its externalID changed.*Unable to delete.*198.51.100.9 is on none.*floating`, "logs",
		"testdata/identity.txt")
	if status, stdout, _ := run("I0304 10:15:30.400000 1 kubelet.go:1] all quiet", "logs", "-"); status != 0 ||
		!strings.Contains(stdout, "--v=6") {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}

func TestAsAKubectlPlugin(t *testing.T) {
	var out strings.Builder
	if Run(t.Context(), []string{"/bin/kubectl-vitals", "check", "--help"}, nil, &out, &out) != 0 ||
		!strings.Contains(out.String(), "kubectl vitals check [flags]") || strings.Contains(out.String(), "kubevitals") {
		t.Error(&out)
	}
}
