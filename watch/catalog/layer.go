package catalog

import (
	_ "embed" // The layers' defaults are embedded.
	"sync"

	"go.yaml.in/yaml/v3"
)

// A Layer is the part of a node that a message blames.
type Layer string

// The layers. A fault in one layer may cause faults in those listed after it.
const (
	Machine      Layer = "machine"       // The kernel or the hardware has failed.
	Memory       Layer = "memory"        // The kernel has run out of memory.
	Hang         Layer = "hang"          // Tasks wait, which a slow disk or a lack of memory may explain.
	Setup        Layer = "setup"         // A program will not start with its flags, its files or this host.
	ControlPlane Layer = "control-plane" // etcd or the API server fails.
	Login        Layer = "login"         // The kubelet is not let into the cluster.
	Resource     Layer = "resource"      // Disk space, process IDs or files have run out.
	Runtime      Layer = "runtime"       // The container runtime fails.
	Pressure     Layer = "pressure"      // The kubelet is short of something, and evicts pods.
	Network      Layer = "network"       // The network plugin is not ready.
	Sandbox      Layer = "sandbox"       // No pod can start, though the node may be Ready.
	Consequence  Layer = "consequence"   // The message only follows from some other trouble.
	Workload     Layer = "workload"      // The message is one pod's own affair.
	Harmless     Layer = "harmless"      // Healthy nodes log the message too.
)

// InKernel reports whether the kernel writes the layer's messages.
func (l Layer) InKernel() bool { return l == Machine || l == Memory || l == Hang }

// IsCause reports whether the layer's messages name a fault of the node.
func (l Layer) IsCause() bool { return l != Consequence && l != Workload && l != Harmless }

//go:embed layers.yaml
var layersText []byte

// layerImpacts holds the defaults of each layer's rows.
var layerImpacts = sync.OnceValue(func() map[Layer]Impact {
	var impacts map[Layer]Impact
	if err := yaml.Unmarshal(layersText, &impacts); err != nil {
		panic(err)
	}
	return impacts
})
