package source

import (
	"encoding/json"
	"os"
	"testing"
	"time"
)

// The objects have the fields that each project documents.
func TestAMachineTellsTheFirstStepThatIsNotDone(t *testing.T) {
	for text, want := range map[string]*Machine{
		`{"status": {"conditions": [{"type": "Registered", "status": "Unknown", "message": "Node not registered"},
			{"type": "Launched", "status": "False", "message": "no capacity"}]}}`: {Message: "no capacity"},
		`{"spec": {"providerID": "aws:///a"}, "status": {"phase": "Provisioned", "conditions": [
			{"type": "InfrastructureReady", "status": "True"},
			{"type": "NodeHealthy", "status": "False", "reason": "NodeProvisioning"}]}}`: {
			Launched: true, Message: "NodeProvisioning",
		},
		`{"status": {"phase": "Failed", "errorMessage": "no such image"}}`:          {Failed: true, Message: "no such image"},
		`{"status": {"nodeRef": {"name": "a"}}}`:                                    nil,
		`{"status": {"addresses": [{"type": "Hostname", "address": "a.example"}]}}`: {Host: "a"},
		`{"status": {"nodeName": "a"}}`:                                             nil,
	} {
		var o machineObject
		if err := json.Unmarshal([]byte(text), &o); err != nil {
			t.Fatal(err)
		}
		got := kept(Machines, &o)
		if (got == nil) != (want == nil) {
			t.Errorf("%s gives %v", text, got)
		} else if want != nil && got[0].Value != *want {
			t.Errorf("%s gives %v", text, got)
		}
	}
}

// The samples were marshalled from the type Machine of sigs.k8s.io/cluster-api/api v1.14.2, in core/v1beta2.
func TestAMachineInClusterAPIsOwnType(t *testing.T) {
	deleted := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for file, want := range map[string]Machine{
		"machine-launching.json": {Host: "a", Launched: true, Message: "no capacity"},
		"machine-deleting.json": {Host: "a", Launched: true, Node: "a", Deleted: deleted,
			Message: "a budget blocks the drain"},
	} {
		text, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		var o machineObject
		if err := json.Unmarshal(text, &o); err != nil {
			t.Fatal(err)
		}
		if got := kept(Machines, &o); len(got) != 1 || got[0].Value != want {
			t.Errorf("%s gives %+v", file, got)
		}
	}
}
