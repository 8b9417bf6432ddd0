package source

import (
	"path"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// A HeldGroup is a node group to which the cluster autoscaler adds no node for now.
type HeldGroup struct {
	Name string `json:"name"`
	// Why is the cloud's error, where the status has one.
	Why string `json:"why,omitzero"`
}

// Autoscaler lists the node groups that the cluster autoscaler has backed off from.
var Autoscaler = optional(Source{
	Name: "autoscaler", Kind: "ConfigMap", Resource: "configmaps", Versions: []string{"v1"},
	Namespace: metav1.NamespaceSystem, ObjectName: "cluster-autoscaler-status",
	Purpose: "why the cluster autoscaler adds no node",
}, heldGroups)

// groupInText finds each group's state in the status of versions before 1.30, which is text for people.
var groupInText = regexp.MustCompile(`(?s)Name: +(\S+).*?ScaleUp: +(\w+)`)

func heldGroups(c *corev1.ConfigMap) (held []HeldGroup, keep bool) {
	const backoff = "Backoff"
	var status struct {
		NodeGroups []struct {
			Name    string
			ScaleUp struct {
				Status      string
				BackoffInfo struct{ ErrorMessage string }
			}
		}
	}
	_ = yaml.Unmarshal([]byte(c.Data["status"]), &status) // The older form gives no groups.
	for _, group := range status.NodeGroups {
		if group.ScaleUp.Status == backoff {
			held = append(held, HeldGroup{Name: path.Base(group.Name), Why: maskMessage(group.ScaleUp.BackoffInfo.ErrorMessage)})
		}
	}
	for _, group := range groupInText.FindAllStringSubmatch(c.Data["status"], -1) {
		if group[2] == backoff {
			held = append(held, HeldGroup{Name: path.Base(group[1])})
		}
	}
	return held, len(held) > 0
}
