//go:build linux

package main

import (
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"kubevitals/watch/lab"
)

// agent times each tool of kubevitals mcp, once the session has loaded.
func (b *bench) agent() {
	client := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil)
	server := &mcp.CommandTransport{Command: b.command(b.Kubeconfig(lab.Admin), b.binary, "mcp")}
	session, err := client.Connect(b.ctx, server, nil)
	b.must(err)
	defer session.Close()
	ask := func(tool string, arguments map[string]any) (took time.Duration, size int) {
		began := time.Now()
		result, err := session.CallTool(b.ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		b.must(err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			b.t.Fatal(text)
		}
		return time.Since(began), len(text)
	}
	first, _ := ask("findings", nil)
	show("mcp: the first answer", "%v", first.Round(time.Millisecond))
	node := nodeName(1)
	for _, question := range []struct {
		tool      string
		arguments map[string]any
	}{
		{"findings", nil},
		{"node", map[string]any{"node": node}},
		{"past", nil},
		{"why", map[string]any{"daemonSet": "shop/daemon-0"}},
		{"can_drain", map[string]any{"nodes": []string{node}}},
		{"can_apply", map[string]any{"manifests": proposedManifest}},
		{"fix_plan", map[string]any{"object": "node/" + node, "remedy": "drain"}},
	} {
		times := make([]time.Duration, 5)
		var size int
		for i := range times {
			times[i], size = ask(question.tool, question.arguments)
		}
		show("mcp: "+question.tool, "%v, %d bytes", percentile(times, 0.5), size)
	}
}
