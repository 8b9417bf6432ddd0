package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestBriefKeepsTheStartOfEachListAndCountsTheRest(t *testing.T) {
	const limit = 4 << 10
	for _, count := range []int{1, 30, 5000} {
		var nodes []map[string]any
		for i := range count {
			nodes = append(nodes, map[string]any{"name": fmt.Sprint("node-", i), "why": strings.Repeat("é", 2000)})
		}
		document, _ := json.Marshal(map[string]any{"nodes": nodes, "notes": []string{}})
		brief, err := Brief(document, limit)
		var got struct {
			Nodes        []struct{ Name string }
			NodesOmitted int
			Notes        []string
		}
		if err != nil || len(brief) > limit || json.Unmarshal(brief, &got) != nil {
			t.Fatalf("%d nodes: %d bytes, %v", count, len(brief), err)
		}
		if got.Nodes[0].Name != "node-0" || len(got.Nodes)+got.NodesOmitted != count || got.Notes != nil {
			t.Errorf("%d nodes: %s", count, brief)
		}
	}
}

func TestBriefNeverCutsACommand(t *testing.T) {
	for _, evictions := range []int{1, 50, 500} {
		command := "cordon && " + strings.Repeat("evict a pod && ", evictions) + "uncordon"
		document, _ := json.Marshal(map[string]any{"command": command})
		brief, _ := Brief(document, 4<<10)
		var got struct {
			Command        string
			CommandOmitted int
		}
		if err := json.Unmarshal(brief, &got); err != nil {
			t.Fatal(err)
		}
		isWhole := got.Command == command && got.CommandOmitted == 0
		isLeftOut := got.Command == "" && got.CommandOmitted == 1
		if isWhole != (evictions < 500) || isWhole == isLeftOut {
			t.Errorf("%d evictions: %s", evictions, brief)
		}
	}
}
