//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An agent is the SDK's own client, connected to kubevitals mcp.
type agent struct {
	t       *testing.T
	session *mcp.ClientSession
}

func startAgent(t *testing.T, args ...string) agent {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	status := make(chan int)
	said := &transcript{}
	go func() {
		code := Run(t.Context(), append([]string{"kubevitals", "mcp"}, args...), serverIn, serverOut, said)
		_ = serverOut.Close()
		status <- code
	}()
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	if err != nil {
		t.Fatal(err, said)
	}
	t.Cleanup(func() {
		_ = session.Close()
		if code := <-status; code != 0 {
			t.Errorf("the server ended with %d: %s", code, said)
		}
	})
	return agent{t, session}
}

type arguments = map[string]any

func (a agent) call(tool string, in arguments, fails bool, pattern string) string {
	a.t.Helper()
	result, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		a.t.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails || !regexp.MustCompile(pattern).MatchString(text) {
		a.t.Errorf("%s %v: want %q in %s", tool, in, pattern, text)
	}
	return text
}

// ask demands an answer that matches, is small, marks its text as data and says what was not checked.
func (a agent) ask(tool string, in arguments, pattern string) string {
	a.t.Helper()
	text := a.call(tool, in, false /* fails */, pattern)
	var answer struct {
		Notice     string
		NotChecked []string
	}
	if err := json.Unmarshal([]byte(text), &answer); err != nil || answer.Notice == "" || len(answer.NotChecked) == 0 {
		a.t.Errorf("%s: %v in %s", tool, err, text)
	}
	if len(text) > 8<<10 {
		a.t.Errorf("%s: the answer has %d bytes", tool, len(text))
	}
	return text
}

func (a agent) fail(tool string, in arguments, pattern string) {
	a.t.Helper()
	a.call(tool, in, true /* fails */, pattern)
}

const agentManifest = `{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "probe"},
	"spec": {"selector": {"matchLabels": {"app": "probe"}}, "template": {"metadata": {"labels": {"app": "probe"}},
	"spec": {"containers": [{"name": "c", "image": "probe", "resources": {"requests": {"cpu": "900"}}}]}}}}`

func TestAnAgentReadsAFile(t *testing.T) {
	t.Parallel()
	a := startAgent(t, "--from", sampleRecording)
	tools, err := a.session.ListTools(t.Context(), nil)
	if err != nil || len(tools.Tools) != 7 {
		t.Fatal(tools, err)
	}
	for _, tool := range tools.Tools {
		if !tool.Annotations.ReadOnlyHint {
			t.Errorf("%s is not read-only", tool.Name)
		}
	}
	const conflict = "selector-conflict/DaemonSet/logging/fluentd"
	a.ask("findings", nil, "the present: this is a file.*"+conflict)
	a.ask("findings", arguments{"id": conflict}, `"evidence"`)
	a.ask("node", arguments{"node": "app-1"}, "stale-node")
	a.ask("why", arguments{"daemonSet": "logging/fluentd"}, `"selector-conflict"`)
	a.ask("can_apply", arguments{"manifests": agentManifest, "namespace": "default"}, "probe")
	a.fail("node", arguments{"node": "ap-1"}, "app-1")
	a.fail("findings", arguments{"id": "none"}, "leave out the id")
	a.fail("can_apply", arguments{"manifests": "kind: ["}, ":1: this is not valid YAML")
	a.fail("fix_plan", arguments{"object": "node/app-1"}, "needs a live cluster")
}

func TestAnAgentsAnswersStaySmallOnALargeCluster(t *testing.T) {
	t.Parallel()
	gpus := map[string]int{}
	for i := range 1000 {
		gpus[fmt.Sprint("node-", i)] = 1
	}
	a := startAgent(t, "--from", savedCluster(t, gpus, "node-7"))
	a.ask("can_drain", nil, `"nodesOmitted":9\d\d`)
	a.ask("can_apply", arguments{"manifests": agentManifest, "namespace": "default"}, `"nodesOmitted":9\d\d`)
}

func TestAnAgentAsksTheDemo(t *testing.T) {
	t.Parallel()
	a := startAgent(t, "--demo", "--context", "demo-healthy")
	a.ask("past", arguments{"hours": 1}, `"context":"demo-healthy"`)
	a.ask("node", arguments{"node": "worker-1"}, `"allocatable"`)
	a.ask("fix_plan", arguments{"object": "node/worker-1", "remedy": "drain"}, "fix node/worker-1 --remedy drain")
}

func TestAnAgentGetsNoSecrets(t *testing.T) {
	t.Parallel()
	path := writeDump(t, `{"kind": "Node", "apiVersion": "v1", "metadata": {"name": "n1",
		"annotations": {"kubevitals.io/cordon-reason": "see https://ops:hunter2pass@wiki.example/1"}},
		"spec": {"unschedulable": true},
		"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2026-03-01T08:00:00Z",
		"lastHeartbeatTime": "2026-03-01T10:00:00Z", "message": "cannot reach https://ops:hunter2pass@db.example"}]}}`)
	a := startAgent(t, "--from", path)
	for _, text := range []string{a.ask("findings", nil, "db.example"), a.ask("node", arguments{"node": "n1"}, "wiki")} {
		if strings.Contains(text, "hunter2pass") {
			t.Error(text)
		}
	}
}
