package source

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// The objects have the fields that each project documents.
func TestAMachineTellsTheFirstStepThatIsNotDone(t *testing.T) {
	for text, want := range map[string]*Machine{
		`{"status": {"conditions": [{"type": "Registered", "status": "Unknown", "message": "Node not registered"},
			{"type": "Launched", "status": "False", "message": "no capacity"}]}}`: {Says: "no capacity"},
		`{"spec": {"providerID": "aws:///a"}, "status": {"phase": "Provisioned", "conditions": [
			{"type": "InfrastructureReady", "status": "True"},
			{"type": "NodeHealthy", "status": "False", "reason": "NodeProvisioning"}]}}`: {
			Launched: true, Says: "NodeProvisioning",
		},
		`{"status": {"phase": "Failed", "errorMessage": "no such image"}}`:          {Failed: true, Says: "no such image"},
		`{"status": {"nodeRef": {"name": "a"}}}`:                                    nil,
		`{"status": {"addresses": [{"type": "Hostname", "address": "a.example"}]}}`: {Host: "a"},
		`{"status": {"nodeName": "a"}}`:                                             nil,
	} {
		var o machineObject
		if err := json.Unmarshal([]byte(text), &o); err != nil {
			t.Fatal(err)
		}
		if got := kept(Machines, &o); (got == nil) != (want == nil) || want != nil && got[0].Value != *want {
			t.Errorf("%s gives %v", text, got)
		}
	}
}

func TestAMachineInClusterAPIsOwnType(t *testing.T) {
	machine := clusterv1.Machine{Spec: clusterv1.MachineSpec{ProviderID: "aws:///a"}, Status: clusterv1.MachineStatus{
		Addresses: clusterv1.MachineAddresses{{Type: clusterv1.MachineInternalDNS, Address: "a.example"}},
		Conditions: []metav1.Condition{
			{Type: clusterv1.MachineNodeHealthyCondition, Status: metav1.ConditionUnknown, Message: "no Node yet"},
			{Type: clusterv1.MachineInfrastructureReadyCondition, Status: metav1.ConditionFalse, Message: "no capacity"},
			{Type: clusterv1.MachineDeletingCondition, Status: metav1.ConditionTrue, Message: "a budget blocks the drain"},
		},
	}}
	demand := func(want Machine) {
		t.Helper()
		var o machineObject
		text, err := json.Marshal(machine)
		if err := errors.Join(err, json.Unmarshal(text, &o)); err != nil {
			t.Fatal(err)
		}
		if got := kept(Machines, &o); len(got) != 1 || got[0].Value != want {
			t.Errorf("%s gives %+v", text, got)
		}
	}
	demand(Machine{Host: "a", Launched: true, Says: "no capacity"})

	deleted := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	machine.DeletionTimestamp, machine.Status.NodeRef.Name = &metav1.Time{Time: deleted}, "a"
	demand(Machine{Host: "a", Launched: true, Node: "a", Deleted: deleted, Says: "a budget blocks the drain"})
}
